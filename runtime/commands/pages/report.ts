/** A bundle's report.json, which `codegen/bundle/report.h` describes. */

import type { BackendName, PortInfo } from "../../src/api.ts";

export interface Origin {
  name: string;
  op: string;
}

export interface GraphNode {
  kind: string;
  origins: Origin[];
  output: string;
  reads: number[];
}

export interface StepReport {
  kind: string;
  kernel: string;
  origins: Origin[];
  output: string;
  fallback_reason: string;
  live_bytes: number;
}

export interface Artifacts {
  backend: BackendName;
  sources: { name: string; contents: string }[];
  steps: StepReport[];
  transfers: number;
  activation_bytes: number;
  peak_live_bytes: number;
  operations: number;
}

export interface Report {
  provenance: { imported: GraphNode[] };
  inputs: PortInfo[];
  outputs: PortInfo[];
  optimized: GraphNode[];
  weights: { reader: string; type: string; bytes: number }[];
  weight_bytes: number;
  backends: { artifacts: Artifacts }[];
}

export function namesOf(origins: Origin[]): string {
  return origins.map(({ name, op }) => name || op).join(", ");
}

/** What stands after a node's kind: the operators that it fuses, or its name if its kind says as much already. */
export function labelOf({ kind, origins }: { kind: string; origins: Origin[] }): string {
  const operators = origins.map(({ op }) => op).join(" + ");
  return operators && operators !== kind ? operators : namesOf(origins);
}
