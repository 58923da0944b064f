// Kernels that store straight into a Concat or a cache, and launches with two outputs.

import assert from "node:assert/strict";
import { BACKENDS } from "../support/backends.mjs";
import { testGraph } from "../support/graphs.mjs";
import { random, recordedRuns, weights } from "../support/onnx_runtime.mjs";
import { launchesOf, usesTemplate } from "./report.mjs";

/** WebGL writes whole textures, and takes no part in this. */
const backends = [...BACKENDS.filter((backend) => backend !== "webgl"), "native"];

/** Asserts that templates do all the work of the nodes of this type. */
const launchesNothing = (type) => (bundle) => {
  for (const { backend, steps } of launchesOf(bundle)) {
    const doers = steps.filter(({ kind, origins }) => kind === "copy" || origins.some((it) => it.op === type));
    assert.notDeepEqual(doers, [], backend);
    for (const { kind } of doers) assert.match(kind, /Gemm|Depthwise/, backend);
  }
};

function testConcat(name, { channels, filters, nodes, sizes = [[1, 9, 7]], inspect, ...settings }) {
  const input = sizes.length > 1 ? `n,${channels},h,w` : `${sizes[0][0]},${channels},${sizes[0].slice(1)}`;
  const model = `g (float[${input}] x) => (float[?,8,?,?] y) <${weights(filters)}> {
    ${nodes}
    y = Conv(joined, last)
  }`;
  const inputs = sizes.map(([images, height, width]) => ({ x: random(images, channels, height, width) }));
  testGraph(`a Concat of ${name} launches nothing`, model, {
    backends,
    runs: recordedRuns(model, inputs),
    inspect(bundle) {
      launchesNothing("Concat")(bundle);
      inspect?.(bundle);
    },
    atol: 1e-3,
    ...settings,
  });
}

const FIRE = {
  channels: 32,
  filters: { narrow: [24, 32, 1, 1], wide: [32, 32, 3, 3], last: [8, 56, 1, 1] },
  nodes: `a = Conv(x, narrow) left = Relu(a)
    b = Conv<pads = [1, 1, 1, 1]>(x, wide) right = Sigmoid(b)
    joined = Concat<axis = 1>(left, right)`,
};
testConcat("a product and a Winograd convolution", {
  ...FIRE,
  sizes: [[1, 22, 19]],
  inspect: usesTemplate("winograd"),
});
testConcat("convolutions of any size, on two threads,", {
  ...FIRE,
  sizes: [
    [2, 21, 30],
    [1, 1, 1],
  ],
  threads: 2,
  backends: ["wasm"],
});
testConcat("float16 convolutions", { ...FIRE, options: ["--precision", "f16"], backends: ["webgpu"], atol: 0.02 });

testConcat("odd, grouped and deep convolutions", {
  channels: 240,
  filters: { odd: [13, 240, 3, 3], grouped: [32, 120, 1, 1], few: [11, 240, 1, 1], last: [8, 56, 1, 1] },
  nodes: `a = Conv<pads = [1, 1, 1, 1]>(x, odd) b = Conv<group = 2>(x, grouped) c = Conv(x, few)
    joined = Concat<axis = 1>(a, b, c)`,
  sizes: [[1, 5, 4]],
});

testConcat("convolutions that others read too, and a depthwise one,", {
  channels: 8,
  filters: { first: [20, 8, 1, 1], cheap: [20, 1, 3, 3], next: [48, 20, 3, 3], last: [8, 108, 1, 1] },
  nodes: `c = Conv(x, first) a = Tanh(c)
    b = Conv<group = 20, pads = [1, 1, 1, 1]>(a, cheap) d = Conv<pads = [1, 1, 1, 1]>(a, next)
    joined = Concat<axis = 1>(a, b, d, a)`,
  sizes: [
    [2, 5, 6],
    [1, 1, 1],
  ],
});

testConcat("convolutions one above the other", {
  channels: 8,
  filters: { upper: [12, 8, 1, 1], lower: [12, 8, 3, 1], last: [8, 12, 1, 1] },
  nodes: "a = Conv(x, upper) b = Conv(x, lower) joined = Concat<axis = 2>(a, b)",
  sizes: [[2, 6, 5]],
});

const PROJECTIONS = {
  "one product": `all = MatMul(x, packed) q, k, v = Split<axis = 2, num_outputs = 3>(all)`,
  "products of their own": "q = MatMul(x, wq) k = MatMul(x, wk) v = MatMul(x, wv)",
};
for (const [source, projections] of Object.entries(PROJECTIONS)) {
  for (const batch of [1, 2]) {
    const cache = (name, length) => `float[${batch > 1 ? "b" : 1},2,${length},12] ${name}`;
    const split = ["q", "k", "v"].map(
      (x) => `${x}4 = Reshape(${x}, heads) ${x}h = Transpose<perm = [0, 2, 1, 3]>(${x}4)`,
    );
    const model = `g (float[${batch > 1 ? "b" : 1},n,16] x, ${cache("past_k", "p")}, ${cache("past_v", "p")})
        => (float[?,2,?,12] y, ${cache("present_k", "t")}, ${cache("present_v", "t")})
        <${weights({ packed: [16, 72], wq: [16, 24], wk: [16, 24], wv: [16, 24] })}, int64[4] heads = {0, 0, 2, 12}> {
      ${projections} ${split.join(" ")}
      present_k = Concat<axis = 2>(past_k, kh)
      present_v = Concat<axis = 2>(past_v, vh)
      keys = Transpose<perm = [0, 1, 3, 2]>(present_k)
      scores = MatMul(qh, keys)
      shares = Softmax(scores)
      y = MatMul(shares, present_v)
    }`;
    const inputs = [7, 1, 3, 40, 1].map((length) => ({ x: random(batch, length, 16) }));
    Object.assign(inputs[0], { past_k: random(batch, 2, 0, 12), past_v: random(batch, 2, 0, 12) });
    testGraph(`adding keys and values from ${source} to ${batch} caches launches nothing`, model, {
      backends,
      options: ["--state", "auto"],
      runs: recordedRuns(model, inputs),
      inspect: launchesNothing("Concat"),
    });
  }
}

const NORMS = {
  "a residual sum": "sum = Add(a, b) y = LayerNormalization(sum, gain)",
  "a residual sum with a norm of its own": `first = LayerNormalization(b, gain) sum = Add(a, first)
    y = LayerNormalization(sum, gain)`,
};
for (const [name, nodes] of Object.entries(NORMS)) {
  for (const [rows, width] of [
    ["n", 200],
    [1, 67],
    ["n", 6],
  ]) {
    const type = `float[${rows},${width}]`;
    const model = `g (${type} a, ${type} b) => (${type} sum, ${type} y) <${weights({ gain: [width] })}> { ${nodes} }`;
    const inputs = (rows === 1 ? [1] : [1, 70]).map((count) => ({ a: random(count, width), b: random(count, width) }));
    testGraph(`${name} and the norm after it are one launch, on ${rows} rows of ${width}`, model, {
      backends: backends.slice(0, rows === 1 ? undefined : -1),
      runs: recordedRuns(model, inputs),
      inspect(bundle) {
        for (const { backend, steps } of launchesOf(bundle)) assert.equal(steps.length, 1, backend);
      },
    });
  }
}
