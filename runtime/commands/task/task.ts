/** What the driver does with a bundle. The same code runs in Node and in a page. */

import type { BackendName, DType, Model, PortInfo, StepTime, StringTensor, Tensor } from "../../src/api.ts";
import { messageOf } from "../../src/platform.ts";
import { arrayOf, type Feeds, loadBundle } from "./bundle.ts";
import { measurePeak } from "./peak.ts";
import { completeFeeds, type Sizes } from "./sample-inputs.ts";
import { type Effort, profileSteps, type Timing, timeRuns } from "./timing.ts";

export interface NamedTensor {
  name: string;
  dtype: DType;
  shape: number[];
  bytes: Uint8Array;
}

export interface Task {
  /** Given a list, the bundle takes the first that works. */
  backend: BackendName | BackendName[];
  threads?: number;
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

export type Run = { outputs: NamedTensor[] } | { measurement: Measurement } | { error: string };

/** An error here means that the bundle did not load. */
export type Outcome =
  { backend: BackendName; variant: string; threads: number; loadMs: number; runs: Run[] } | { error: string };

function feedsOf(tensors: NamedTensor[]): Feeds {
  const entries = tensors.map(({ name, dtype, shape, bytes }) => {
    const aligned = new Uint8Array(bytes).buffer;
    return [name, { shape, data: new (arrayOf(dtype))(aligned) }] as const;
  });
  return Object.fromEntries(entries);
}

/** The commands hold strings as their positions in the port's list. */
function asPositions({ shape, data }: Tensor | StringTensor, strings: unknown[]): Tensor {
  return { dtype: "int64", shape, data: BigInt64Array.from([...data], (label) => BigInt(strings.indexOf(label))) };
}

async function outputsOf(model: Model, feeds: Feeds): Promise<NamedTensor[]> {
  const results = await model.run(feeds);
  return model.outputs.map((port) => {
    const { name } = port;
    const result = Object.hasOwn(results, name) ? results[name] : undefined;
    if (!result) throw new Error(`the run gave no output ${JSON.stringify(name)}`);
    const { dtype, shape, data } = port.dtype === "string" ? asPositions(result, port.strings) : result;
    if (!(data instanceof arrayOf(dtype))) throw new Error(`output ${JSON.stringify(name)} does not hold ${dtype}`);
    return { name, dtype, shape, bytes: new Uint8Array(data.buffer, data.byteOffset, data.byteLength) };
  });
}

async function runOnce(model: Model, inputs: NamedTensor[], { sizes, bench }: Task): Promise<Run> {
  const start = performance.now();
  const feeds = sizes ? await completeFeeds(model, feedsOf(inputs), sizes) : feedsOf(inputs);
  if (!bench) return { outputs: await outputsOf(model, feeds) };

  const firstRunMs = performance.now() - start;
  const sized = model.inputs.map((port) => ({ ...port, shape: [...feeds[port.name].shape] }));
  const measurement: Measurement = { firstRunMs, inputs: sized, ...(await timeRuns(model, feeds, bench)) };
  if (bench.profile) {
    measurement.steps = await profileSteps(model, feeds, bench);
    measurement.peakGflops = await measurePeak(model.backend, model.threads);
  }
  return { measurement };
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
