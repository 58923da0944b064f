/** Runs a model on many texts, in batches of similar length. */

import type { BackendName, Model, ScalarInput } from "../api.ts";
import { Pacer } from "../pacing.ts";
import { wholeNumbers } from "../whole-numbers.ts";
import type { Encoded } from "./encoder.ts";

interface Limits {
  /** The tokens of one run. It bounds the activations, and the time for which a CPU holds up its thread. */
  tokens: number;
  /** The padding that costs about as much as one more run does. */
  padding: number;
}

const LIMITS: Record<BackendName, Limits> = {
  webgpu: { tokens: 8192, padding: 1024 },
  webgl: { tokens: 1024, padding: 64 },
  native: { tokens: 1024, padding: 8 },
  wasm: { tokens: 256, padding: 8 },
  js: { tokens: 64, padding: 0 },
};

/** Groups of positions in `lengths`, each with its longest first. */
export function batchesOf(lengths: number[], limits: Limits, mostTexts = Infinity): number[][] {
  const batches: number[][] = [];
  let [batch, padding]: [number[], number] = [[], 0];
  for (const at of [...lengths.keys()].sort((a, b) => lengths[b] - lengths[a])) {
    const longest = lengths[batch[0]];
    padding += longest - lengths[at];
    // With no batch yet, the comparisons are of NaN.
    if (!(padding <= limits.padding && (batch.length + 1) * longest <= limits.tokens && batch.length < mostTexts)) {
      [batch, padding] = [[], 0];
      batches.push(batch);
    }
    batch.push(at);
  }
  return batches;
}

const fixed = (extent: number | string) => (typeof extent === "number" ? extent : undefined);
const shapeOfIds = ({ inputs }: Model) =>
  (inputs.find(({ name }) => name === "input_ids") ?? inputs[0]).shape.map(fixed);

/** The number of tokens that every text is padded to, if the model was compiled for just one. */
export const fixedLength = (model: Model): number | undefined => shapeOfIds(model)[1];

function inputsFor(model: Model, texts: Encoded[], padToken: number): Record<string, ScalarInput> {
  const [count = texts.length, length = texts[0].ids.length] = shapeOfIds(model);
  const entries = model.inputs.map(({ name, dtype }) => {
    const values = new Int32Array(count * length).fill(name === "input_ids" ? padToken : 0);
    for (let row = 0; row < count; row++) {
      const { ids, types = [] } = texts[row] ?? texts[0];
      const own =
        name === "input_ids"
          ? ids
          : name === "token_type_ids"
            ? types
            : ids.map((_, at) => (name === "position_ids" ? at : 1));
      values.set(own, row * length);
    }
    return [name, { data: wholeNumbers(dtype, values), shape: [count, length] }];
  });
  return Object.fromEntries(entries);
}

/** Each text's row of the model's one output. */
export async function runTexts(model: Model, texts: Encoded[], padToken: number, signal?: AbortSignal) {
  const lengths = texts.map(({ ids }) => fixedLength(model) ?? ids.length);
  if (texts.some(({ ids }) => !ids.length)) throw new RangeError("a text is empty, and this model needs a token");
  const limits = { ...LIMITS[model.backend] };
  // Without a mask, padding would change the answers.
  if (!model.inputs.some(({ name }) => name === "attention_mask")) limits.padding = 0;
  const [fixedCount] = shapeOfIds(model);
  const pacer = new Pacer();
  const rows: Float32Array[] = [];
  for (const batch of batchesOf(lengths, limits, fixedCount)) {
    await pacer.pause(signal);
    const [{ data, shape }] = Object.values(
      await model.run(
        inputsFor(
          model,
          batch.map((at) => texts[at]),
          padToken,
        ),
      ),
    );
    batch.forEach((at, row) => {
      rows[at] = (data as Float32Array).slice(row * shape[1], (row + 1) * shape[1]);
    });
  }
  signal?.throwIfAborted();
  return rows;
}
