/** The tensors that the commands read, compare and write. */

import type { DType } from "../../src/api.ts";
import { ARRAY_TYPES, type ArrayType, type TypedArray } from "../../src/dtypes.ts";

/** A file may also hold types that no port has. */
export type ElementType = DType | "bfloat16" | "int4" | "uint4";

/** As in a bundle's API, narrow floats are held as float32. */
export interface Tensor {
  dtype: ElementType;
  shape: number[];
  data: TypedArray;
}

export interface NamedTensor extends Tensor {
  name: string;
}

/** As a file's reader gives it, with zeros as its data. */
export function stringsTensor(strings: string[], shape: number[]): Tensor & { strings: string[] } {
  return { dtype: "int64", shape, data: new BigInt64Array(strings.length), strings };
}

export const MOST_AXES = 32;

const HELD_AS = { float16: "float32", bfloat16: "float32", int4: "int8", uint4: "uint8" } as const;

/** The type in which elements are held and computed. */
export const computeType = (dtype: ElementType): DType =>
  dtype in HELD_AS ? HELD_AS[dtype as keyof typeof HELD_AS] : (dtype as DType);

export const arrayOf = (dtype: ElementType): ArrayType => ARRAY_TYPES[computeType(dtype)];

export const isFloat = (dtype: ElementType): boolean => dtype.includes("float");

export const sameShape = (a: Tensor, b: Tensor): boolean => String(a.shape) === String(b.shape);

export const bytesOf = ({ data }: Pick<Tensor, "data">): Uint8Array =>
  new Uint8Array(data.buffer, data.byteOffset, data.byteLength);

/** Copies the bytes, which need not be aligned. */
export const arrayFrom = (dtype: ElementType, bytes: Uint8Array): TypedArray =>
  new (arrayOf(dtype))(new Uint8Array(bytes).buffer);
