// A MatMulNBits of 4-bit codes, and what it must give, computed the slow way.

import { tabulate, tensor } from "../support/tensors.mjs";
import { mapped, product, shaped } from "./reference.mjs";

const RUN = 32;
const roundToEven = (x) => (Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x));

/** Each run of a row as 8-bit integers times a scale. One that is not all finite has no scale. */
export function rounded({ shape, data }) {
  const depth = shape[1];
  return mapped({ shape, data }, (x, at) => {
    const start = at - ((at % depth) % RUN);
    const largest = Math.max(...data.slice(start, Math.min(start + RUN, at - (at % depth) + depth)).map(Math.abs));
    if (!Number.isFinite(largest)) return NaN;
    const inverse = Math.fround(127 / largest);
    return Number.isFinite(inverse) ? (roundToEven(Math.fround(x * inverse)) * largest) / 127 : 0;
  });
}

/** Noise whose size changes from run to run. Its first run is all one extreme, for the largest sums. */
export const activations = (rows, depth) =>
  mapped(shaped([rows, depth], rows), (x, at) => (at < RUN ? -2 : Math.fround(x * 1.37 ** (Math.floor(at / RUN) % 5))));

export function blockWeights({ depth, columns, block, hasZeroPoints }) {
  const blocks = Math.ceil(depth / block);
  const code = (column, k) => (column < 2 ? 15 * column : (k * k * 7 + column * 5 + (k >> 3)) % 16);
  const scale = (column, at) => Math.fround((((column * 3 + at * 5) % 11) - 4) / 97);
  const zero = (column, at) => (hasZeroPoints ? (column + 7 * at) % 16 : 8);
  const bytes = (width, nibble) =>
    tabulate(columns * width, (at) => {
      const [column, pair] = [Math.floor(at / width), 2 * (at % width)];
      return nibble(column, pair) + 16 * nibble(column, pair + 1);
    });
  const constants = {
    codes: tensor("uint8", [columns, blocks, block / 2], bytes((blocks * block) / 2, code)),
    scales: tensor(
      "float32",
      [columns, blocks],
      tabulate(columns * blocks, (at) => scale(Math.floor(at / blocks), at % blocks)),
    ),
    ...(hasZeroPoints && {
      zeros: tensor("uint8", [columns, Math.ceil(blocks / 2)], bytes(Math.ceil(blocks / 2), zero)),
    }),
  };
  const weight = (k, column) =>
    (code(column, k) - zero(column, Math.floor(k / block))) * scale(column, Math.floor(k / block));
  const data = tabulate(depth * columns, (at) => weight(Math.floor(at / columns), at % columns));
  return { constants, weights: { shape: [depth, columns], data } };
}

/** Declares the constants as a graph's inputs. */
export const declared = (constants) =>
  Object.entries(constants)
    .map(([name, { dtype, shape }]) => `${dtype === "float32" ? "float" : dtype}[${shape}] ${name}`)
    .join(", ");

/** A graph for `testGraph`. It adds a bias, clamps and negates, so that each of a kernel's last steps shows. */
export function blockProduct({ rowCounts = [], inputs = [], level = 4, rounds = level === 4, ...sizes }) {
  const { depth, columns, block } = sizes;
  const { constants, weights } = blockWeights(sizes);
  const bias = tabulate(columns, (column) => column / 64);
  const run = (x) => {
    const sums = product(rounds ? rounded(x) : x, weights);
    return { inputs: { x }, outputs: { y: mapped(sums, (sum, at) => -Math.max(sum + bias[at % columns], -2)) } };
  };
  return {
    model: `g (float[m,${depth}] x, ${declared(constants)}) => (float[m,${columns}] y)
        <float[${columns}] bias = {${bias}}, float low = {-2}> {
      sums = com.microsoft.MatMulNBits<K = ${depth}, N = ${columns}, block_size = ${block}, accuracy_level = ${level}>(
        x, ${Object.keys(constants)})
      shifted = Add(sums, bias)
      clamped = Clip(shifted, low)
      y = Neg(clamped)
    }`,
    constants,
    runs: [...rowCounts.map((rows) => activations(rows, depth)), ...inputs].map(run),
  };
}
