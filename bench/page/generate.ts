/** Greedy decoding, for a decoder with the input and output names of Hugging Face's exports. */

import type { Tensor } from "../../runtime/src/api.ts";
import type { Engine } from "./engines.ts";
import type { Tensors } from "./tensors.ts";

export function row(values: number[]): Tensor {
  return { data: BigInt64Array.from(values, BigInt), shape: [1, values.length], dtype: "int64" };
}

function likeliestLast({ data, shape }: Tensor): number {
  const start = data.length - shape[2];
  let best = start;
  for (let i = start; i < data.length; i++) if (data[i] > data[best]) best = i;
  return best - start;
}

/** The inputs of the step that reads `token`. Those that do not change, such as an encoder's output, stay. */
function following(inputs: Tensors, present: Tensors, token: number, position: number): Tensors {
  const step: Tensors = {
    input_ids: row([token]),
    attention_mask: row(new Array(position + 1).fill(1)),
    position_ids: row([position]),
    cache_position: { ...row([position]), shape: [1] },
    use_cache_branch: { data: Uint8Array.of(1), shape: [1], dtype: "bool" },
  };
  for (const [name, cache] of Object.entries(present)) {
    // After the prompt, a merged decoder gives only placeholders for the encoder's cache.
    const isPlaceholder = name.includes(".encoder.") && inputs.use_cache_branch.data[0];
    if (!isPlaceholder) step[name.replace("present", "past_key_values")] = cache;
  }
  return Object.fromEntries(Object.entries(inputs).map(([name, tensor]) => [name, step[name] ?? tensor]));
}

/** `first` holds the prompt and an empty cache. */
export async function generate(engine: Engine, first: Tensors, count: number, onToken?: () => void): Promise<number[]> {
  const tokens: number[] = [];
  let inputs = engine.restart?.(first) ?? first;
  while (tokens.length < count) {
    const { logits, ...present } = await engine.run(inputs);
    const token = likeliestLast(logits);
    inputs = following(inputs, present, token, first.input_ids.shape[1] + tokens.length);
    tokens.push(token);
    onToken?.();
  }
  return tokens;
}
