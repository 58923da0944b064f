import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { testGraph } from "../support/graphs.mjs";
import { compile } from "../support/program.mjs";
import { tabulate } from "../support/tensors.mjs";

const AUTO = ["--state", "auto"];

// Two heads of depth 1. A query of zero averages the values so far.
const DECODER = `decoder (float[batch, 2, n, 1] x, float[batch, 2, length, 1] past) => (float[batch, 2, n, 1] y, float[batch, 2, ?, 1] present) {
  present = Concat<axis = 2>(past, x)
  keys = Transpose<perm = [0, 1, 3, 2]>(present)
  zero = Sub(x, x)
  scores = MatMul(zero, keys)
  weights = Softmax(scores)
  y = MatMul(weights, present)
}`;

const heads = (first, second) => ({ shape: [1, 2, first.length, 1], data: [...first, ...second] });
const step = (x, y) => ({ inputs: { x: heads(...x) }, outputs: { y: heads(...y) } });

testGraph("a cache grows in place over a prompt and many tokens", DECODER, {
  options: AUTO,
  inspect({ folder, inputs, outputs }) {
    assert.deepEqual(
      [...inputs, ...outputs].map(({ name }) => name),
      ["x", "y"],
    );
    const { backends } = JSON.parse(readFileSync(join(folder, "report.json"), "utf8"));
    const joins = backends
      .flatMap(({ artifacts }) => artifacts.steps)
      .filter(({ origins }) => origins.some(({ op }) => op === "Concat"));
    assert.deepEqual(new Set(joins.map(({ output }) => output)), new Set(["float32[n, batch, 2, 1]"]));
  },
  runs: [
    step(
      [
        [0, 1, 2],
        [0, 10, 20],
      ],
      [
        [1, 1, 1],
        [10, 10, 10],
      ],
    ),
    { inputs: { x: { shape: [2, 2, 1, 1], data: [9, 9, 9, 9] } }, error: /batch was 1 .* now 2; call reset/ },
    ...tabulate(40, (i) => step([[i + 3], [10 * (i + 3)]], [[(i + 3) / 2], [5 * (i + 3)]])),
  ],
});

testGraph(
  "an input that a GPU cannot hold leaves the state as it was",
  `g (int64[1] x, float[n] past) => (float total, float[?] present) {
    real = Cast<to = 1>(x)
    present = Concat<axis = 0>(past, real)
    total = ReduceSum<keepdims = 0>(present)
  }`,
  {
    backends: ["webgpu"],
    options: ["--state", "past=present"],
    runs: [
      { inputs: { x: [2] }, outputs: { total: [2] } },
      { inputs: { x: [2 ** 40] }, error: /1099511627776/ },
      { inputs: { x: [3] }, outputs: { total: [5] } },
    ],
  },
);

// One head of depth 8, whose channels are all alike.
const channels = (...sequences) => ({
  shape: [sequences.length, sequences[0].length, 8],
  data: sequences.flat().flatMap((value) => new Array(8).fill(value)),
});

testGraph(
  "grouped attention's cache grows in place, where each sequence of a padded batch ends",
  `<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>
  grouped (float[batch, n, 8] x, int32[batch] last, int32 total, float[batch, 1, length, 8] past_k, float[batch, 1, length, 8] past_v)
      => (float[batch, n, 8] y, float[batch, 1, ?, 8] present_k, float[batch, 1, ?, 8] present_v) {
    zero = Sub(x, x)
    y, present_k, present_v =
      com.microsoft.GroupQueryAttention<num_heads = 1, kv_num_heads = 1>(zero, x, x, past_k, past_v, last, total)
  }`,
  {
    options: AUTO,
    inspect({ folder }) {
      const { backends } = JSON.parse(readFileSync(join(folder, "report.json"), "utf8"));
      const caches = backends
        .flatMap(({ artifacts }) => artifacts.steps.map(({ output }) => output))
        .filter((output) => output?.endsWith("batch, 1, 8]"));
      assert.notDeepEqual(caches, []);
      for (const output of caches) assert.match(output, /kept/);
      // On webgpu no launch is spent on the caches, and no copy comes between the shaders to end their pass.
      for (const file of readdirSync(folder).filter((name) => /^webgpu\..*json$/.test(name))) {
        const { steps, kernels } = JSON.parse(readFileSync(join(folder, file), "utf8"));
        const pass = steps.slice(steps.findIndex(({ op, kernel }) => op === "dispatch" && !kernels[kernel].host));
        assert.equal(pass.filter(({ op }) => op === "copy").length, 0);
        assert.equal(pass.filter(({ writesFirst }) => writesFirst).length, 0);
      }
    },
    runs: [
      [channels([1, 3, 5], [10, 90, 80]), [2, 0], 3, channels([1, 2, 3], [10, 10, 10])],
      [channels([7], [20]), [3, 1], 4, channels([4], [15])],
      [channels([9], [30]), [4, 2], 5, channels([5], [20])],
      [channels([2], [4]), [0, 0], 1, channels([2], [4])],
      [channels([4], [8]), [1, 1], 2, channels([3], [6])],
    ].map(([x, last, total, y]) => ({ inputs: { x, last, total: [total] }, outputs: { y } })),
  },
);

