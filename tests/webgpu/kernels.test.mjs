// What is particular to compute shaders: tiles at ragged sizes, threads that share a reduction, and blocks of keys.

import assert from "node:assert/strict";
import { BACKENDS, isGpu } from "../support/backends.mjs";
import { testGraph } from "../support/graphs.mjs";
import { noise, tabulate, tensor } from "../support/tensors.mjs";
import { descriptorOf } from "./descriptor.mjs";

const backends = ["webgpu"];
const sum = (values) => values.reduce((total, value) => total + value, 0);
const sumOver = (count, term) => sum(tabulate(count, term));
const staysOnGpu = (bundle) => assert.deepEqual(bundle.backends[0].cpuFallbacks, []);

function productRun([rows, depth, columns], b = noise(depth * columns, 2)) {
  const a = noise(rows * depth);
  const element = (at) =>
    sumOver(depth, (k) => a[Math.floor(at / columns) * depth + k] * b[k * columns + (at % columns)]);
  return {
    inputs: { a: { shape: [rows, depth], data: a }, b: { shape: [depth, columns], data: b } },
    outputs: { y: { shape: [rows, columns], data: tabulate(rows * columns, element) } },
  };
}

testGraph(
  "products of any size, whose depth and columns leave every remainder of four",
  "g (float[m,k] a, float[k,n] b) => (float[m,n] y) { y = MatMul(a, b) }",
  {
    backends,
    runs: [
      [1, 70, 9],
      [3, 0, 5],
      [33, 67, 34],
      [130, 5, 131],
      [2100, 5, 770],
    ].map((sizes) => productRun(sizes)),
  },
);

for (const [weights, atol] of [
  ["f16", 0.03],
  ["int8", 0.4],
]) {
  const [depth, columns] = [1100, 68];
  const b = noise(depth * columns, 2);
  const { inputs, outputs } = productRun([2, depth, columns], b);
  testGraph(
    `a deep product with few outputs reads ${weights} weights`,
    `g (float[2,${depth}] a, float[${depth},${columns}] b) => (float[2,${columns}] y) { y = MatMul(a, b) }`,
    {
      backends,
      options: ["--weights", weights],
      constants: { b: tensor("float32", [depth, columns], b) },
      inputs: { a: inputs.a },
      outputs,
      atol,
    },
  );
}

// Static sizes take different tiles of codegen/webgpu/gemm_tiles.cpp. The last is split over its depth.
for (const sizes of [
  [7, 9, 10],
  [6, 75, 10],
  [2563, 11, 250],
  [170, 21, 2050],
  [9, 901, 21],
  [29, 4099, 62],
]) {
  const [rows, depth, columns] = sizes;
  testGraph(
    `a product of ${sizes.join(" x ")} is right to the edges of its tiles`,
    `g (float[${rows},${depth}] a, float[${depth},${columns}] b) => (float[${rows},${columns}] y) { y = MatMul(a, b) }`,
    { backends, ...productRun(sizes), atol: 1e-3 },
  );
}

/** One filter a channel, with zeros around the image. */
function depthwise(x, w, { side, size, stride }) {
  const count = Math.ceil(side / stride);
  return tabulate((w.length / size ** 2) * count ** 2, (at) => {
    const channel = Math.floor(at / count ** 2);
    return sumOver(size ** 2, (tap) => {
      const row = (Math.floor(at / count) % count) * stride + Math.floor(tap / size) - (size >> 1);
      const column = (at % count) * stride + (tap % size) - (size >> 1);
      if (Math.min(row, column) < 0 || Math.max(row, column) >= side) return 0;
      return x[(channel * side + row) * side + column] * w[channel * size ** 2 + tap];
    });
  });
}

