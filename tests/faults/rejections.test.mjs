// Data that has no right answer rejects the run with the node's name, and the next run is right.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { BACKENDS, isGpu } from "../support/backends.mjs";
import { testGraph } from "../support/graphs.mjs";
import { compile, webkilnJson } from "../support/program.mjs";
import { tabulate } from "../support/tensors.mjs";

const outside = (node, index, extent) =>
  new RegExp(`node "y" \\(${node}\\): the index ${index} is outside an axis of extent ${extent}$`);
const stepCounts = (bundle) => bundle.backends.map(({ stepCount }) => stepCount);

testGraph(
  "Gather rejects an index past either end",
  "g (float[m] table, int64[n] ids) => (float[n] y) { y = Gather(table, ids) }",
  {
    runs: [
      { inputs: { table: [1, 2, 3], ids: [0, 3] }, error: outside("Gather", 3, 3) },
      { inputs: { table: [1, 2, 3], ids: [2, -3] }, outputs: { y: [3, 1] } },
      { inputs: { table: [1, 2, 3], ids: [-4] }, error: outside("Gather", -4, 3) },
      { inputs: { table: [1, 2, 3], ids: [-(2 ** 31)] }, error: /outside an axis/ },
      // Its low word is a valid index.
      { inputs: { table: [1, 2, 3], ids: [2 ** 32 + 1] }, error: /outside an axis|4294967297 does not fit/ },
      { inputs: { table: [1, 2], ids: tabulate(5000, (i) => (i === 4321 ? 7 : 1)) }, error: outside("Gather", 7, 2) },
      { inputs: { table: [1, 2, 3], ids: [] }, outputs: { y: [] } },
    ],
  },
);

/** `y = call` on the 2 x 3 matrix `x` and the indices `i`: rejected for `bad`, and then right for `good`. */
function testIndices(call, shapes, { bad, error, good, y }) {
  const x = [1, 2, 3, 4, 5, 6];
  const model = `g (float[2, 3] x, int64[${shapes.i}] i) => (float[${shapes.y}] y) <float[1] u = {9}, float[1, 1] v = {9}> {
    y = ${call}
  }`;
  testGraph(`${call} rejects an index out of range`, model, {
    runs: [
      { inputs: { x, i: bad }, error },
      { inputs: { x, i: good }, outputs: { y } },
    ],
  });
}

testIndices(
  "GatherElements(x, i)",
  { i: "1, 2", y: "1, 2" },
  { bad: [0, 2], error: outside("GatherElements", 2, 2), good: [1, -2], y: [4, 2] },
);
testIndices(
  "GatherND(x, i)",
  { i: "1, 2", y: "1" },
  { bad: [2, 1], error: outside("GatherND", 2, 2), good: [1, 2], y: [6] },
);
testIndices(
  "ScatterND(x, i, u)",
  { i: "1, 2", y: "2, 3" },
  { bad: [0, 3], error: outside("ScatterND", 3, 3), good: [-1, 0], y: [1, 2, 3, 9, 5, 6] },
);
testIndices(
  "ScatterElements<axis = 1>(x, i, v)",
  { i: "1, 1", y: "2, 3" },
  { bad: [-4], error: outside("ScatterElements", -4, 3), good: [2], y: [1, 2, 9, 4, 5, 6] },
);
testIndices(
  "ReverseSequence<batch_axis = 0, time_axis = 1>(x, i)",
  { i: "2", y: "2, 3" },
  { bad: [1, 4], error: /a sequence length is 4, but must be from 0 to 3/, good: [2, 3], y: [2, 1, 3, 6, 5, 4] },
);

for (const type of ["float", "int32"]) {
  testGraph(
    `Range of ${type} rejects a step of 0`,
    `g (${type} start, ${type} end, ${type} step) => (${type}[n] y) { y = Range(start, end, step) }`,
    {
      runs: [
        { inputs: { start: [1], end: [6], step: [0] }, error: /\(Range\): the step is 0/ },
        { inputs: { start: [1], end: [6], step: [2] }, outputs: { y: [1, 3, 5] } },
        { inputs: { start: [1], end: [6], step: [-2] }, outputs: { y: [] } },
      ],
    },
  );
}

testGraph(
  "RoiAlign rejects a box of an image that is not there",
  `g (float[2, 1, 1, 1] x, int64[1] image) => (float[1, 1, 1, 1] y) <float[1, 4] box = {0, 0, 1, 1}> {
    y = RoiAlign(x, box, image)
  }`,
  {
    runs: [
      {
        inputs: { x: [5, 7], image: [2] },
        error: /node "y" \(RoiAlign\): a batch index is 2, but must be from 0 to 1/,
      },
      { inputs: { x: [5, 7], image: [1] }, outputs: { y: [7] } },
    ],
  },
);

