/** Elements as files store them: little-endian, each at its type's own width. */

import { Float16Array } from "@petamoriken/float16";
import type { TypedArray } from "../../src/dtypes.ts";
import { arrayFrom, arrayOf, bytesOf, type ElementType, type Tensor } from "./tensor.ts";

export function bitWidth(dtype: ElementType): number {
  return dtype === "bool" ? 8 : Number(/\d+/.exec(dtype));
}

/** `bytes` holds exactly `count` elements. */
export function decodeElements(dtype: ElementType, bytes: Uint8Array, count: number): TypedArray {
  if (dtype === "bool") return Uint8Array.from(bytes, (byte) => Number(byte !== 0));
  if (dtype === "float16") return new Float32Array(new Float16Array(new Uint8Array(bytes).buffer));
  if (dtype === "bfloat16") {
    return new Float32Array(Uint32Array.from(new Uint16Array(new Uint8Array(bytes).buffer), (top) => top << 16).buffer);
  }
  if (bitWidth(dtype) > 4) return arrayFrom(dtype, bytes);
  const data = new (arrayOf(dtype))(count);
  for (let i = 0; i < count; i++) {
    const nibble = (bytes[i >> 1] >> (4 * (i % 2))) & 15;
    data[i] = dtype === "int4" && nibble > 7 ? nibble - 16 : nibble;
  }
  return data;
}

/** For the types that a port can have. */
export function encodeElements(tensor: Tensor): Uint8Array {
  if (tensor.dtype !== "float16") return bytesOf(tensor);
  return new Uint8Array(new Float16Array(tensor.data as Float32Array).buffer);
}
