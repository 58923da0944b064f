// What is particular to fragment shaders: texels that straddle rows, reductions in passes, and copies within a texel.

import assert from "node:assert/strict";
import { testGraph } from "../support/graphs.mjs";
import { noise, tabulate, tensor } from "../support/tensors.mjs";
import { descriptorOf } from "../webgpu/descriptor.mjs";

const backends = ["webgl"];
const sum = (values) => values.reduce((total, value) => total + value, 0);
const shaped = (shape, seed) => ({
  shape,
  data: noise(
    shape.reduce((a, b) => a * b),
    seed,
  ),
});

function productRun([rows, depth, columns]) {
  const [a, b, c] = [shaped([rows, depth], 1), shaped([depth, columns], 2), shaped([columns, depth], 3)];
  const times = (right) => ({
    shape: [rows, columns],
    data: tabulate(rows * columns, (at) =>
      sum(tabulate(depth, (k) => a.data[Math.floor(at / columns) * depth + k] * right(k, at % columns))),
    ),
  });
  const outputs = { ab: times((k, n) => b.data[k * columns + n]), ac: times((k, n) => c.data[n * depth + k]) };
  return { inputs: { a, b, c }, outputs };
}

testGraph(
  "products whose depth and columns leave every remainder of four",
  `g (float[m,k] a, float[k,n] b, float[n,k] c) => (float[m,n] ab, float[m,n] ac) {
    ab = MatMul(a, b)
    ac = Gemm<transB = 1>(a, c)
  }`,
  { backends, runs: tabulate(6, (i) => productRun([1 + 7 * (i % 3), 3 * i, 9 - i])) },
);

for (const [channels, filters] of [
  [3, 8],
  [6, 5],
]) {
  const [x, w] = [noise(channels * 25, 1), noise(filters * channels * 9, 2)];
  const tap = (filter, top, left) => (at) => {
    const [channel, y, column] = [Math.floor(at / 9), top + (Math.floor(at / 3) % 3), left + (at % 3)];
    const isInside = Math.min(y, column) >= 0 && Math.max(y, column) < 5;
    return isInside ? x[channel * 25 + y * 5 + column] * w[filter * channels * 9 + at] : 0;
  };
  const element = (at) =>
    Math.max(
      0,
      sum(tabulate(channels * 9, tap(Math.floor(at / 9), (Math.floor(at / 3) % 3) * 2 - 1, (at % 3) * 2 - 1))),
    );
  testGraph(
    `a padded convolution from ${channels} channels to ${filters}, with its epilogue`,
    `g (float[1,${channels},5,5] x, float[${filters},${channels},3,3] w) => (float[1,${filters},3,3] y) {
      sums = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(x, w)
      y = Relu(sums)
    }`,
    {
      backends,
      constants: { w: tensor("float32", [filters, channels, 3, 3], w) },
      inputs: { x },
      outputs: { y: tabulate(filters * 9, element) },
    },
  );
}

testGraph(
  "a reduction of unknown length is folded in parts, some of which may be empty",
  `g (float[n] x, int32[n] i) => (float total, int32 least) {
    total = ReduceSum<keepdims = 0>(x)
    least = ReduceMin<keepdims = 0>(i)
  }`,
  {
    backends,
    inspect: (bundle) => assert.equal(bundle.backends[0].stepCount, 4),
    runs: [1, 255, 257, 100_003].map((n) => ({
      inputs: { x: tabulate(n, (at) => (at % 7) - 2), i: tabulate(n, (at) => 2 ** 30 - at) },
      outputs: { total: [sum(tabulate(n, (at) => (at % 7) - 2))], least: [2 ** 30 - n + 1] },
    })),
  },
);

const scores = noise(2 * 5003);
const totals = [0, 1].map((row) => sum(scores.slice(row * 5003, (row + 1) * 5003).map(Math.exp)));
testGraph("a long row's softmax shares its reductions", "g (float[2,5003] x) => (float[2,5003] y) { y = Softmax(x) }", {
  backends,
  inspect: (bundle) => assert.equal(bundle.backends[0].stepCount, 5),
  inputs: { x: scores },
  outputs: { y: scores.map((score, at) => Math.exp(score) / totals[Math.floor(at / 5003)]) },
  atol: 0,
});

testGraph(
  "a loop stacks results that start anywhere in a texel, from the GPU and from the CPU",
  `g (int64 count, float[n] x) => (float[n] last, float[count,n] doubles, float[count,n] thirds) {
    last, doubles, thirds = Loop(count, "", x) <
      body = pass (int64 i, bool go, float[n] now) => (bool again, float[n] next, float[n] kept, float[n] third) {
        again = Identity(go)
        next = Add(now, now)
        kept = Identity(next)
        wide = Cast<to = 11>(next)
        three = Constant<value = double {3}>()
        quotient = Div(wide, three)
        third = Cast<to = 1>(quotient)
      }
    >
  }`,
  {
    backends,
    runs: [1, 3, 6].map((n) => {
      const x = tabulate(n, (at) => at + 1);
      const data = tabulate(9, (pass) => x.map((value) => value * 2 ** (pass + 1))).flat();
      const thirds = { shape: [9, n], data: data.map((value) => value / 3) };
      return { inputs: { count: [9], x }, outputs: { doubles: { shape: [9, n], data }, thirds } };
    }),
  },
);

testGraph("an int64 that a texture cannot hold is refused", "g (int64[2] x) => (int64[2] y) { y = Max(x, x) }", {
  backends,
  runs: [
    { inputs: { x: [1, 2 ** 31] }, error: /2147483648 does not fit/ },
    { inputs: { x: [-(2 ** 31), 2 ** 31 - 1] }, outputs: { y: [-(2 ** 31), 2 ** 31 - 1] } },
  ],
});

{
  // Just past 64 MiB, in layers of 256 rows. The picked rows lie on both sides of a layer's end and of a file's end.
  const [rows, width] = [16400, 1024];
  const data = new Float32Array(rows * width);
  const ids = [0, 255, 256, 4095, 4096, 6143, 6144, 16384, rows - 1];
  const picked = ids.map((id) => noise(width, id + 1));
  for (const [at, id] of ids.entries()) data.set(picked[at], id * width);
  const scale = noise(width, 3);
  testGraph(
    "a weight past the texture that every device allows is read through layers",
    `g (float[${rows},${width}] table, float[${width}] scale, int32[n] ids) => (float[n,${width}] y, float[n] last) {
      found = Gather(table, ids)
      y = Mul(found, scale)
      column = Constant<value = int64 {${width - 1}}>()
      last = Gather<axis = 1>(found, column)
    }`,
    {
      backends,
      constants: { table: { dtype: "float32", shape: [rows, width], data }, scale: tensor("float32", [width], scale) },
      inspect: (bundle) => assert.ok(descriptorOf(bundle).kernels.some(({ source }) => /2DArray input/.test(source))),
      inputs: { ids },
      outputs: {
        y: { shape: [ids.length, width], data: picked.flatMap((row) => row.map((value, at) => value * scale[at])) },
        last: picked.map((row) => row.at(-1)),
      },
    },
  );
}
