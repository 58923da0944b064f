/** On a GPU every element of an activation is one 32-bit word. */

import type { StorageType } from "./descriptor.ts";
import { ARRAY_TYPES, type TypedArray } from "./dtypes.ts";

export const WORD_BYTES = 4;

export type Words = Float32Array | Int32Array | Uint32Array;

/** May be `data` itself. Throws for a 64-bit integer that does not fit. */
export function toWords(data: TypedArray): Words {
  if (data.BYTES_PER_ELEMENT === WORD_BYTES) return data as Words;
  if (data.BYTES_PER_ELEMENT < WORD_BYTES) return new Int32Array(data as Uint8Array);
  const halves = new Int32Array(data.buffer, data.byteOffset, data.length * 2);
  const signed = data instanceof BigInt64Array;
  const words = new Int32Array(data.length);
  for (let at = 0; at < words.length; at++) {
    words[at] = halves[2 * at];
    if (halves[2 * at + 1] !== (signed ? words[at] >> 31 : 0)) {
      throw new RangeError(`the integer ${data[at]} does not fit in a GPU's 32 bits; use the wasm or js backend`);
    }
  }
  return words;
}

/** The memory of the caller's array, if words can go straight into it. */
export const wordsOf = (array: TypedArray | undefined): Uint32Array | undefined =>
  array?.BYTES_PER_ELEMENT === WORD_BYTES ? new Uint32Array(array.buffer, array.byteOffset, array.length) : undefined;

/** The elements that `words` holds, in the CPU's array type. The result may share that memory. */
export function fromWords(words: ArrayBuffer, dtype: StorageType): TypedArray {
  const type = ARRAY_TYPES[dtype];
  if (type.BYTES_PER_ELEMENT === WORD_BYTES) return new type(words);
  const narrow = new Int32Array(words);
  if (type.BYTES_PER_ELEMENT < WORD_BYTES) return new type(narrow);
  const halves = new Int32Array(narrow.length * 2);
  for (let at = 0; at < narrow.length; at++) {
    halves[2 * at] = narrow[at];
    halves[2 * at + 1] = dtype === "int64" ? narrow[at] >> 31 : 0;
  }
  return new type(halves.buffer);
}