for (const type of ["int32", "int64", "uint8"]) {
  testGraph(
    `${type} division and remainder reject a zero divisor`,
    `g (${type}[2] x, ${type}[2] d, ${type}[2] m) => (${type}[2] q, ${type}[2] r) { q = Div(x, d) r = Mod(x, m) }`,
    {
      runs: [
        { inputs: { x: [7, 9], d: [2, 0], m: [2, 2] }, error: /node "q" \(Div\): an integer is divided by zero/ },
        { inputs: { x: [7, 9], d: [2, 2], m: [0, 2] }, error: /node "r" \(Mod\): an integer is divided by zero/ },
        { inputs: { x: [7, 9], d: [2, 3], m: [4, 3] }, outputs: { q: [3, 3], r: [3, 0] } },
      ],
    },
  );
}

testGraph(
  "dividing by an extent rejects an empty one",
  "g (float[n] x, int64[1] k) => (int64[1] y) { s = Shape(x) y = Div(k, s) }",
  {
    runs: [
      { inputs: { x: [], k: [6] }, error: /node "y" \(Div\): an integer is divided by zero/ },
      { inputs: { x: [0, 0], k: [6] }, outputs: { y: [3] } },
    ],
  },
);

testGraph(
  "a fault counts in any pass of a loop, and only in the branch that runs",
  `g (float[2] x, int64[n] ids, bool use) => (float y) <float zero = {0}> {
    y = If(use) <
      then_branch = yes () => (float total) {
        n = Size(ids)
        total = Loop(n, "", zero) <body = pass (int64 k, bool go, float sum) => (bool on, float next) {
          on = Identity(go)
          id = Gather(ids, k)
          term = Gather(x, id)
          next = Add(sum, term)
        }>
      },
      else_branch = no () => (float most) { picked = Gather(x, ids) most = ReduceMax<keepdims = 0>(picked) }
    >
  }`,
  {
    runs: [
      { inputs: { x: [3, 4], ids: [5, 0, 1], use: [1] }, error: /node "term" \(Gather\): the index 5/ },
      { inputs: { x: [3, 4], ids: [5, 0, 1], use: [0] }, error: /node "picked" \(Gather\): the index 5/ },
      { inputs: { x: [3, 4], ids: [1, 0, 1], use: [1] }, outputs: { y: [11] } },
    ],
  },
);

testGraph(
  "the first fault is the one reported, though a shape depends on it",
  `g (int64[2] sizes, int64[1] i, float[4] x) => (float[?] y) { size = Gather(sizes, i) y = Reshape(x, size) }`,
  {
    runs: [
      { inputs: { sizes: [4, 3], i: [2], x: [1, 2, 3, 4] }, error: /node "size" \(Gather\): the index 2/ },
      { inputs: { sizes: [4, 3], i: [0], x: [1, 2, 3, 4] }, outputs: { y: [1, 2, 3, 4] } },
    ],
  },
);

testGraph(
  "a rejected run leaves the state as it was",
  `g (int64[1] id, float[1] sum, float[n] log) => (float[1] next, float[?] longer, float[1] y, float[?] seen)
    <float[2] table = {1, 10}> {
    value = Gather(table, id)
    next = Add(sum, value)
    longer = Concat<axis = 0>(log, value)
    y = Neg(next)
    seen = Neg(longer)
  }`,
  {
    options: ["--state", "sum=next", "--state", "log=longer"],
    runs: [
      { inputs: { id: [0] }, outputs: { y: [-1], seen: [-1] } },
      { inputs: { id: [2] }, error: /node "value" \(Gather\)/ },
      { inputs: { id: [0] }, outputs: { y: [-2], seen: [-1, -1] } },
    ],
  },
);

test("what cannot fail is not checked, and what must fail does not compile", async () => {
  const gathering = (indices) =>
    compile(`g (float[4, 8] x, int64[4] k) => (float[4, 8] y) <int64 low = {0}, int64 high = {3}> {
      ${indices}
      y = Gather(x, i)
    }`);
  assert.deepEqual(stepCounts(await gathering("i = Clip(k, low, high)")), [1]);
  assert.deepEqual(stepCounts(await gathering("i = Identity(k)")), [2]);
  await assert.rejects(
    compile("g (float[2] x) => (float[1] y) <int64[1] i = {2}> { y = GatherElements(x, i) }"),
    /exited with 3[\s\S]*the index 2 is outside an axis of extent 2/,
  );
  await assert.rejects(
    compile("g (int32[2] x) => (int32[2] y) <int32[2] d = {1, 0}> { y = Div(x, d) }"),
    /exited with 3[\s\S]*divided by zero/,
  );
});

test("made-up inputs get past the checks, in warmup and in bench", async () => {
  const dividing = await compile("g (int32[n] x) => (int32[n] y) { y = Div(x, x) }");
  const model = await (await import(pathToFileURL(join(dividing.folder, "index.js")))).load();
  await model.warmup({ n: 2 });
  assert.deepEqual([...(await model.run({ x: { data: Int32Array.of(5), shape: [1] } })).y.data], [1]);

  const { folder } = await compile("g (int64[4] types) => (float[4] y) <float[1] t = {2}> { y = Gather(t, types) }");
  assert.equal((await webkilnJson(["bench", folder, "--runs", "1"])).results[0].error, undefined);
});

