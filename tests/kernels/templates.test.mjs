// The tuned templates at sizes that fill no tile, panel or block evenly.

import assert from "node:assert/strict";
import { BACKENDS } from "../support/backends.mjs";
import { testGraph } from "../support/graphs.mjs";
import { tabulate, tensor } from "../support/tensors.mjs";
import { convolution, mapped, product, shaped, sum } from "./reference.mjs";
import { usesTemplate } from "./report.mjs";

const weights = ({ shape, data }) => tensor("float32", shape, data);

const backends = [...BACKENDS, "native"];

for (const threads of [1, 2]) {
  // The first block of the depth can be packed, and the second cannot.
  const [w, bias] = [shaped([601, 75], 2), shaped([75], 3)];
  const run = (rows) => {
    const x = shaped([rows, 601], rows + 1);
    const y = mapped(product(x, w), (value, at) => Math.tanh(Math.max(value + bias.data[at % 75], -0.5)));
    return { inputs: { x }, outputs: { y } };
  };
  testGraph(
    `a product deeper than one block, with a bias, a bound and an epilogue, on ${threads} threads`,
    `g (float[m,601] x, float[601,75] w, float[75] bias) => (float[m,75] y) <float low = {-0.5}> {
      sums = Gemm(x, w, bias)
      bounded = Max(sums, low)
      y = Tanh(bounded)
    }`,
    {
      backends: threads > 1 ? ["wasm"] : backends,
      threads,
      constants: { w: weights(w), bias: weights(bias) },
      runs: [0, 1, 2, 3, 6, 7, 11, 13, 230].map(run),
      inspect: usesTemplate("gemm"),
    },
  );
}

const ragged = [
  [2, 9, 6],
  [1, 3, 3],
  [1, 23, 30],
];
for (const [template, filter, channels, window, sizes] of [
  ["winograd", [36, 24, 3, 3], 24, { pad: 1 }, ragged],
  ["winograd", [68, 64, 3, 3], 64, { pad: 1 }, [[1, 5, 6]]],
  ["winograd", [100, 16, 3, 3], 16, { pad: 1 }, ragged],
  ["gemm", [10, 3, 7, 7], 3, { stride: 2, pad: 3 }, ragged],
  ["gemm", [18, 5, 3, 3], 10, { dilation: 2, pad: 2 }, ragged],
  // These multiply the image's lines in place of patches: in one run for each row of the window, or in one for each tap.
  ["gemm", [26, 8, 3, 3], 16, { pad: 1 }, ragged],
  ["gemm", [10, 17, 5, 5], 17, { stride: 2, pad: 2 }, ragged],
  ["gemm", [9, 16, 3, 3], 16, { dilation: 2, pad: 1 }, [ragged[0], ragged[2]]],
  ["depthwise", [18, 1, 3, 3], 18, { pad: 1 }, ragged],
  ["depthwise", [7, 1, 5, 5], 7, { stride: 2, dilation: 2, pad: 4 }, ragged],
]) {
  const { stride = 1, dilation = 1, pad } = window;
  const w = shaped(filter, 2);
  const run = ([images, height, width]) => {
    const x = shaped([images, channels, height, width], 1);
    return { inputs: { x }, outputs: { y: mapped(convolution(x, w, window), (value) => Math.abs(value)) } };
  };
  const [n, h, width] = sizes.length > 1 ? ["n", "h", "v"] : sizes[0];
  testGraph(
    `a convolution by [${filter}] with ${JSON.stringify(window)}`,
    `g (float[${n},${channels},${h},${width}] x, float[${filter}] w) => (float[a,b,c,d] y) {
      sums = Conv<group = ${channels / filter[1]}, strides = [${stride}, ${stride}],
                  dilations = [${dilation}, ${dilation}], pads = [${pad}, ${pad}, ${pad}, ${pad}]>(x, w)
      y = Abs(sums)
    }`,
    { backends, constants: { w: weights(w) }, runs: sizes.map(run), inspect: usesTemplate(template), atol: 3e-4 },
  );
}

for (const threads of [1, 2]) {
  // Some columns have no weight left, and one has them all.
  const isKept = (at) => at % 150 === 7 || (at % 150 > 2 && (at * 2654435761) % 97 < 12);
  const [w, bias] = [mapped(shaped([203, 150], 2), (x, at) => (isKept(at) ? x : 0)), shaped([150], 3)];
  const run = (rows) => {
    const x = shaped([rows, 203], rows + 1);
    const y = mapped(product(x, w), (value, at) => Math.tanh(Math.max(value + bias.data[at % 150], 0)));
    return { inputs: { x }, outputs: { y } };
  };
  testGraph(
    `a product of pruned weights, with a bias, a bound and an epilogue, on ${threads} threads`,
    `g (float[m,203] x, float[203,150] w, float[150] bias) => (float[m,150] y) {
      sums = Gemm(x, w, bias)
      bounded = Relu(sums)
      y = Tanh(bounded)
    }`,
    {
      backends: threads > 1 ? ["wasm"] : backends,
      threads,
      constants: { w: weights(w), bias: weights(bias) },
      options: ["--typical", "m=100"],
      runs: [0, 1, 31, 32, 101].map(run),
      inspect: usesTemplate("pruned_gemm"),
    },
  );
}

