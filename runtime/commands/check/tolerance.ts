/** The default of --atol, which follows the size of each expected output. docs/cli.md has the rules as a table. */

import type { Tolerance } from "../tensors/comparison.ts";
import { type ElementType, isFloat, type Tensor } from "../tensors/tensor.ts";

/** What --rtol and --atol say. */
export interface ChosenTolerance {
  relative: number;
  absolute: number | undefined;
}

const SINGLE_BITS = 24;
/** The share of an output's scale by which sums of float32 may differ when they are taken in another order. */
const SINGLE_SHARE = 1e-4;
/** The reference rounds a narrow model's values after each node, and a bundle does not. */
const NARROW_ROUNDINGS = 20;
/** A mask, such as -1e4 or -3e38, says nothing about the size of the values beside it. */
const MASKS_BELOW = -1000;
/** Twice float32's spacing above 1. */
const NEAR_ONE = 2 ** -22;
/** A GPU may flush anything smaller to zero. */
const LEAST_NORMAL = 2 ** -126;

const significantBits = (dtype: ElementType) => (dtype === "float16" ? 11 : dtype === "bfloat16" ? 8 : SINGLE_BITS);

/** Sorted, without repeats. */
function distinctMagnitudes(values: Float64Array): Float64Array {
  const magnitudes = new Float64Array(values.length);
  let count = 0;
  for (const value of values) if (Number.isFinite(value) && value >= MASKS_BELOW) magnitudes[count++] = Math.abs(value);
  // In place, since an output may have many millions of values.
  let distinct = 0;
  for (const magnitude of magnitudes.subarray(0, count).sort()) {
    if (distinct === 0 || magnitude !== magnitudes[distinct - 1]) magnitudes[distinct++] = magnitude;
  }
  return magnitudes.subarray(0, distinct);
}

/**
 * As near to 1 as the median and the largest allow. The largest alone would let a detector's coordinates hide errors in
 * its scores, and the median alone would hold the quiet parts of a spectrum to more digits than they have.
 */
function scaleOf(magnitudes: Float64Array): number {
  const last = magnitudes.length - 1;
  return last < 0 ? 0 : Math.min(Math.max(1, magnitudes[last >> 1]), magnitudes[last]);
}

/** The largest power of two, up to 1, that divides every value. */
function spacingOf(magnitudes: Float64Array): number {
  let spacing = 1;
  // Dividing by a power of two is exact. A quotient that overflows has no remainder either, and gives NaN here.
  for (const magnitude of magnitudes) while (magnitude / spacing - Math.floor(magnitude / spacing) > 0) spacing /= 2;
  return spacing;
}

/** Whether each row along the last axis is a set of probabilities. */
function holdsProbabilities(values: Float64Array, shape: number[]): boolean {
  const SLACK = 1e-3;
  if (shape.length === 0) return false;
  let sum = 0;
  for (let i = 0; i < values.length; i++) {
    if (!(values[i] >= 0)) return false;
    sum += values[i];
    if ((i + 1) % shape[shape.length - 1] !== 0) continue;
    if (Math.abs(sum - 1) > SLACK) return false;
    sum = 0;
  }
  return true;
}

/** `floatBits` are the significant bits of the model's narrowest float. */
export function toleranceFor(expected: Tensor, { relative, absolute }: ChosenTolerance, floatBits: number): Tolerance {
  if (absolute !== undefined || !isFloat(expected.dtype)) return { relative, absolute: absolute ?? 0 };
  const bits = Math.min(floatBits, significantBits(expected.dtype));
  const share = bits < SINGLE_BITS ? NARROW_ROUNDINGS * 2 ** -bits : SINGLE_SHARE;

  const values = new Float64Array(expected.data as Float32Array);
  const magnitudes = distinctMagnitudes(values);
  let rounded = share * scaleOf(magnitudes);

  // A confident classifier shows a fault only in its small probabilities, whose errors are in proportion to them.
  if (bits === SINGLE_BITS && holdsProbabilities(values, expected.shape)) rounded = Math.min(rounded, NEAR_ONE);

  // Small values that are left when larger ones cancel keep the spacing of those, and their errors. ONNX Runtime's
  // sigmoid of -15 is such a value, and so is an output of zeros.
  const cancelled = Math.min(8 * spacingOf(magnitudes), SINGLE_SHARE);

  return { relative, absolute: Math.max(rounded, cancelled, LEAST_NORMAL) };
}
