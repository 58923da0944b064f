/** Runs a bundle on each backend with the same made-up inputs, times it, and compares the outputs. */

import type { Bundle } from "webkiln";
import { toleranceFor } from "../../../runtime/commands/check/tolerance.ts";
import { completeFeeds } from "../../../runtime/commands/task/sample-inputs.ts";
import { timeRuns } from "../../../runtime/commands/task/timing.ts";
import { compare } from "../../../runtime/commands/tensors/comparison.ts";
import { describeShape } from "../../../runtime/commands/wording.ts";
import type { BackendName, Model, StringTensor, Tensor } from "../../../runtime/src/api.ts";
import { capabilities } from "../../../runtime/src/core/probe.ts";
import { messageOf } from "../../../runtime/src/platform.ts";
import { type Agreement, BACKENDS, type Measured, type Trial } from "../messages.ts";

type Outputs = Record<string, Tensor | StringTensor>;

interface Reference {
  backend: BackendName;
  outputs: Outputs;
}

const TIMING_SECONDS = 0.3;
/** A run as slow as this is timed only once. */
const SLOW_RUN_MS = 1000;
/** An emulated GPU takes minutes over a large model, and keeps the browser from drawing meanwhile. */
const MOST_EMULATED_OPERATIONS = 5e7;
/** The defaults of `webkiln check`, for a model that computes in float32. */
const TOLERANCE = { relative: 1e-3, absolute: undefined };
const FLOAT_BITS = 24;

function agreementWith(reference: Reference, outputs: Outputs): Agreement {
  const agreement: Agreement = { reference: reference.backend, largestError: 0, differing: [] };
  for (const [name, expected] of Object.entries(reference.outputs)) {
    const actual = outputs[name];
    if (actual.dtype === "string" || expected.dtype === "string") {
      if (JSON.stringify(actual.data) !== JSON.stringify(expected.data)) agreement.differing.push(name);
      continue;
    }
    const { mismatch, largestError } = compare(actual, expected, toleranceFor(expected, TOLERANCE, FLOAT_BITS));
    agreement.largestError = Math.max(agreement.largestError, largestError);
    if (mismatch) agreement.differing.push(name);
  }
  return agreement;
}

async function measure(model: Model, { summary }: Bundle): Promise<{ measured: Measured; outputs: Outputs }> {
  const { feeds } = await completeFeeds(model, {}, { shapes: [], dims: [], typical: Object.entries(summary.typical) });
  const start = performance.now();
  const outputs = await model.run(feeds);
  const onceMs = performance.now() - start;
  const medianMs = onceMs > SLOW_RUN_MS ? onceMs : (await timeRuns(model, feeds, { seconds: TIMING_SECONDS })).medianMs;
  const inputs = Object.entries(feeds).map(([name, { shape }]) => `${name} ${describeShape(shape)}`);
  const { variant, threads } = model;
  return { measured: { state: "measured", variant, threads, medianMs, inputs: inputs.join(", ") }, outputs };
}

export async function tryBackends(bundle: Bundle, report: (backend: BackendName, trial: Trial) => void): Promise<void> {
  const isLarge = bundle.summary.backends.some(({ operations }) => operations > MOST_EMULATED_OPERATIONS);
  const device = await capabilities();
  let reference: Reference | undefined;

  const attempt = async (backend: BackendName): Promise<Trial> => {
    const isEmulated = (backend === "webgpu" || backend === "webgl") && device[backend]?.software;
    if (isEmulated && isLarge) {
      return { state: "skipped", reason: "This GPU is emulated in software, and too slow for this model." };
    }
    let model: Model | undefined;
    try {
      // With one seed, random operators draw the same numbers on every backend.
      model = await bundle.load({ backend, seed: 0 });
      const { measured, outputs } = await measure(model, bundle);
      const agreement = reference && agreementWith(reference, outputs);
      reference ??= { backend, outputs };
      return { ...measured, agreement, isEmulated };
    } catch (error) {
      return {
        state: model ? "failed" : "unavailable",
        reason: messageOf(error).replace(`cannot use ${backend}: `, ""),
      };
    } finally {
      model?.dispose();
    }
  };

  for (const backend of BACKENDS) {
    report(backend, { state: "running" });
    report(backend, await attempt(backend));
  }
}
