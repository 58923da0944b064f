/** `webkiln bench`. */

import type { PortInfo, StepTime } from "../src/api.ts";
import { flag, integerIn, list, realIn } from "./arguments/options.ts";
import { parseDims, parseShapes } from "./arguments/values.ts";
import { type Command, Verdict } from "./command.ts";
import { toolError, usageError } from "./errors.ts";
import { floatJson } from "./json.ts";
import { printJson, printLine, printTable, printWarning } from "./output.ts";
import { type Artifacts, type Report, readReport } from "./report.ts";
import { ALL_BACKENDS, chosenBackends, performOn, TARGET_OPTIONS, targetOn } from "./target.ts";
import type { Sizes } from "./task/sample-inputs.ts";
import type { Loaded, Measurement } from "./task/task.ts";
import { readInputs } from "./tensors/inputs.ts";
import { describeOrigins, describeType, fixed, inQuotes } from "./wording.ts";

type Timed = Loaded & Measurement & { assumptions: string; artifacts: Artifacts };
type Failed = { backend: string; error: string; loaded: boolean };

function sizesOf(shapeWords: string[], dimWords: string[], { inputs, provenance }: Report): Sizes {
  const [shapes, dims] = [parseShapes(shapeWords), parseDims(dimWords)];
  const refusal = (option: string, name: string) => {
    const described = inputs.map((port) => `${inQuotes(port.name)} ${describeType(port)}`);
    return usageError(`${option} ${inQuotes(name)} fits no input of the bundle\n  it has ${described.join(", ")}`);
  };
  const fits = (shape: number[], port: Pick<PortInfo, "shape">) =>
    shape.length === port.shape.length &&
    port.shape.every((label, axis) => shape[axis] < 0 || typeof label === "string" || label === shape[axis]);
  for (const [name, shape] of shapes) {
    if (!inputs.some((port) => port.name === name && fits(shape, port))) throw refusal("--shape", name);
  }
  for (const [name] of dims) if (!inputs.some(({ shape }) => shape.includes(name))) throw refusal("--dim", name);
  return { shapes, dims, typical: Object.entries(provenance.typical) };
}

type Cost = Pick<StepTime, "milliseconds" | "operations">;

const gflops = ({ milliseconds, operations }: Cost) => (milliseconds > 0 ? operations / milliseconds / 1e6 : 0);

const sum = (steps: Cost[]): Cost => ({
  milliseconds: steps.reduce((total, step) => total + step.milliseconds, 0),
  operations: steps.reduce((total, step) => total + step.operations, 0),
});

function printProfile({ backend, artifacts, steps = [], peakGflops: peak }: Timed): void {
  if (steps.length === 0) return;
  const total = sum(steps);
  const row = (label: string, cost: Cost, ...rest: string[]) => [
    label,
    fixed(cost.milliseconds, 3),
    `${fixed(total.milliseconds > 0 ? (100 * cost.milliseconds) / total.milliseconds : 0, 1)}%`,
    fixed(gflops(cost), 1),
    peak ? `${fixed((100 * gflops(cost)) / peak, 0)}%` : "-",
    ...rest,
  ];
  const stepRows = steps.map((time) => {
    const { kind, output, origins } = artifacts.steps[time.id];
    return row(String(time.id), time, kind, output, describeOrigins(origins, 1));
  });
  const kindOf = ({ id }: StepTime) => artifacts.steps[id].kind;
  const kinds = [...new Set(steps.map(kindOf))].sort();
  const kindRows = kinds.map((kind) => row("all", sum(steps.filter((step) => kindOf(step) === kind)), kind));
  const titles = ["step", "ms", "of run", "GFLOP/s", "of peak", "kind", "output", "nodes"];
  printLine(`\n${backend}${peak ? `, where a loop of only multiply-adds reaches ${fixed(peak, 1)} GFLOP/s` : ""}`);
  printTable([titles, ...stepRows, [], ...kindRows, row("total", total)], "rrrrrlll");
}

