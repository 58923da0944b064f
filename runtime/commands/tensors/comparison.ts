/** How far one tensor is from another, for the commands, the benchmarks and the tests. It also runs in pages. */

import { counted, describeShape, describeType, significant } from "../wording.ts";
import { isFloat, sameShape, type Tensor } from "./tensor.ts";

/** A float may be off by `absolute + relative * |expected|`. */
export interface Tolerance {
  relative: number;
  absolute: number;
}

export interface Comparison {
  /** How the tensors differ, unless they match. */
  mismatch?: string;
  /** Infinite if their shapes differ, or one has a NaN or an infinity that the other lacks. */
  largestError: number;
}

function distance(a: number, b: number): number {
  if (a === b || (Number.isNaN(a) && Number.isNaN(b))) return 0;
  return Number.isFinite(a) && Number.isFinite(b) ? Math.abs(a - b) : Number.POSITIVE_INFINITY;
}

function describePosition(shape: number[], position: number): string {
  const index = [...shape];
  for (let axis = shape.length - 1, rest = position; axis >= 0; rest = Math.floor(rest / shape[axis--])) {
    index[axis] = rest % shape[axis];
  }
  return describeShape(index);
}

export function describeElement({ dtype, data }: Tensor, position: number): string {
  return isFloat(dtype) ? significant(Number(data[position]), 8) : String(data[position]);
}

/** These hold a quantised model's codes, which may be off by the absolute tolerance. */
const isCode = ({ dtype }: Tensor) => dtype === "int8" || dtype === "uint8" || dtype === "int16";

/** Other integers, and booleans, must be equal. So must NaNs and infinities, at any tolerance. */
export function compare(
  actual: Tensor,
  expected: Tensor,
  tolerance: Tolerance = { relative: 0, absolute: 0 },
): Comparison {
  const exact = !isFloat(expected.dtype);
  const count = expected.data.length;
  if (!sameShape(actual, expected) || actual.data.length !== count || isFloat(actual.dtype) === exact) {
    const mismatch = `it is ${describeType(actual)}, expected ${describeType(expected)}`;
    return { mismatch, largestError: Number.POSITIVE_INFINITY };
  }
  let [largestError, wrong, worst, worstError] = [0, 0, 0, -1];
  for (let i = 0; i < count; i++) {
    const wanted = Number(expected.data[i]);
    const error = distance(Number(actual.data[i]), wanted);
    largestError = Math.max(largestError, error);
    const allowed = Number.isFinite(wanted) ? tolerance.absolute + tolerance.relative * Math.abs(wanted) : 0;
    if (isCode(expected) && error <= tolerance.absolute) continue;
    // Doubles cannot tell large integers apart.
    if (exact ? error === 0 && BigInt(actual.data[i]) === BigInt(expected.data[i]) : error <= allowed) continue;
    wrong++;
    if (error > worstError) [worst, worstError] = [i, error];
  }
  if (wrong === 0) return { largestError };
  const where = `${wrong} of ${counted(count, "value")} differ, most at ${describePosition(actual.shape, worst)}`;
  const values = `got ${describeElement(actual, worst)}, expected ${describeElement(expected, worst)}`;
  const bounds = ` (--atol ${significant(tolerance.absolute, 2)}, --rtol ${significant(tolerance.relative, 2)})`;
  return { mismatch: `${where}: ${values}${exact ? "" : bounds}`, largestError };
}

/** The largest finite absolute value. */
export function largestMagnitude({ data }: Tensor): number {
  let largest = 0;
  for (let i = 0; i < data.length; i++) {
    const magnitude = Math.abs(Number(data[i]));
    if (Number.isFinite(magnitude)) largest = Math.max(largest, magnitude);
  }
  return largest;
}
