// The work of action.yml. The runner starts this file as it is, so it uses nothing but Node.

import { spawnSync } from "node:child_process";
import { appendFileSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { ActionError, findProgram } from "./program.mjs";

const { GITHUB_OUTPUT, GITHUB_STEP_SUMMARY, RUNNER_TEMP } = process.env;

const input = (name) => process.env[`INPUT_${name.toUpperCase()}`]?.trim() ?? "";
const wordsOf = (name) => input(name).split(/\s+/).filter(Boolean);

/** Runs a command of webkiln, copies its text to the job's summary, and gives its exit code. */
function report([program, ...leading], words) {
  const { status, stdout, error } = spawnSync(program, [...leading, ...words], {
    stdio: ["ignore", "pipe", "inherit"],
    encoding: "utf8",
    maxBuffer: Number.POSITIVE_INFINITY,
  });
  if (error) throw new ActionError(4, `cannot start ${program}: ${error.code}`);
  process.stdout.write(stdout);
  // Indented text is code to Markdown, whatever a model's names hold.
  appendFileSync(GITHUB_STEP_SUMMARY, `\n${stdout.replace(/^(?=.)/gm, "    ")}`);
  return status ?? 4;
}

function compileAndCheck() {
  const scratch = mkdtempSync(join(RUNNER_TEMP, "webkiln-"));
  const webkiln = findProgram(input("package"), scratch);
  const compiled = report(webkiln, ["compile", input("model"), "-o", input("output"), ...wordsOf("options")]);
  const checks = [...wordsOf("check-options"), ...(input("data") ? ["--data", input("data")] : [])];
  if (compiled !== 0 || checks.length === 0) return compiled;
  const junit = join(scratch, "check.xml");
  appendFileSync(GITHUB_OUTPUT, `junit=${junit}\n`);
  return report(webkiln, ["check", input("output"), "--junit", junit, ...checks]);
}

try {
  process.exitCode = compileAndCheck();
} catch (error) {
  if (!(error instanceof ActionError)) throw error;
  console.error(`error: ${error.message}`);
  process.exitCode = error.exitCode;
}