/** Each of `wide` is right on a CPU and rejected on a GPU. Each of `narrow` is right on both. */
function testOverflow(name, model, wide, narrow) {
  const error = /^node .*"(y|z)" .*: a 64-bit integer does not fit in a GPU's 32 bits/;
  const sides = [
    ["CPU", BACKENDS.filter((backend) => !isGpu(backend)), wide],
    ["GPU", BACKENDS.filter(isGpu), wide.map(({ inputs }) => ({ inputs, error }))],
  ];
  for (const [side, backends, runs] of sides) {
    if (backends.length) testGraph(`${name}, on a ${side}`, model, { backends, runs: [...runs, ...narrow] });
  }
}

const run = (x, y) => ({ inputs: { x }, outputs: { y } });
const [MOST, LEAST] = [2 ** 31 - 1, -(2 ** 31)];
const ofInt64 = (constant, nodes, type = "int64[n]") =>
  `g (int64[n] x) => (${type} y) <int64 c = {${constant}}> { ${nodes} }`;

testOverflow(
  "an int64 product with a small constant",
  ofInt64(1000, "y = Mul(x, c)"),
  [run([1, 3000000], [1000, 3e9]), run([-2147484], [-2147484000]), run([2 ** 29], [2 ** 29 * 1000])],
  [run([2147483, -2147483], [2147483000, -2147483000])],
);
testOverflow(
  "an int64 sum with a small constant",
  ofInt64(1, "y = Add(x, c)"),
  [run([MOST], [2 ** 31])],
  [run([MOST - 1, LEAST], [MOST, LEAST + 1])],
);
testOverflow(
  "an int64 difference that only feeds a float",
  ofInt64(1, "z = Sub(x, c) y = Cast<to = 1>(z)", "float[n]"),
  [run([LEAST], [LEAST])],
  [run([5], [4])],
);
testOverflow("a negated int64", ofInt64(0, "y = Neg(x)"), [run([LEAST], [2 ** 31])], [run([MOST], [-MOST])]);
testOverflow(
  "an int64 total that only feeds a float",
  ofInt64(0, "z = ReduceSum(x) y = Cast<to = 1>(z)", "float[1]"),
  [run([MOST, MOST, 2], [2 ** 32])],
  [run([MOST, MOST, -MOST, -MOST, 3], [3]), run([], [0])],
);
testOverflow(
  "a float that passes through int64",
  "g (float[n] x) => (float[n] y) { z = Cast<to = 7>(x) y = Cast<to = 1>(z) }",
  [run([2 ** 31], [2 ** 31])],
  [run([-2.5, LEAST], [-2, LEAST])],
);
testOverflow(
  "an int64 product of extents",
  `g (float[n] x) => (int64[1] y) <int64 c = {1000000}, int64 one = {1}> { s = Shape(x) z = Mul(s, c) y = Add(z, one) }`,
  [run(new Array(3000).fill(0), [3e9 + 1])],
  [run([0, 0], [2e6 + 1])],
);

testGraph(
  "int64 arithmetic that is cut to 32 bits, or that is not chosen, may pass them",
  `g (int64[2] x) => (int32[2] low, int64[2] chosen) <int64 c = {1000}> {
    product = Mul(x, c)
    low = Cast<to = 6>(product)
    is_small = Less(x, c)
    sum = Add(x, c)
    chosen = Where(is_small, sum, x)
  }`,
  { inputs: { x: [3, MOST] }, outputs: { low: [3000, -1000], chosen: [1003, MOST] } },
);

testGraph(
  "the ends of 32 bits compare rightly with constants past them",
  `g (int64[2] x) => (bool[2] under, bool[2] over) <int64 high = {5000000000}, int64 low = {-5000000000}> {
    under = Less(x, high)
    over = Greater(x, low)
  }`,
  { inputs: { x: [MOST, LEAST] }, outputs: { under: [1, 1], over: [1, 1] } },
);

testGraph(
  "a constant past 32 bits is an output as it is",
  "g (int64[1] x) => (int64[2] y) <int64[2] c = {5000000000, 1}> { y = Identity(c) }",
  { inputs: { x: [1] }, outputs: { y: [5e9, 1] } },
);

testGraph(
  "a constant past 32 bits is never cut short on its way through a branch or a loop",
  `g (bool large, int64 n) => (int64 y) {
    first = If(large) <
      then_branch = a () => (int64 p) { p = Constant<value = int64 {5000000000}>() },
      else_branch = b () => (int64 q) { q = Constant<value = int64 {7}>() }>
    y = Loop(n, "", first) <body = pass (int64 i, bool go, int64 s) => (bool on, int64 t) { on = Identity(go) t = Identity(s) }>
  }`,
  {
    runs: [
      { inputs: { large: [1], n: [2] }, outputs: { y: [5e9] }, error: /5000000000 does not fit in a GPU's 32 bits/ },
      { inputs: { large: [0], n: [2] }, outputs: { y: [7] } },
    ],
  },
);