function printTimes(results: Timed[]): void {
  const [{ inputs, assumptions }] = results;
  for (const port of inputs) printLine(`input ${inQuotes(port.name)}: ${describeType(port)}`);
  if (assumptions) printLine(`the times assume ${assumptions} (see --dim)`);
  const rows = results.map((it) => [
    it.backend,
    ...[it.medianMs, it.minMs, it.p90Ms].map((time) => fixed(time, 3)),
    String(it.runs),
    ...[it.loadMs, it.firstRunMs].map((time) => fixed(time, 1)),
    String(it.threads),
    it.variant,
  ]);
  printLine();
  printTable(
    [["backend", "median ms", "min", "p90", "runs", "load ms", "first run ms", "threads", "on"], ...rows],
    "lrrrrrrrl",
  );
}

function resultJson(result: Timed | Failed): object {
  if ("error" in result) return { backend: result.backend, error: result.error };
  const {
    backend,
    variant,
    threads,
    inputs,
    assumptions,
    medianMs,
    minMs,
    p90Ms,
    runs,
    loadMs,
    firstRunMs,
    peakGflops,
  } = result;
  const profile = result.steps?.map((time) => {
    const { kind, kernel, output, origins: nodes } = result.artifacts.steps[time.id];
    const rates = { gflops: floatJson(gflops(time)), shareOfPeak: peakGflops && floatJson(gflops(time) / peakGflops) };
    return { step: time.id, kind, kernel, output, nodes, medianMs: floatJson(time.milliseconds), ...rates };
  });
  const times = Object.entries({ medianMs, minMs, p90Ms, loadMs, firstRunMs }).map(([key, time]) => [
    key,
    floatJson(time),
  ]);
  return { backend, variant, threads, inputs, assumptions, runs, ...Object.fromEntries(times), peakGflops, profile };
}

/** A backend that the user did not name may be unavailable here, so long as another works. */
function reportFailures(failures: Failed[], areTolerated: boolean): void {
  for (const { backend, error, loaded } of failures) {
    if (areTolerated) printWarning(`${backend} is not timed: ${error}`);
    else if (loaded) throw usageError(`${backend}: ${error}\n  choose inputs with --shape, --dim or --input`);
    else throw toolError(`${backend}: ${error}`);
  }
}

const options = {
  backend: ALL_BACKENDS,
  ...TARGET_OPTIONS,
  input: { ...list("NAME=VALUE...", "A file or a number; the others are made up"), takesSeveral: true },
  shape: list("NAME=1x3x224x224", "Set an input's shape; ? leaves an axis open (repeatable)"),
  dim: list("NAME=N", "Set a named dimension (repeatable)"),
  seconds: realIn("S", 0, 3600, "How long to time each backend; default 2"),
  runs: integerIn("N", 1, 1_000_000, "Time exactly this many runs instead"),
  profile: flag("Time each step, and compare it with the multiply-add peak"),
};

export const bench: Command<typeof options> = {
  purpose: "Time a bundle",
  operands: { DIR: "The bundle" },
  options,
  examples: ["minilm --backend wasm --threads 1 --dim sequence_length=128 --profile"],

  async perform(given, { host }) {
    const [folder] = given.operands;
    const report = readReport(folder);
    const backends = chosenBackends(report, given.backend);
    const work = {
      inputSets: [readInputs(given.input, report.inputs)],
      sizes: sizesOf(given.shape, given.dim, report),
      bench: { seconds: given.seconds ?? 2, runs: given.runs, profile: given.profile },
    };
    const results: (Timed | Failed)[] = [];
    for (const chosen of backends) {
      const { artifacts } = chosen;
      const outcome = await performOn(host, targetOn(folder, chosen, given), work);
      if ("error" in outcome) {
        results.push({ backend: artifacts.backend, error: outcome.error, loaded: false });
        continue;
      }
      const [run] = outcome.runs;
      if ("error" in run) results.push({ backend: artifacts.backend, error: run.error, loaded: true });
      else results.push({ ...outcome, ...(run.measurement as Measurement), assumptions: run.assumptions, artifacts });
    }
    const timed = results.filter((result): result is Timed => !("error" in result));
    reportFailures(
      results.filter((result) => "error" in result),
      given.backend.length === 0 && timed.length > 0,
    );

    if (given.json) {
      printJson({ results: results.map(resultJson) });
    } else {
      printTimes(timed);
      for (const result of timed) printProfile(result);
    }
    return Verdict.done;
  },
};
