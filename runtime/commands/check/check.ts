/** `webkiln check`. */

import { dirname } from "node:path";
import { flag, list, real, text } from "../arguments/options.ts";
import type { Arguments } from "../arguments/syntax.ts";
import { type Command, type Context, Verdict } from "../command.ts";
import { usageError } from "../errors.ts";
import { makeFolder, writeFile } from "../files.ts";
import { type BackendReport, type Report, readReport } from "../report.ts";
import { ALL_BACKENDS, chosenBackends, runsOn, TARGET_OPTIONS, targetOn } from "../target.ts";
import type { Run } from "../task/task.ts";
import { compare, describeElement } from "../tensors/comparison.ts";
import { type DataSet, readDataSets } from "../tensors/data-sets.ts";
import { sameShape, type Tensor } from "../tensors/tensor.ts";
import { inQuotes, significant } from "../wording.ts";
import { BUDGET_OPTIONS, checkBudgets, hasBudgets } from "./budgets.ts";
import { type Finding, failureCount, printFindings, toJunit } from "./findings.ts";
import { locate } from "./locate.ts";
import { findRestarts } from "./restarts.ts";
import { withTiesSettled } from "./ties.ts";
import { type ChosenTolerance, toleranceFor } from "./tolerance.ts";

const options = {
  backend: ALL_BACKENDS,
  ...TARGET_OPTIONS,
  data: text("FOLDER", "Holds test_data_set_*/{input,output}_N.pb"),
  rtol: real("R", "A float may be off by A + R * |expected|; default 1e-3"),
  atol: real("A", "Default: scaled to each output"),
  ...BUDGET_OPTIONS,
  junit: text("FILE", "Also write the results as JUnit XML"),
  locate: flag("Name the first node that parts from the reference interpreter"),
  model: { ...text("FILE", "For --locate; default: the one beside the data or the bundle"), needs: "locate" },
  const: { ...list("NAME=VALUE", "Make an input a constant: .npy, .pb or a number (repeatable)"), needs: "locate" },
  ops: { ...text("FILE", "A manifest of custom operators"), needs: "locate" },
  member: { ...text("NAME", "The model to take from a MediaPipe .task archive"), needs: "locate" },
  signature: { ...text("NAME", "The signature to take from a TFLite model"), needs: "locate" },
};

type Given = Arguments<typeof options>;

const toleranceOf = ({ rtol = 1e-3, atol }: Given): ChosenTolerance => ({ relative: rtol, absolute: atol });

/** The bundle does not know the values that --const gave it, so it can only point at a likely cause. */
function mentionConstants(set: DataSet, { provenance }: Report): string[] {
  const constants = set.otherInputs.filter(({ name }) => !provenance.states.some(({ input }) => input === name));
  return constants.map((tensor) => {
    const value = tensor.data.length === 1 ? ` = ${describeElement(tensor, 0)}` : "";
    return `the data has the input ${inQuotes(tensor.name)}${value}, which the bundle lacks: --const must give it the same value`;
  });
}

/** The first label that differs, where `actual` holds positions in the port's `strings`. */
function wrongLabel(actual: Tensor, expected: string[], strings: string[]): string {
  const labelAt = (i: number) => strings[Number(actual.data[i])];
  const at = expected.findIndex((label, i) => label !== labelAt(i));
  return `label ${at} is ${inQuotes(labelAt(at))}, expected ${inQuotes(expected[at])}`;
}

function judge(run: Run, set: DataSet, chosen: ChosenTolerance, report: Report): Omit<Finding, "backend" | "name"> {
  if ("error" in run) return { passed: false, details: [run.error] };
  const details: string[] = [];
  let largestError = 0;
  for (const [i, expected] of set.outputs.entries()) {
    const [actual, port] = [withTiesSettled(run.outputs[i], expected, set.outputs, report), report.outputs[i]];
    const comparison = compare(actual, expected, toleranceFor(expected, chosen, report.provenance.float_bits));
    largestError = Math.max(largestError, comparison.largestError);
    if (!comparison.mismatch) continue;
    const hasLabels = port.dtype === "string" && sameShape(actual, expected);
    const detail = hasLabels ? wrongLabel(actual, expected.strings ?? [], port.strings) : comparison.mismatch;
    details.push(`output ${inQuotes(expected.name)}: ${detail}`);
  }
  if (details.length > 0)
    return { passed: false, details: [...details, ...mentionConstants(set, report)], largestError };
  return { passed: true, details: [`largest error ${significant(largestError, 2)}`], largestError };
}

async function checkValues(
  given: Given & { data: string },
  report: Report,
  backends: BackendReport[],
  context: Context,
) {
  const sets = readDataSets(given.data, report);
  const work = { inputSets: sets.map(({ inputs }) => inputs), restarts: findRestarts(sets, report.provenance.states) };
  const bare = sets.find(({ outputs }) => outputs.length === 0);
  if (bare) throw usageError(`${bare.name} has no output_0.pb to compare with`);

  const tolerance = toleranceOf(given);
  const findings: Finding[] = [];
  for (const backend of backends) {
    const target = targetOn(given.operands[0], backend, given);
    // Locating takes several compiles, and a backend's other failures mostly have the same cause.
    let locating = given.locate;
    for (const [i, run] of (await runsOn(context.host, target, work)).entries()) {
      const { name, inputs } = sets[i];
      const finding: Finding = { backend: backend.artifacts.backend, name, ...judge(run, sets[i], tolerance, report) };
      findings.push(finding);
      if (!locating || finding.passed || "error" in run) continue;
      const location = await locate(given, { report, target, inputs, outputs: run.outputs, tolerance }, context);
      finding.details.push(location.explanation);
      finding.node = location.node;
      locating = false;
    }
  }
  return findings;
}

export const check: Command<typeof options> = {
  purpose: "Compare a bundle's outputs with reference data, and hold it to budgets",
  operands: { DIR: "The bundle" },
  options,
  examples: [
    "resnet --data resnet-data --backend wasm,webgpu",
    "resnet --max-download 12MB --no-cpu-fallback --junit check.xml",
  ],

  async perform(given, context) {
    const { data, junit } = given;
    const [folder] = given.operands;
    for (const bound of [given.rtol ?? 0, given.atol ?? 0]) {
      if (Number.isFinite(bound) && bound >= 0) continue;
      throw usageError(`--rtol and --atol must be 0 or more, not ${significant(bound, 15)}`);
    }
    const report = readReport(folder);
    const backends = chosenBackends(report, given.backend);
    const findings = data ? await checkValues({ ...given, data }, report, backends, context) : [];
    if (hasBudgets(given)) {
      const names = backends.map(({ artifacts }) => artifacts.backend);
      findings.push(...checkBudgets(given, await context.compiler.inspect(folder, names)));
    }
    if (findings.length === 0) throw usageError("there is nothing to check\n  give --data FOLDER, or a budget");

    if (junit) {
      makeFolder(dirname(junit));
      writeFile(junit, toJunit(findings, folder));
    }
    printFindings(findings, given.json);
    return failureCount(findings) === 0 ? Verdict.done : Verdict.checkFailed;
  },
};
