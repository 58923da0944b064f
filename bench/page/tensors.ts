/** Reads recorded tensors and compares results with them. */

import { compare, largestMagnitude } from "../../runtime/commands/tensors/comparison.ts";
import type { Tensor } from "../../runtime/src/api.ts";
import type { StoredTensor } from "../protocol.ts";
import { askHost } from "./host.ts";

export type Tensors = Record<string, Tensor>;

const ARRAYS = { float32: Float32Array, int32: Int32Array, int64: BigInt64Array, bool: Uint8Array, uint8: Uint8Array };

type ReadFile = (file: string) => Promise<ArrayBuffer>;

async function readTensor({ dtype, shape, file, offset }: StoredTensor, read: ReadFile): Promise<Tensor> {
  if (!(dtype in ARRAYS)) throw new Error(`${file} holds ${dtype}, which the benchmark does not read`);
  const ArrayType = ARRAYS[dtype as keyof typeof ARRAYS];
  const bytes = shape.reduce((product, extent) => product * extent, ArrayType.BYTES_PER_ELEMENT);
  const message = await read(file);
  return { data: new ArrayType(message.slice(offset, offset + bytes)), shape, dtype };
}

export async function readTensors(stored: StoredTensor[], read: ReadFile): Promise<Tensors> {
  return Object.fromEntries(
    await Promise.all(stored.map(async (entry) => [entry.name, await readTensor(entry, read)])),
  );
}

export const fetchTensors = (stored: StoredTensor[]): Promise<Tensors> =>
  readTensors(stored, async (file) => (await askHost(`/model/${file}`)).arrayBuffer());

function relativeError(name: string, actual: Tensor | undefined, expected: Tensor): number {
  if (!actual) throw new Error(`there is no output "${name}"`);
  if (!expected.data.every((value) => Number.isFinite(Number(value))))
    throw new Error(`the recorded "${name}" is not finite`);
  // Engines may differ in the type that they give for the same values.
  const { largestError, mismatch } = compare({ ...actual, dtype: expected.dtype }, expected);
  if (!Number.isFinite(largestError)) throw new Error(`"${name}": ${mismatch}`);
  return largestError / (largestMagnitude(expected) || 1);
}

/** The worst error of any output, as a share of that output's largest magnitude. */
export function worstError(actual: Tensors, expected: Tensors): number {
  return Math.max(...Object.entries(expected).map(([name, tensor]) => relativeError(name, actual[name], tensor)));
}

function cosineOf(a: Tensor, b: Tensor): number {
  const dot = (x: Tensor, y: Tensor) =>
    Float64Array.from(x.data.keys(), (at) => Number(x.data[at]) * Number(y.data[at])).reduce(
      (sum, term) => sum + term,
      0,
    );
  return dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
}

export const leastCosine = (actual: Tensors, expected: Tensors): number =>
  Math.min(...Object.entries(expected).map(([name, tensor]) => cosineOf(actual[name], tensor)));
