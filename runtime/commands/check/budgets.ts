/** Holds a bundle to budgets, by the very figures that `compile` and `inspect` print. */

import { flag, size, type ValuesOf } from "../arguments/options.ts";
import type { Summary } from "../compiler.ts";
import { describeBytes, describeOrigins } from "../wording.ts";
import type { Finding } from "./findings.ts";

export const BUDGET_OPTIONS = {
  "max-download": size("Gzipped code and weights, as in 12MB"),
  "max-code": size("Gzipped code alone, as in 60KB"),
  "max-memory": size("Weights and planned activations"),
  "no-cpu-fallback": flag("Fail if a GPU backend runs a node on the CPU"),
};

type Budgets = ValuesOf<typeof BUDGET_OPTIONS>;

export const hasBudgets = (budgets: Budgets): boolean =>
  budgets["no-cpu-fallback"] || (budgets["max-download"] ?? budgets["max-code"] ?? budgets["max-memory"]) !== undefined;

export function checkBudgets(budgets: Budgets, { assumptions, weights, backends }: Summary): Finding[] {
  const findings: Finding[] = [];
  for (const { name: backend, codeGzipBytes, activationBytes, cpuFallbacks } of backends) {
    const hold = (name: "download" | "code" | "memory", bytes: number, assumed = "") => {
      const most = budgets[`max-${name}`];
      if (most === undefined) return;
      const measured = `${describeBytes(bytes)} (${bytes} bytes)${assumed && ` for ${assumed}`}`;
      findings.push({
        backend,
        name,
        passed: bytes <= most,
        details: [`${measured}, and the budget is ${describeBytes(most)}`],
      });
    };
    hold("download", codeGzipBytes + weights.bytes);
    hold("code", codeGzipBytes);
    hold("memory", activationBytes + weights.bytes, assumptions);
    if (budgets["no-cpu-fallback"]) {
      const lines = new Set(
        cpuFallbacks.map(({ nodes, reason }) => `${describeOrigins(nodes, nodes.length)}: ${reason}`),
      );
      const passed = lines.size === 0;
      findings.push({ backend, name: "cpu-fallback", passed, details: passed ? ["none"] : [...lines] });
    }
  }
  return findings;
}
