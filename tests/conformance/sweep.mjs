// Compiles each case unchanged, once for all backends, and judges what each backend makes of it.

import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { runOn } from "../support/backends.mjs";
import { newFolder, webkiln } from "../support/program.mjs";
import { mismatch } from "../support/tensors.mjs";
import { dataSetsOf } from "./cases.mjs";
import { DRAW_COUNT, distributionProblem } from "./draws.mjs";

const TOLERANCE = { rtol: 1e-3, atol: 1e-5 };
const MODEL_REFUSED = 3;
const COMPILE_TIMEOUT_MS = 300_000;

export function judge(testCase, sets, runs) {
  for (const [i, { outputs, error }] of runs.entries()) {
    if (error) return { verdict: "rejected", reason: error };
    for (const [name, expected] of Object.entries(sets[i].outputs)) {
      const actual = outputs[name];
      const reason = mismatch(actual, testCase.random ? { ...expected, data: actual.data } : expected, TOLERANCE);
      if (reason) return { verdict: "wrong", reason: `${name}: ${reason}` };
    }
  }
  const draws = runs.map(({ outputs }) => outputs);
  const reason = testCase.random && distributionProblem(testCase, sets[0].inputs, draws);
  return reason ? { verdict: "wrong", reason } : { verdict: testCase.random ? "random" : "passed" };
}

/**
 * Gives `{ verdict, reason, cpuNodes }` by backend. The verdict is "passed", "random", "refused" by the compiler,
 * "rejected" at run time, "wrong" or "crashed".
 */
export async function runCase(testCase, backends, options = []) {
  const folder = newFolder();
  const words = ["compile", testCase.model, "-o", folder, "--json", "--backend", backends.join(), ...options];
  const { status, stdout, stderr } = await webkiln(words, { timeout: COMPILE_TIMEOUT_MS });
  const results = {};
  if (status !== 0 && backends.length > 1) {
    // The fault may be one backend's alone.
    for (const backend of backends) Object.assign(results, await runCase(testCase, [backend], options));
  } else if (status !== 0) {
    const reason = stderr.replace(/^error: /, "").trim() || `exit status ${status}`;
    results[backends[0]] = { verdict: status === MODEL_REFUSED ? "refused" : "crashed", reason };
  } else {
    const recorded = dataSetsOf(testCase);
    const sets = testCase.random ? new Array(DRAW_COUNT).fill(recorded[0]) : recorded;
    const feeds = sets.map(({ inputs }) => inputs);
    const compiled = JSON.parse(stdout).backends;
    for (const backend of backends) {
      const cpuNodes = compiled.find(({ name }) => name === backend)?.cpuFallbacks.length;
      results[backend] = { ...judge(testCase, sets, await runOn(folder, backend, feeds)), cpuNodes };
    }
  }
  rmSync(folder, { recursive: true });
  return results;
}

/** The cases that a backend may refuse. */
function knownRefusals(backend) {
  const lines = readFileSync(join(import.meta.dirname, "refusals.txt"), "utf8").split("\n");
  const entries = lines.filter((line) => line && !line.startsWith("#")).map((line) => line.split(" "));
  return entries.filter(([, only]) => !only || only.split(",").includes(backend)).map(([name]) => name);
}

/** Why a result fails the suite, or undefined. No list excuses a wrong value or a crash. */
export function complaint({ name }, backend, { verdict, reason }) {
  const listed = knownRefusals(backend).includes(name);
  if (verdict === "passed" || verdict === "random") return listed ? "runs now: take it out of refusals.txt" : undefined;
  return listed && (verdict === "refused" || verdict === "rejected") ? undefined : `${verdict}: ${reason}`;
}
