import type { Model, StepTime } from "../../src/api.ts";
import type { Feeds } from "./bundle.ts";

/** How long to measure: for `seconds`, or exactly `runs` times if that is given. */
export interface Effort {
  seconds: number;
  runs?: number | undefined;
}

export interface Timing {
  runs: number;
  medianMs: number;
  minMs: number;
  p90Ms: number;
}

const FEWEST_RUNS = 3;
const MOST_RUNS = 10_000;
/** Engines optimise code only after it has run, so a share of the time goes to runs that do not count. */
const WARM_UP_SHARE = 0.25;

function quantile(values: number[], fraction: number): number {
  const sorted = [...values].sort((a, b) => a - b);
  return sorted[Math.round(fraction * (sorted.length - 1))] ?? 0;
}

async function repeat<Sample>({ seconds, runs }: Effort, once: () => Promise<Sample>): Promise<Sample[]> {
  const samples: Sample[] = [];
  const deadline = performance.now() + seconds * 1000;
  const wanted = () => samples.length < FEWEST_RUNS || (samples.length < MOST_RUNS && performance.now() < deadline);
  while (runs === undefined ? wanted() : samples.length < runs) samples.push(await once());
  return samples;
}

/** Times whole runs, from handing over the inputs to holding the outputs. */
export async function timeRuns(model: Model, feeds: Feeds, effort: Effort): Promise<Timing> {
  const warm = performance.now() + effort.seconds * WARM_UP_SHARE * 1000;
  const runAfresh = () => {
    model.reset();
    return model.run(feeds);
  };
  while (performance.now() < warm) await runAfresh();
  const times = await repeat(effort, async () => {
    const start = performance.now();
    await runAfresh();
    return performance.now() - start;
  });
  return { runs: times.length, medianMs: quantile(times, 0.5), minMs: quantile(times, 0), p90Ms: quantile(times, 0.9) };
}

/** Each step's median time in a run. A step inside a loop counts once, with all its passes. */
export async function profileSteps(model: Model, feeds: Feeds, effort: Effort): Promise<StepTime[]> {
  const runs = await repeat(effort, async () => {
    model.reset();
    return new Map((await model.profile(feeds)).map((step) => [step.id, step]));
  });
  return [...(runs[0]?.values() ?? [])].map((step) => {
    const times = runs.map((run) => run.get(step.id)?.milliseconds ?? 0);
    return { ...step, milliseconds: quantile(times, 0.5) };
  });
}
