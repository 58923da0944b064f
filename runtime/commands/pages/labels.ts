/** How the pages name nodes and steps. */

import type { Origin } from "../report.ts";

export function namesOf(origins: Origin[]): string {
  return origins.map(({ name, op }) => name || op).join(", ");
}

/** What stands after a node's kind: the operators that it fuses, or its name if its kind says as much already. */
export function labelOf({ kind, origins }: { kind: string; origins: Origin[] }): string {
  const operators = origins.map(({ op }) => op).join(" + ");
  return operators && operators !== kind ? operators : namesOf(origins);
}
