/** `webkiln compare`, by which `compile --weights` also measures what the smaller weights lose. */

import { text } from "./arguments/options.ts";
import { type Command, Verdict } from "./command.ts";
import { toolError, usageError } from "./errors.ts";
import type { Host } from "./host/host.ts";
import { floatJson } from "./json.ts";
import { printJson, printLine, printTable } from "./output.ts";
import { type Report, readReport } from "./report.ts";
import { ONE_BACKEND, oneTarget, performOn, TARGET_OPTIONS, type Target, type Work } from "./target.ts";
import { compare as compareTensors, largestMagnitude } from "./tensors/comparison.ts";
import { readDataSets } from "./tensors/data-sets.ts";
import type { Tensor } from "./tensors/tensor.ts";
import { describeType, inQuotes, significant } from "./wording.ts";

const ratio = (part: number, whole: number) => (part === 0 ? 0 : part / whole);

function relativeRms(actual: Tensor, expected: Tensor): number {
  let [noise, signal] = [0, 0];
  for (let i = 0; i < expected.data.length; i++) {
    const wanted = Number(expected.data[i]);
    if (!Number.isFinite(wanted)) continue;
    noise += (Number(actual.data[i]) - wanted) ** 2;
    signal += wanted ** 2;
  }
  return Math.sqrt(ratio(noise, signal));
}

/** Each figure is the worst over the pairs. */
function errorOf(pairs: [actual: Tensor, expected: Tensor][]) {
  const worst = { largest: 0, relativeLargest: 0, relativeRms: 0 };
  for (const [actual, expected] of pairs) {
    const { largestError: largest } = compareTensors(actual, expected);
    worst.largest = Math.max(worst.largest, largest);
    worst.relativeLargest = Math.max(worst.relativeLargest, ratio(largest, largestMagnitude(expected)));
    worst.relativeRms = Math.max(worst.relativeRms, Number.isFinite(largest) ? relativeRms(actual, expected) : largest);
  }
  return worst;
}

function requireSamePorts(folders: string[], reports: Report[]): void {
  for (const kind of ["inputs", "outputs"] as const) {
    // The names of an output's dynamic extents are the compiler's own.
    const describe = (port: Report[typeof kind][number]) =>
      `${inQuotes(port.name)} ${kind === "inputs" ? describeType(port) : port.dtype}`;
    const [first, second] = reports.map((report) => report[kind].map(describe).join(", ") || "none");
    if (first === second) continue;
    throw usageError(`the bundles have different ${kind}\n  ${folders[0]}: ${first}\n  ${folders[1]}: ${second}`);
  }
}

async function outputsOn(host: Host, target: Target, work: Work) {
  const outcome = await performOn(host, target, work);
  if ("error" in outcome) throw toolError(`cannot load ${target.folder}: ${outcome.error}`);
  const runs = outcome.runs.map((run) => {
    if ("error" in run) throw usageError(run.error);
    return run;
  });
  return { backend: outcome.backend, runs };
}

const options = {
  backend: ONE_BACKEND,
  ...TARGET_OPTIONS,
  data: text("FOLDER", "Inputs, laid out as for check; default: made-up ones"),
};

export const compare: Command<typeof options> = {
  purpose: "Measure how far one bundle's outputs are from another's",
  operands: { DIR: "The bundle", REFERENCE: "A bundle with the same inputs and outputs" },
  options,
  examples: ["resnet-f16 resnet --data resnet-data --backend webgpu"],

  async perform(given, { host }) {
    const folders = given.operands;
    const reports = folders.map((folder) => readReport(folder));
    requireSamePorts(folders, reports);
    const [target, reference] = folders.map((folder, i) => oneTarget("compare", folder, reports[i], given));
    const work: Work = given.data
      ? { inputSets: readDataSets(given.data, reports[0]).map(({ inputs }) => inputs) }
      : { inputSets: [[]], sizes: { shapes: [], dims: [], typical: Object.entries(reports[0].provenance.typical) } };
    const expected = await outputsOn(host, reference, work);
    const actual = await outputsOn(host, target, work);
    const [{ assumptions }] = actual.runs;
    const errors = reports[0].outputs.map(({ name }, i) => ({
      output: name,
      ...errorOf(actual.runs.map(({ outputs }, set) => [outputs[i], expected.runs[set].outputs[i]])),
    }));

    if (given.json) {
      const asJson = errors.map(({ output, ...figures }) => ({
        output,
        ...Object.fromEntries(Object.entries(figures).map(([name, figure]) => [name, floatJson(figure)])),
      }));
      printJson({ backend: actual.backend, referenceBackend: expected.backend, assumptions, errors: asJson });
      return Verdict.done;
    }
    const inputs = given.data ?? "made-up inputs (give yours with --data)";
    printLine(`Ran ${folders[0]} on ${actual.backend} and ${folders[1]} on ${expected.backend}, with ${inputs}`);
    if (assumptions) printLine(`the inputs assume ${assumptions}`);
    const percent = (share: number) => `${significant(100 * share, 3)}%`;
    const rows = errors.map((it) => [
      it.output,
      significant(it.largest, 3),
      percent(it.relativeLargest),
      percent(it.relativeRms),
    ]);
    printTable([["output", "largest error", "of the largest value", "relative RMS"], ...rows], "lrrr");
    return Verdict.done;
  },
};
