// The shape of the loops that the CPU's printer makes.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { testGraph } from "../support/graphs.mjs";
import { newFolder } from "../support/program.mjs";
import { tabulate } from "../support/tensors.mjs";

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