function attentionRun([queries, keys]) {
  const [q, k, v, mask] = [shaped([queries, 6], 1), shaped([keys, 6], 2), shaped([keys, 10], 3), shaped([keys], 4)];
  const turned = {
    shape: [6, keys],
    data: tabulate(6 * keys, (at) => k.data[(at % keys) * 6 + Math.floor(at / keys)]),
  };
  const scores = mapped(product(q, turned), (score, at) => Math.exp(score + mask.data[at % keys]));
  const totals = tabulate(queries, (row) => sum(scores.data.slice(row * keys, (row + 1) * keys)));
  const shares = mapped(scores, (score, at) => score / totals[Math.floor(at / keys)]);
  return { inputs: { q, k, v, mask }, outputs: { y: product(shares, v) } };
}

testGraph(
  "attention, from one query to several blocks of them",
  `g (float[s,6] q, float[t,6] k, float[t,10] v, float[t] mask) => (float[s,10] y) {
    turned = Transpose(k)
    scores = MatMul(q, turned)
    masked = Add(scores, mask)
    shares = Softmax(masked)
    y = MatMul(shares, v)
  }`,
  {
    backends,
    runs: tabulate(5, (i) => attentionRun([[1, 2, 3, 21, 45][i], [1, 13, 8, 70, 5][i]])),
    inspect: usesTemplate("attention"),
  },
);

for (const [storage, bytesEach] of [
  ["f16", 2],
  ["int8", 1.05],
  ["int4", 0.6],
]) {
  // Sixteenths that reach -1/2 in every block are exact in float16 and int4; int8 needs 127ths of the extreme.
  const code = (at) => (at < 77 || Math.floor(at / 77) % 32 === 0 ? -1 : ((at * 7) % 15) / 8 - 7 / 8);
  const exact = (at) => (storage === "int8" ? Math.round(code(at) * 127) / 127 : code(at)) / 2;
  const w = { shape: [288, 77], data: tabulate(288 * 77, exact) };
  const run = (rows) => ({ inputs: { x: shaped([rows, 288], 1) }, outputs: { y: product(shaped([rows, 288], 1), w) } });
  testGraph(
    `--weights ${storage} shrinks the download, and is decoded for one row or many`,
    "g (float[m,288] x, float[288,77] w) => (float[m,77] y) { y = MatMul(x, w) }",
    {
      options: ["--weights", storage],
      constants: { w: weights(w) },
      runs: [1, 9].map(run),
      inspect: (bundle) => assert.ok(bundle.weights.bytes <= 288 * 80 * bytesEach, `${bundle.weights.bytes} bytes`),
    },
  );
}

testGraph(
  "rows of three, in whole vectors and after them",
  `g (float[n,3] x, float[3,n] turned) => (float[n,3] y) <float[3] mean = {1, 2, 4}> {
    centred = Sub(x, mean)
    other = Transpose(turned)
    y = Mul(centred, other)
  }`,
  {
    backends,
    runs: [1, 6, 2051].map((n) => {
      const [x, turned] = [shaped([n, 3], 1), shaped([3, n], 2)];
      const y = mapped(x, (value, at) => (value - 2 ** (at % 3)) * turned.data[(at % 3) * n + Math.floor(at / 3)]);
      return { inputs: { x, turned }, outputs: { y } };
    }),
  },
);

// Runs of 128 steps and strips of 32 columns each leave a rest here, and one row is all zeros.
for (const [storage, infinite] of [["f32"], ["f16"], ["f32", Infinity]]) {
  const [depth, columns] = [651, 107];
  const eighths = tabulate(depth * columns, (at) => ((at * 7) % 15) / 8 - 7 / 8);
  const w = { shape: [depth, columns], data: infinite ? eighths.with(5, infinite) : eighths };
  const run = (rows) => {
    const x = mapped(shaped([rows, depth], rows), (_, at) => (at < depth || (at * at) % 11 > 2 ? 0 : (at % 9) - 4));
    return { inputs: { x }, outputs: { y: mapped(product(x, w), Math.abs) } };
  };
  testGraph(
    `an input of mostly zeros times ${infinite ? "an infinite weight" : `${storage} weights`}`,
    `g (float[m,${depth}] x, float[${w.shape}] w) => (float[m,${columns}] y) { sums = MatMul(x, w) y = Abs(sums) }`,
    {
      backends: ["wasm", "native"],
      relaxedSimd: storage === "f32",
      options: ["--weights", storage],
      constants: { w: weights(w) },
      runs: [4, 9, 47].map(run),
      atol: 0,
      rtol: 0,
    },
  );
}
