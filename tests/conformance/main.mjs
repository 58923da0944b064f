// The program behind scripts/conformance.

import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { BACKENDS, closeBrowser } from "../support/backends.mjs";
import { ROOT, webkilnJson } from "../support/program.mjs";
import { allCases, coveringSample } from "./cases.mjs";
import { operatorsPage, totalsTable } from "./page.mjs";
import { complaint, runCase } from "./sweep.mjs";

const USAGE = `scripts/conformance [OPTIONS] [-- OPTIONS FOR COMPILE]
  --backend LIST   default: ${BACKENDS}
  --filter REGEX   only the cases whose names match
  --sample         only the sample that scripts/test runs
  --part K/N       only every Nth case, from the Kth: for several processes or machines
  --failed         only what has failed, or has not run, on each backend so far
  --docs           run nothing, and write docs/operators.md from the results so far, native's among them
Results add up in build/conformance, a file for each backend.`;

const text = { type: "string" };
const flag = { type: "boolean" };
const { values: options, positionals: compileOptions } = parseArgs({
  options: { backend: text, filter: text, part: text, sample: flag, failed: flag, docs: flag, help: flag },
  allowPositionals: true,
});

const resultsFolder = join(ROOT, "build/conformance");
const resultsFile = (backend) => join(resultsFolder, `${backend}.jsonl`);

/** By case. A later line overrules an earlier one. */
function storedResults(backend) {
  const lines = existsSync(resultsFile(backend)) ? readFileSync(resultsFile(backend), "utf8").trim().split("\n") : [];
  return new Map(lines.map((line) => JSON.parse(line)));
}

function chosenCases() {
  const [part, parts] = (options.part ?? "1/1").split("/").map(Number);
  return (options.sample ? coveringSample(allCases()) : allCases())
    .filter(({ name }) => new RegExp(options.filter ?? "").test(name))
    .filter((_, i) => i % parts === part - 1);
}

async function sweep(backends) {
  const cases = chosenCases();
  if (cases.length === 0) throw new Error("no case matches");
  const results = new Map(backends.map((backend) => [backend, new Map()]));
  const stored = new Map(backends.map((backend) => [backend, options.failed ? storedResults(backend) : new Map()]));
  mkdirSync(resultsFolder, { recursive: true });
  let failures = 0;
  for (const testCase of cases) {
    const due = backends.filter((backend) =>
      complaint(testCase, backend, stored.get(backend).get(testCase.name) ?? { verdict: "not run" }),
    );
    if (due.length === 0) continue;
    for (const [backend, result] of Object.entries(await runCase(testCase, due, compileOptions))) {
      results.get(backend).set(testCase.name, result);
      // Results under other options say nothing about the cases as they are.
      const line = `${JSON.stringify([testCase.name, result])}\n`;
      if (compileOptions.length === 0) writeFileSync(resultsFile(backend), line, { flag: "a" });
      const problem = complaint(testCase, backend, result);
      if (!problem) continue;
      failures++;
      console.log(`${testCase.name} on ${backend} ${problem.replace(/\s+/g, " ").slice(0, 300)}`);
    }
  }
  console.log(`\n${totalsTable(cases, results)}\n\nFailures: ${failures}`);
  return failures === 0;
}

async function writeDocs(backends) {
  const cases = allCases();
  const results = new Map(backends.map((backend) => [backend, storedResults(backend)]));
  const { operators } = await webkilnJson(["operators"]);
  writeFileSync(join(ROOT, "docs/operators.md"), operatorsPage(operators, cases, results));
}

const backends = options.backend?.split(",") ?? BACKENDS;
if (options.help) console.log(USAGE);
else if (options.docs) await writeDocs([...BACKENDS, "native"]);
else process.exitCode = (await sweep(backends).finally(closeBrowser)) ? 0 : 1;
