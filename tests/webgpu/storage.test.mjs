// How shaders hold tensors: as float16 on request, and in several bindings where a weight is too large for one.

import assert from "node:assert/strict";
import { testGraph } from "../support/graphs.mjs";
import { noise, tabulate, tensor } from "../support/tensors.mjs";
import { descriptorOf } from "./descriptor.mjs";

const backends = ["webgpu"];

function product(a, b, depth) {
  const columns = b.length / depth;
  return tabulate((a.length / depth) * columns, (at) => {
    const terms = tabulate(depth, (k) => a[Math.floor(at / columns) * depth + k] * b[k * columns + (at % columns)]);
    return terms.reduce((sum, term) => sum + term);
  });
}

{
  const [x, v, w] = [noise(48 * 64), noise(64 * 32, 2), noise(32 * 64, 3)];
  const hidden = product(x, v, 64).map((value) => Math.max(value, 0));
  testGraph(
    "with --precision f16, layers pass float16 to each other, and the result is near",
    `g (float[48,64] x, float[64,32] v, float[32,64] w) => (float[48,64] y) {
      a = MatMul(x, v)
      hidden = Relu(a)
      b = MatMul(hidden, w)
      y = Add(b, x)
    }`,
    {
      backends,
      options: ["--precision", "f16"],
      constants: { v: tensor("float32", [64, 32], v), w: tensor("float32", [32, 64], w) },
      inspect(bundle) {
        const { tensors, kernels } = descriptorOf(bundle);
        assert.equal(tensors.filter(({ dtype }) => dtype === "float16").length, 1);
        assert.ok(kernels.every(({ source }) => source.includes("add_half_product")));
        // The runtime declares the type, to suit the device.
        assert.ok(kernels.every(({ kind, half, source }) => kind === "gemm" && half && !source.includes("alias")));
      },
      inputs: { x },
      outputs: { y: product(hidden, w, 32).map((value, at) => value + x[at]) },
      atol: 0.05,
    },
  );
}

{
  const identity = tabulate(16, (at) => (at % 5 ? 0 : 1));
  testGraph(
    "a float16 activation keeps 11 bits, and saturates",
    `g (float[1,4] x, float[4,4] v, float[4,4] w) => (float[1,4] y) {
      hidden = MatMul(x, v)
      y = MatMul(hidden, w)
    }`,
    {
      backends,
      options: ["--precision", "f16"],
      inputs: { x: [2048.5, 1e6, -1e6, 0.375], v: identity, w: identity },
      outputs: { y: [2048, 65504, -65504, 0.375] },
      rtol: 0,
      atol: 0,
    },
  );
}

{
  // Row 32768 starts at 128 MiB.
  const [rows, width] = [32800, 1024];
  const data = new Float32Array(rows * width);
  const ids = [0, 32767, 32768, rows - 1];
  const picked = ids.map((id) => noise(width, id + 1));
  for (const [at, id] of ids.entries()) data.set(picked[at], id * width);
  testGraph(
    "a weight past 128 MiB is read through two bindings",
    `g (float[${rows},${width}] table, int32[4] ids) => (float[4,${width}] y) { y = Gather(table, ids) }`,
    {
      backends,
      constants: { table: { dtype: "float32", shape: [rows, width], data } },
      inspect: (bundle) => assert.match(descriptorOf(bundle).kernels.at(-1).source, /input\d_1: array/),
      inputs: { ids },
      outputs: { y: picked.flat() },
    },
  );
}
