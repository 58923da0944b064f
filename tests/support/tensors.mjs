// A tensor here is `{ dtype, shape, data }`, as in a bundle's API.

import { arrayOf } from "../../runtime/commands/task/bundle.ts";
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

export const bytesOf = ({ data }) => new Uint8Array(data.buffer, data.byteOffset, data.byteLength);

export function fromBytes(dtype, shape, bytes) {
  return { dtype, shape, data: new (arrayOf(dtype))(new Uint8Array(bytes).buffer) };
}

/** Says how `actual` differs, or gives undefined. Integers, NaNs and infinities must be equal at any tolerance. */
export function mismatch(actual, expected, { rtol = 1e-4, atol = 1e-4 } = {}) {
  const [type, wanted] = [actual, expected].map(({ dtype, shape, data }) => `${dtype} [${shape}] of ${data.length}`);
  if (type !== wanted) return `got ${type}, expected ${wanted}`;
  const isFloat = expected.dtype.startsWith("float");
  for (let i = 0; i < expected.data.length; i++) {
    const [a, b] = [actual.data[i], expected.data[i]];
    if (a === b || Object.is(a, b)) continue;
    if (isFloat && Number.isFinite(b) && Math.abs(a - b) <= atol + rtol * Math.abs(b)) continue;
    return `element ${i} is ${a}, expected ${b}`;
  }
  return undefined;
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
