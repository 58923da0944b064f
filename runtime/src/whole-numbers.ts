import type { DType } from "./api.ts";
import { ARRAY_TYPES, type TypedArray } from "./dtypes.ts";

/** Token ids, a mask or positions, in the array that an input of this type takes. */
export function wholeNumbers(dtype: DType, values: ArrayLike<number>): TypedArray {
  return new ARRAY_TYPES[dtype === "float16" ? "float32" : dtype](
    dtype.endsWith("int64") ? Array.from(values, BigInt) : values,
  );
}
