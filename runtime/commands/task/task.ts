/** What the commands do with a bundle. The same code runs in Node and in a page. */

import type { BackendName, Model, OutputInfo, PortInfo, StepTime, StringTensor, Tensor } from "../../src/api.ts";
import { messageOf } from "../../src/platform.ts";
import { arrayOf, type NamedTensor } from "../tensors/tensor.ts";
import { type Feeds, loadBundle } from "./bundle.ts";
import { measurePeak } from "./peak.ts";
import { completeFeeds, type Sizes } from "./sample-inputs.ts";
import { type Effort, profileSteps, type Timing, timeRuns } from "./timing.ts";

export interface Task {
  /** Given a list, the bundle takes the first that works. */
  backend: BackendName | BackendName[];
  threads?: number | undefined;
  relaxedSimd?: boolean;
  worker?: boolean;
  /** The model runs once on each. */
  inputSets: NamedTensor[][];
  /** The positions of the sets before which the model forgets its state. */
  restarts?: number[];
  /** Makes up the inputs that a set lacks. */
  sizes?: Sizes;
  /** Measures each run, and leaves out its outputs. */
  bench?: Effort & { profile: boolean };
}

export interface Measurement extends Timing {
  firstRunMs: number;
  inputs: PortInfo[];
  steps?: StepTime[];
  peakGflops?: number | undefined;
}

export interface Success {
  /** None if the run was measured. */
  outputs: NamedTensor[];
  /** In words, the extents of made-up inputs that the task left open. */
  assumptions: string;
  measurement?: Measurement;
}

export type Run = Success | { error: string };

export interface Loaded {
  backend: BackendName;
  variant: string;
  threads: number;
  loadMs: number;
}

/** An error here means that the bundle did not load. */
export type Outcome = (Loaded & { runs: Run[] }) | { error: string };

/** The commands hold strings as their positions in the port's list. */
function asPositions({ shape, data }: Tensor | StringTensor, strings: unknown[]): Tensor {
  return { dtype: "int64", shape, data: BigInt64Array.from([...data], (label) => BigInt(strings.indexOf(label))) };
}

function feedOf(model: Model, { name, shape, data }: NamedTensor) {
  const port = (model.inputs as OutputInfo[]).find((input) => input.name === name);
  if (port?.dtype !== "string") return [name, { shape, data }];
  const unknown = `${port.strings.join("")}?`;
  return [name, { shape, data: [...data].map((at) => port.strings[Number(at)] ?? unknown) }];
}

async function outputsOf(model: Model, feeds: Feeds): Promise<NamedTensor[]> {
  const results = await model.run(feeds);
  return model.outputs.map((port) => {
    const { name } = port;
    const result = Object.hasOwn(results, name) ? results[name] : undefined;
    if (!result) throw new Error(`the run gave no output ${JSON.stringify(name)}`);
    const { dtype, shape, data } = port.dtype === "string" ? asPositions(result, port.strings) : result;
    if (!(data instanceof arrayOf(dtype))) throw new Error(`output ${JSON.stringify(name)} does not hold ${dtype}`);
    return { name, dtype, shape, data };
  });
}

async function runOnce(model: Model, inputs: NamedTensor[], { sizes, bench }: Task): Promise<Run> {
  const start = performance.now();
  const given: Feeds = Object.fromEntries(inputs.map((input) => feedOf(model, input)));
  const { feeds, assumptions } = sizes ? await completeFeeds(model, given, sizes) : { feeds: given, assumptions: "" };
  if (!bench) return { outputs: await outputsOf(model, feeds), assumptions };

  const firstRunMs = performance.now() - start;
  const sized = model.inputs.map((port) => ({ ...port, shape: [...feeds[port.name].shape] }));
  const measurement: Measurement = { firstRunMs, inputs: sized, ...(await timeRuns(model, feeds, bench)) };
  if (bench.profile) {
    measurement.steps = await profileSteps(model, feeds, bench);
    measurement.peakGflops = await measurePeak(model.backend, model.threads);
  }
  return { outputs: [], assumptions, measurement };
}

/** Loads the bundle whose index.js is at `url` and does the task. Failures are part of the outcome. */
export async function perform(url: string, task: Task): Promise<Outcome> {
  const failure = (error: unknown) => ({ error: messageOf(error) });
  const start = performance.now();
  const model = await loadBundle(url, {
    backend: task.backend,
    threads: task.threads,
    relaxedSimd: task.relaxedSimd,
    worker: task.worker,
  }).catch(failure);
  if ("error" in model) return model;
  const outcome = {
    backend: model.backend,
    variant: model.variant,
    threads: model.threads,
    loadMs: performance.now() - start,
  };
  const runs: Run[] = [];
  for (const [position, inputs] of task.inputSets.entries()) {
    if (task.restarts?.includes(position)) model.reset();
    runs.push(await runOnce(model, inputs, task).catch(failure));
  }
  model.dispose();
  return { ...outcome, runs };
}