testGraph(
  "a merged decoder appends in one branch, and starts afresh in the other",
  `merged (bool use_cache, float[2, n] x, float[2, length] past_own, float[2, heard] past_cross)
      => (float[2, ?] own, float[2, ?] cross, float[2, ?] present_own, float[2, ?] present_cross) {
    own, cross, present_own, present_cross = If(use_cache) <
      then_branch = later () => (float[2, ?] a, float[2, ?] b, float[2, ?] c, float[0, 1] d) {
        c = Concat<axis = 1>(past_own, x)
        a = Neg(c)
        b = Identity(past_cross)
        d = Constant<value = float[0, 1] {}>()
      },
      else_branch = first () => (float[2, ?] e, float[2, ?] f, float[2, ?] g, float[2, ?] h) {
        g = Identity(x)
        e = Neg(x)
        h = Mul(x, x)
        f = Identity(h)
      }>
  }`,
  {
    options: AUTO,
    runs: [
      [0, [1, 2, 3, 4], [1, 2, 3, 4], [1, 4, 9, 16]],
      [1, [5, 6], [1, 2, 5, 3, 4, 6], [1, 4, 9, 16]],
      [1, [7, 8], [1, 2, 5, 7, 3, 4, 6, 8], [1, 4, 9, 16]],
      [0, [2, 3], [2, 3], [4, 9]],
      [1, [4, 5], [2, 4, 3, 5], [4, 9]],
    ].map(([cached, x, own, cross]) => {
      const rows = (data) => ({ shape: [2, data.length / 2], data });
      return {
        inputs: { use_cache: [cached], x: rows(x) },
        outputs: { own: rows(own.map((value) => -value)), cross: rows(cross) },
      };
    }),
  },
);

testGraph(
  "state of a fixed shape starts as zeros, and all of it is read before any is replaced",
  `fibonacci (int32[1] x, int32[1] a, int32[1] b) => (int32[1] y, int32[1] next_a, int32[1] next_b) {
    y = Identity(a)
    next_a = Identity(b)
    sum = Add(a, b)
    next_b = Add(sum, x)
  }`,
  {
    options: ["--state", "b=next_b", "--state", "a=next_a"],
    runs: [0, 0, 1, 1, 2, 3, 5, 8].map((y, i) => ({ inputs: { x: [i === 0 ? 1 : 0] }, outputs: { y: [y] } })),
  },
);

testGraph(
  "a sliding window is kept too",
  `window (float[n] x, float[length] past) => (float[?] y, float[?] present) <int64[1] start = {-3}, int64[1] end = {1000}> {
    y = Concat<axis = 0>(past, x)
    present = Slice(y, start, end)
  }`,
  {
    options: AUTO,
    runs: [
      { inputs: { x: [1, 2] }, outputs: { y: [1, 2] } },
      { inputs: { x: [3, 4, 5] }, outputs: { y: [1, 2, 3, 4, 5] } },
      { inputs: { x: [6] }, outputs: { y: [3, 4, 5, 6] } },
    ],
  },
);

test("reset and warmup empty the state, in the order of the calls", async () => {
  const { folder } = await compile(DECODER, { options: AUTO });
  const { load } = await import(pathToFileURL(join(folder, "index.js")));
  for (const worker of [false, true]) {
    const model = await load({ worker });
    const mean = async (value) =>
      (await model.run({ x: { data: Float32Array.of(value, 0), shape: [1, 2, 1, 1] } })).y.data[0];
    await model.warmup();
    const means = [mean(2), mean(4)];
    model.reset();
    means.push(mean(10), mean(20));
    assert.deepEqual(await Promise.all(means), [2, 3, 10, 15]);
    model.dispose();
  }
});

test("pairs that cannot be state are usage errors", async () => {
  const refused = (options, message) =>
    assert.rejects(compile(DECODER, { options }), new RegExp(`exited with 2.*${message}`, "s"));
  await refused(["--state", "past=future"], 'no output "future"');
  await refused(["--state", "past"], "takes auto or INPUT=OUTPUT");
  await refused([...AUTO, "--dim", "length=4", "--dim", "n=1"], "leave a growing axis unpinned");
});

const ACCUMULATORS = {
  "is broadcast against an input": "next = Add(state, x)",
  "is joined to an input": "both = Concat<axis = 1>(state, x) next = ReduceSum(both, columns)",
  "passes through a branch": `next = If(go) <
    then_branch = a () => (float[?, 1] sum) { sum = Add(state, x) },
    else_branch = b () => (float[?, 1] product) { first = Slice(state, zero, columns) product = Mul(first, x) }>`,
};

for (const [how, nodes] of Object.entries(ACCUMULATORS)) {
  const model = `g (float[batch, 1] x, float[?, 1] state, bool go) => (float[?, 1] y, float[?, 1] next)
    <int64[1] columns = {1}, int64[1] zero = {0}> { ${nodes} y = Neg(next) }`;
  const options = ["--state", "state=next"];
  test(`state of unknown size that ${how} is refused with the flag that pins it`, () =>
    assert.rejects(compile(model, { options }), /exited with 2.*the state "state".*--shape state=Nx1/s));
  const inputs = { x: { shape: [1, 1], data: [2] }, go: [1] };
  testGraph(`pinned state that ${how} starts as zeros`, model, {
    options: [...options, "--shape", "state=1x1"],
    backends: ["js"],
    runs: [-2, -4].map((y) => ({ inputs, outputs: { y: { shape: [1, 1], data: [y] } } })),
  });
}
