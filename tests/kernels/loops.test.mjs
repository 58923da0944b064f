// The shape of the loops that the CPU's printer makes.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { testGraph } from "../support/graphs.mjs";
import { newFolder } from "../support/program.mjs";
import { tabulate, tensor } from "../support/tensors.mjs";
import { product, shaped, sum } from "./reference.mjs";
import { launchesOf } from "./report.mjs";

const sources = newFolder();
const peakOf = (column) => (column * 131) % 777;

testGraph(
  "ArgMax down the columns finds each peak once, and not again for every row",
  "g (float[777,21] x) => (int64[21] y) { y = ArgMax<axis = 0, keepdims = 0>(x) }",
  {
    backends: ["wasm"],
    options: ["--emit-source", sources],
    inputs: { x: tabulate(777 * 21, (at) => -Math.abs(Math.floor(at / 21) - peakOf(at % 21))) },
    outputs: { y: tabulate(21, peakOf) },
    inspect() {
      const folder = join(sources, "wasm");
      const code = readdirSync(folder).map((file) => readFileSync(join(folder, file), "utf8"));
      assert.match(code.join(), /for .*< 777;/);
      assert.doesNotMatch(code.join(), /^( +)for .*< 777;.*\n(\1 .*\n)*?\1 +for .*< 777;/m);
    },
  },
);

{
  const [channels, pixels] = [5, 23];
  const x = tabulate(channels * pixels, (at) => (at * 37) % 11);
  const across = (pixel) => tabulate(channels, (channel) => x[channel * pixels + pixel]);
  testGraph(
    "ArgMax over planes, in whole vectors and the rest, and extremes of a transposed view",
    `g (float[${channels},${pixels}] x) => (int64[${pixels}] y, float least, float total) {
      y = ArgMax<axis = 0, keepdims = 0>(x)
      turned = Transpose(x)
      least = ReduceMin<keepdims = 0>(turned)
      total = ReduceSum<keepdims = 0>(turned)
    }`,
    {
      inputs: { x },
      outputs: {
        y: tabulate(pixels, (pixel) => across(pixel).indexOf(Math.max(...across(pixel)))),
        least: [Math.min(...x)],
        total: [x.reduce((a, b) => a + b)],
      },
    },
  );
}

{
  const [heads, rows, keys] = [4, 90, 101];
  const [x, w] = [shaped([heads, rows * keys], 1), shaped([heads, heads], 2)];
  const turned = { shape: w.shape, data: tabulate(16, (at) => w.data[(at % 4) * 4 + (at >> 2)]) };
  const powers = Array.from(product(turned, x).data, Math.exp);
  const totals = tabulate(heads * rows, (row) => sum(powers.slice(row * keys, (row + 1) * keys)));
  testGraph(
    "heads that a tiny matrix mixes before a softmax stay in their planes, with no product",
    `g (float[${heads},${rows},${keys}] x, float[4,4] w) => (float[${heads},${rows},${keys}] y) {
      last = Transpose<perm = [1, 2, 0]>(x)
      mixed = MatMul(last, w)
      first = Transpose<perm = [2, 0, 1]>(mixed)
      y = Softmax(first)
    }`,
    {
      constants: { w: tensor("float32", w.shape, w.data) },
      inputs: { x: x.data },
      outputs: { y: powers.map((power, at) => power / totals[Math.floor(at / keys)]) },
      inspect(bundle) {
        for (const { steps } of launchesOf(bundle)) assert.ok(steps.every(({ kind }) => kind === "Map"));
      },
    },
  );
}

{
  const [x, w] = [shaped([9, 12], 1), shaped([12, 12], 2)];
  testGraph(
    "a branch beside a product is computed in its epilogue",
    "g (float[9,12] x, float[12,12] w) => (float[9,12] y) { side = Abs(x) sums = MatMul(x, w) bent = Tanh(sums) y = Add(bent, side) }",
    {
      constants: { w: tensor("float32", w.shape, w.data) },
      inputs: { x },
      outputs: { y: product(x, w).data.map((total, at) => Math.tanh(total) + Math.abs(x.data[at])) },
      inspect(bundle) {
        for (const { steps } of launchesOf(bundle)) assert.equal(steps.length, 1);
      },
    },
  );
}
