// A tensor here is `{ dtype, shape, data }`, as in a bundle's API.

import { compare } from "../../runtime/commands/tensors/comparison.ts";
import { arrayFrom, arrayOf, bytesOf } from "../../runtime/commands/tensors/tensor.ts";
import { elementCount } from "../../runtime/src/dtypes.ts";

export function tensor(dtype, shape, values) {
  const wide = dtype.endsWith("int64");
  const data = ArrayBuffer.isView(values) && !wide ? values : Array.from(values, wide ? BigInt : Number);
  if (data.length !== elementCount(shape)) throw new Error(`${data.length} values do not fill [${shape}]`);
  return { dtype, shape, data: new (arrayOf(dtype))(data) };
}

/** The values `element(0)`, `element(1)` and so on. */
export const tabulate = (count, element) => Array.from({ length: count }, (_, i) => element(i));

/** Floats in [-1, 1), the same for the same seed. */
export function noise(count, seed = 1) {
  let state = seed * 7919;
  return tabulate(count, () => {
    state = (state * 48271) % 0x7fffffff;
    return Math.fround((2 * state) / 0x7fffffff - 1);
  });
}

export { bytesOf };

export const fromBytes = (dtype, shape, bytes) => ({ dtype, shape, data: arrayFrom(dtype, bytes) });

/**
 * Says how `actual` differs, or gives undefined. Integers, NaNs and infinities must be equal at any tolerance.
 * It compares as `webkiln check` does, so the tests of that command state their verdicts by hand instead.
 */
export function mismatch(actual, expected, { rtol = 1e-4, atol = 1e-4 } = {}) {
  const [type, wanted] = [actual, expected].map(({ dtype, shape, data }) => `${dtype} [${shape}] of ${data.length}`);
  if (type !== wanted) return `got ${type}, expected ${wanted}`;
  return compare(actual, expected, { relative: rtol, absolute: atol }).mismatch;
}

/** A .npy file around `body`, with each part of the header as given. */
export function npyFile({ descr, shape, fortran = false, version = 1 }, body) {
  const extents = shape.map((extent) => `${extent},`).join(" ");
  const header = `{'descr': '${descr}', 'fortran_order': ${fortran ? "True" : "False"}, 'shape': (${extents}), }\n`;
  const length = Buffer.alloc(version === 1 ? 2 : 4);
  length.writeUInt16LE(header.length);
  return Buffer.concat([Buffer.from("\x93NUMPY", "latin1"), Buffer.of(version, 0), length, Buffer.from(header), body]);
}

export function toNpy(value) {
  const descr = `<${value.dtype[0]}${value.data.BYTES_PER_ELEMENT}`;
  return npyFile({ descr, shape: value.shape }, bytesOf(value));
}
