// Products of 8-bit codes: exact at the ends of their range, with either of wasm's dot products.

import { BACKENDS } from "../support/backends.mjs";
import { testGraph } from "../support/graphs.mjs";
import { tabulate, tensor } from "../support/tensors.mjs";
import { convolution, mapped, product, sizeOf } from "./reference.mjs";
import { usesTemplate } from "./report.mjs";

/** Runs of both extremes, which would saturate a 16-bit partial sum, among other codes. */
function codes(dtype, shape, seed) {
  const lowest = dtype === "int8" ? -128 : 0;
  const code = (at) => [0, 255, (at * at * 31 + seed) % 256][Math.floor(at / shape.at(-1) / 6 + seed / 3) % 3];
  return { shape, data: tabulate(sizeOf(shape), (at) => lowest + (at % 7 === 3 ? (at * seed) % 256 : code(at))) };
}

const stored = (dtype, { shape, data }) => tensor(dtype, shape, data);
const [DEPTH, COLUMNS] = [203, 32 + 32 + 16 + 8 + 3];

for (const [left, right, settings] of [
  ["uint8", "int8", { backends: [...BACKENDS, "native"] }],
  ["int8", "uint8", { backends: ["wasm", "native"], threads: 2 }],
  ["uint8", "uint8", { backends: ["wasm"], relaxedSimd: false }],
]) {
  const w = codes(right, [DEPTH, COLUMNS], 5);
  const zeros = codes(right, [COLUMNS], 7);
  const centred = mapped(w, (code, at) => code - zeros.data[at % COLUMNS]);
  const run = ([rows, shift]) => {
    const x = codes(left, [rows, DEPTH], rows);
    const zero = (left === "int8" ? -128 : 0) + shift;
    const input = mapped(x, (code) => code - zero);
    return { inputs: { x, zero: [zero] }, outputs: { y: product(input, centred) } };
  };
  const rowsAndZeros = tabulate(5, (i) => [[1, 1, 3, 22, 261][i], [0, 255, 128, 7, 200][i]]);
  testGraph(
    `${left} times ${right}, with ${JSON.stringify(settings)}`,
    `g (${left}[m,${DEPTH}] x, ${left} zero, ${right}[${DEPTH},${COLUMNS}] w, ${right}[${COLUMNS}] zeros)
       => (float[m,${COLUMNS}] y) {
      sums = MatMulInteger(x, w, zero, zeros)
      y = Cast<to = 1>(sums)
    }`,
    {
      ...settings,
      constants: { w: stored(right, w), zeros: stored(right, zeros) },
      runs: rowsAndZeros.map(run),
      inspect: usesTemplate("integer_gemm"),
      atol: 0,
      rtol: 0,
    },
  );
}

const filter = codes("int8", [140, 5, 3, 3], 2);
const scales = tabulate(140, (channel) => ((channel % 20) + 1) / 4096);
const image = codes("uint8", [2, 10, 9, 7], 4);
const real = mapped(image, (code) => (code - 100) / 64);
const realFilter = mapped(filter, (code, at) => code * scales[Math.floor(at / 45)]);

testGraph(
  "a grouped convolution of dequantised codes, whose input is also read as it is",
  `g (uint8[2,10,9,7] x, int8[140,5,3,3] w) => (float[2,140,5,4] y, float[2,10,9,7] real)
     <float scale = {0.015625}, uint8 zero = {100}, float[140] scales = {${scales}}> {
    real = DequantizeLinear(x, scale, zero)
    filter = DequantizeLinear<axis = 0>(w, scales)
    sums = Conv<group = 2, strides = [2, 2], pads = [1, 1, 1, 1]>(real, filter)
    y = Abs(sums)
  }`,
  {
    backends: [...BACKENDS, "native"],
    constants: { w: stored("int8", filter) },
    inputs: { x: image },
    outputs: { y: mapped(convolution(real, realFilter, { stride: 2, pad: 1 }), Math.abs), real },
    inspect: usesTemplate("integer_gemm"),
  },
);

testGraph(
  "a small sum of large terms is exact",
  "g (uint8[1,1023] x, uint8[1023,8] w) => (float[1,8] y) { sums = MatMulInteger(x, w) y = Cast<to = 1>(sums) }",
  {
    backends: ["wasm", "native"],
    constants: { w: tensor("uint8", [1023, 8], new Array(1023 * 8).fill(1)) },
    inputs: { x: new Array(1023).fill(255) },
    outputs: { y: new Array(8).fill(1023 * 255) },
    inspect: usesTemplate("integer_gemm"),
    atol: 0,
    rtol: 0,
  },
);

const [pixels, taps] = [codes("uint8", [1, 16, 32, 32], 4), codes("int8", [16, 16, 3, 3], 2)];

testGraph(
  "an integer convolution that Winograd's method would suit stays exact",
  "g (uint8[1,16,32,32] x, int8[16,16,3,3] w) => (int32[1,16,32,32] y) { y = ConvInteger<pads = [1, 1, 1, 1]>(x, w) }",
  {
    backends: ["wasm", "native"],
    constants: { w: stored("int8", taps) },
    inputs: { x: pixels },
    outputs: { y: convolution(pixels, taps, { pad: 1 }) },
  },
);