for (const [name, size, stride, separables] of [
  ["a 3 x 3 depthwise convolution is computed inside the pointwise one after it", 3, 2, 1],
  ["threads share the rows of a 7 x 7 depthwise window", 7, 1, 0],
]) {
  const [channels, filters, side] = [136, 20, 11];
  const count = Math.ceil(side / stride);
  const [x, d, p] = [noise(channels * side ** 2), noise(channels * size ** 2, 2), noise(filters * channels, 3)];
  const hidden = depthwise(x, d, { side, size, stride }).map((value) => Math.max(value, 0));
  const pointwise = (at) =>
    sumOver(
      channels,
      (c) => p[Math.floor(at / count ** 2) * channels + c] * hidden[c * count ** 2 + (at % count ** 2)],
    );
  testGraph(
    name,
    `g (float[1,${channels},${side},${side}] x, float[${channels},1,${size},${size}] d, float[${filters},${channels},1,1] p)
        => (float[1,${filters},${count},${count}] y) {
      a = Conv<group = ${channels}, strides = [${stride}, ${stride}], pads = [${Array(4).fill(size >> 1)}]>(x, d)
      hidden = Relu(a)
      y = Conv(hidden, p)
    }`,
    {
      backends,
      constants: {
        d: tensor("float32", [channels, 1, size, size], d),
        p: tensor("float32", [filters, channels, 1, 1], p),
      },
      inspect: (bundle) =>
        assert.equal(descriptorOf(bundle).kernels.filter(({ kind }) => kind === "separable").length, separables),
      inputs: { x },
      outputs: { y: tabulate(filters * count ** 2, pointwise) },
      atol: 1e-3,
    },
  );
}

testGraph(
  "layers that differ only in a residual and in clipping share a shader",
  `g (float[2,4] x, float[4,4] w) => (float[2,4] y) {
    a = MatMul(x, w)
    positive = Relu(a)
    b = MatMul(positive, w)
    sum = Add(b, x)
    c = MatMul(sum, w)
    low = Constant<value = float {-5}>()
    high = Constant<value = float {20}>()
    y = Clip(c, low, high)
  }`,
  {
    backends,
    constants: { w: tensor("float32", [4, 4], [2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 2, 0, 0, 0, 0, -1]) },
    inspect: (bundle) => assert.equal(descriptorOf(bundle).kernels.length, 1),
    inputs: { x: [1, -2, 3, 4, -3, 0.5, 0, -1] },
    outputs: { y: [10, -4, 20, -4, -5, 5, 0, 2] },
  },
);

testGraph(
  "a long reduction with few results is shared among workgroups",
  `g (float[57,57,8] x) => (float[8] y) {
    axes = Constant<value = int64[2] {0, 1}>()
    y = ReduceSum<keepdims = 0>(x, axes)
  }`,
  {
    backends,
    inspect: (bundle) => assert.equal(bundle.backends[0].stepCount, 2),
    inputs: { x: tabulate(57 * 57 * 8, (at) => at % 11) },
    outputs: { y: tabulate(8, (column) => sumOver(57 * 57, (at) => (at * 8 + column) % 11)) },
  },
);

function attentionRun(queries, keys, depth) {
  const [q, k, v] = [queries, keys, keys].map((rows, seed) => noise(2 * rows * depth, seed + 1));
  // The first block of keys is masked out whole where there is a second.
  const mask = tabulate(keys, (key) => (key < 64 && keys > 64 ? Number.NEGATIVE_INFINITY : key / keys));
  const rowOf = (row) => {
    const first = Math.floor(row / queries) * keys;
    const weights = mask.map((shift, key) =>
      Math.exp(shift + sumOver(depth, (at) => q[row * depth + at] * k[(first + key) * depth + at])),
    );
    return tabulate(depth, (at) => sumOver(keys, (key) => weights[key] * v[(first + key) * depth + at]) / sum(weights));
  };
  const shaped = (rows, data) => ({ shape: [2, rows, depth], data });
  return {
    inputs: { q: shaped(queries, q), k: shaped(keys, k), v: shaped(keys, v), mask },
    outputs: { y: shaped(queries, tabulate(2 * queries, rowOf).flat()) },
  };
}

for (const depth of [6, 72]) {
  testGraph(
    `attention ${depth} deep is one dispatch, over any number of blocks of keys`,
    `g (float[2,m,${depth}] q, float[2,n,${depth}] k, float[2,n,${depth}] v, float[n] mask) => (float[2,m,${depth}] y) {
      turned = Transpose<perm = [0, 2, 1]>(k)
      scores = MatMul(q, turned)
      masked = Add(scores, mask)
      weights = Softmax(masked)
      y = MatMul(weights, v)
    }`,
    {
      backends,
      inspect: (bundle) => assert.equal(bundle.backends[0].stepCount, 1),
      runs: [attentionRun(1, 1, depth), attentionRun(19, 64, depth), attentionRun(9, 197, depth)],
    },
  );
}

