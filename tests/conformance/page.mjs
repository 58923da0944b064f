// Turns results, which are maps by backend and then by case, into docs/operators.md.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isGpu } from "../support/backends.mjs";
import { SUITES } from "./cases.mjs";
import { DRAW_COUNT } from "./draws.mjs";

function table(titles, rows) {
  return [titles, titles.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

const resultsOf = (cases, byCase) => cases.flatMap(({ name }) => byCase.get(name) ?? []);
const withVerdict = (results, ...verdicts) => results.filter(({ verdict }) => verdicts.includes(verdict));
const share = (part, whole) => `${part} (${((100 * part) / whole).toFixed(1)}%)`;

export function totalsTable(allCases, results) {
  const rows = SUITES.flatMap((suite) => {
    const cases = allCases.filter((testCase) => testCase.suite === suite);
    return [...results].flatMap(([backend, byCase]) => {
      const all = resultsOf(cases, byCase);
      if (all.length === 0) return [];
      const passed = withVerdict(all, "passed");
      const onGpu = isGpu(backend) ? share(passed.filter(({ cpuNodes }) => cpuNodes === 0).length, all.length) : "";
      const others = [["random"], ["refused", "rejected"], ["wrong", "crashed"]];
      const counts = others.map((verdicts) => withVerdict(all, ...verdicts).length);
      const tried = all.length === cases.length ? all.length : `${all.length} of ${cases.length}`;
      return [[suite, backend, tried, share(passed.length, all.length), onGpu, ...counts]];
    });
  });
  return table(
    ["Suite", "Backend", "Cases run", "Pass", "With no node on the CPU", "Random", "Refused", "Wrong"],
    rows,
  );
}

function operatorCell(cases, byCase) {
  const tried = resultsOf(cases, byCase);
  const ran = withVerdict(tried, "passed", "random");
  const onCpu = ran.filter(({ cpuNodes }) => cpuNodes > 0).length;
  return tried.length === 0 ? "" : `${ran.length}/${tried.length}${onCpu ? ` (${onCpu} CPU)` : ""}`;
}

function operatorsTable(names, allCases, results) {
  const rows = names.map((name) => {
    const cases = allCases.filter(({ operators }) => operators.includes(name));
    return [name, cases.length, ...[...results.values()].map((byCase) => operatorCell(cases, byCase))];
  });
  return table(["Operator", "Cases", ...results.keys()], rows);
}

function refusalsTable(cases, results) {
  const rows = cases.flatMap(({ name }) => {
    const failed = [...results].filter(([, byCase]) => byCase.get(name)?.reason);
    const reason = failed[0]?.[1].get(name).reason.replace(/\s+/g, " ").replace(/[|<*]/g, "\\$&");
    const where = failed.map(([backend]) => backend).join(", ");
    return reason ? [[name, where, reason.slice(0, 160)]] : [];
  });
  return rows.length ? table(["Case", "Backends", "Reason"], rows) : "None.";
}

function disputesTable(cases) {
  const rows = cases.flatMap(({ name, folder }) => {
    const file = join(folder, "disputed.txt");
    return existsSync(file) ? [[name, readFileSync(file, "utf8")]] : [];
  });
  return table(["Case", "Reason"], rows);
}

export function operatorsPage(operators, cases, results) {
  const standard = operators.filter(({ domain }) => !domain).map(({ name }) => name);
  const byDomain = Map.groupBy(
    operators.filter(({ domain }) => domain),
    ({ domain }) => domain,
  );
  const extensions = [...byDomain].map(
    ([domain, rows]) => `- \`${domain}\`: ${rows.map(({ name }) => name).join(", ")}.`,
  );
  const names = [...new Set([...standard, ...cases.flatMap((testCase) => testCase.operators)])].sort();
  return `# Operators

\`scripts/conformance\` runs the cases of ONNX 1.24 whose inputs and outputs are ordinary numeric tensors, with the
two suites from PyTorch that ONNX last shipped in 1.22.
\`scripts/conformance --docs\` writes this page from the results and \`webkiln operators\`. Each case is compiled unchanged
and compared at rtol 1e-3 and atol 1e-5, integers exactly. js, wasm and native run in Node, webgl in headless Chromium on
SwiftShader, and webgpu either there or [on a real GPU](backends.md). The expected outputs of a random
operator come from one particular generator, which webkiln does not use. So such a case is run ${DRAW_COUNT} times
and judged by its distribution.

${totalsTable(cases, results)}

## By operator

A backend's column shows how many of the cases that use the operator passed, out of how many were run. "CPU" counts the
cases in which a GPU backend left some node to the CPU.

${operatorsTable(names, cases, results)}

## Other domains

${extensions.join("\n")}

## Cases that are compared with ONNX Runtime

Where a case disagrees with the runtimes that models come from, webkiln follows the runtimes. The tables above count such
a case as passed if webkiln gives ONNX Runtime's outputs.

${disputesTable(cases)}

## Cases that do not pass

${refusalsTable(cases, results)}
`;
}