function reductionRun(rows, columns) {
  const x = noise(rows * columns);
  const row = (at) => x.slice(at * columns, (at + 1) * columns);
  const totals = tabulate(rows, (at) => sum(row(at).map(Math.exp)));
  const shape = [rows, columns];
  return {
    inputs: { x: { shape, data: x } },
    outputs: {
      soft: { shape, data: x.map((value, at) => Math.exp(value) / totals[Math.floor(at / columns)]) },
      down: tabulate(columns, (column) => sumOver(rows, (at) => x[at * columns + column])),
      best: tabulate(rows, (at) => row(at).indexOf(Math.max(...row(at)))),
    },
  };
}

for (const [extents, runs] of [
  ["m,n", [reductionRun(1, 1), reductionRun(301, 3), reductionRun(5, 1031)]],
  ["67,260", [reductionRun(67, 260)]],
]) {
  const [rows, columns] = extents.split(",");
  testGraph(
    `threads reduce together along and across the rows of [${extents}]`,
    `g (float[${extents}] x) => (float[${extents}] soft, float[${columns}] down, int64[${rows}] best) {
      first = Constant<value = int64[1] {0}>()
      soft = Softmax(x)
      down = ReduceSum<keepdims = 0>(x, first)
      best = ArgMax<axis = 1, keepdims = 0>(x)
    }`,
    { backends, runs, inspect: staysOnGpu },
  );
}

const GPUS = BACKENDS.filter(isGpu);

testGraph(
  "int64 arithmetic that outgrows 32 bits is exact, on the CPU, with the reason",
  `g (int64[2] x) => (int64[2] square, int64[2] twice, int64 total) {
    square = Mul(x, x)
    twice = Add(x, x)
    total = ReduceSum<keepdims = 0>(x)
  }`,
  {
    backends: GPUS,
    inspect: (bundle) => assert.match(JSON.stringify(bundle.backends[0].cpuFallbacks), /may need 64 bits/),
    inputs: { x: [2e9, 1e9] },
    outputs: { square: [4e18, 1e18], twice: [4e9, 2e9], total: [3e9] },
  },
);

testGraph(
  "an int64 input that a word cannot hold is refused",
  "g (int64[2] x) => (bool[2] y) { y = Cast<to = 9>(x) }",
  {
    backends: GPUS,
    runs: [
      { inputs: { x: [0, 2 ** 32] }, error: /4294967296 does not fit/ },
      { inputs: { x: [0, -(2 ** 31)] }, outputs: { y: [0, 1] } },
    ],
  },
);

const dividends = [7.5, -7.5, 1e9, 16777215, 0.3, 6];
const divisors = [2, 2, 7, -0.1, 5, 3].map(Math.fround);
testGraph(
  "float remainders, roots and quotients are exact where the answer is",
  `g (float[6] a, float[6] b, float[6] n) => (float[6] rest, float[6] root, float[6] ratio) {
    rest = Mod<fmod = 1>(a, b)
    square = Mul(n, n)
    root = Sqrt(square)
    ratio = Div(square, n)
  }`,
  {
    backends: GPUS,
    inspect: staysOnGpu,
    inputs: { a: dividends, b: divisors, n: [3, 7, 41, 47, 55, 4093] },
    outputs: {
      rest: dividends.map((a, at) => Math.fround(a) % divisors[at]),
      root: [3, 7, 41, 47, 55, 4093],
      ratio: [3, 7, 41, 47, 55, 4093],
    },
    rtol: 0,
    atol: 0,
  },
);

const numerators = noise(64, 4);
const denominators = noise(64, 5);
testGraph("division rounds as IEEE 754 does", "g (float[64] a, float[64] b) => (float[64] y) { y = Div(a, b) }", {
  backends: GPUS,
  inputs: { a: numerators, b: denominators },
  outputs: { y: numerators.map((a, at) => a / denominators[at]) },
  rtol: 0,
  atol: 0,
});
