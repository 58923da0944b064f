// --precision int8 on a float model: which products run on bytes, and what they give.

import assert from "node:assert/strict";
import { test } from "node:test";
import { testGraph } from "../support/graphs.mjs";
import { compile, newFile } from "../support/program.mjs";
import { tabulate, tensor, toNpy } from "../support/tensors.mjs";
import { mapped, product, shaped } from "./reference.mjs";
import { usesTemplate, wasmKernels } from "./report.mjs";

const [DEPTH, COLUMNS] = [203, 77];

/** 127ths that reach -1 in every column are exact in 8 bits. */
const w = {
  shape: [DEPTH, COLUMNS],
  data: tabulate(DEPTH * COLUMNS, (at) => (at < COLUMNS ? -1 : (((at * 37) % 255) - 127) / 127)),
};

/** Each row spans 255 steps of its own size, from its own least, and lies a fifth of a step off some of them. */
function activations(rows, offStep) {
  const element = (at) => {
    const [row, k] = [Math.floor(at / DEPTH), at % DEPTH];
    const steps = k < 2 ? k * 255 : 1 + ((at * 29) % 253) + offStep * ((at % 3) - 1);
    return (steps - ((row * 51) % 256)) * 2 ** ((row % 4) - 9);
  };
  return { shape: [rows, DEPTH], data: tabulate(rows * DEPTH, element) };
}

const LAYER = `g (float[m,${DEPTH}] x, float[${DEPTH},${COLUMNS}] w) => (float[m,${COLUMNS}] y) { y = MatMul(x, w) }`;
const layer = { options: ["--precision=int8"], constants: { w: tensor("float32", w.shape, w.data) }, atol: 2e-5 };

for (const settings of [{ backends: ["wasm", "native"] }, { relaxedSimd: false }, { threads: 2 }]) {
  const run = (rows) => ({ inputs: { x: activations(rows, 0.2) }, outputs: { y: product(activations(rows, 0), w) } });
  const withRows = (change) => mapped(activations(6, 0), (x, at) => change(x, Math.floor(at / DEPTH), at % DEPTH));
  const strange = withRows((x, row, k) => [x, 0, k === 200 ? NaN : x, k === 3 ? Infinity : x, x, x][row]);
  const expected = product(
    withRows((x, row) => [x, 0, NaN, NaN, x, x][row]),
    w,
  );
  testGraph(`each row is rounded to its own 256 steps, with ${JSON.stringify(settings)}`, LAYER, {
    ...layer,
    backends: ["wasm"],
    ...settings,
    runs: [...[1, 3, 22, 261].map(run), { inputs: { x: strange }, outputs: { y: expected } }],
    inspect: usesTemplate("integer_gemm"),
  });
}

testGraph("the other backends multiply the same weights by the floats as they are", LAYER, {
  ...layer,
  backends: ["js", "webgpu", "webgl"],
  runs: [{ inputs: { x: activations(6, 0.2) }, outputs: { y: product(activations(6, 0.2), w) } }],
});

test("the layer that reads pixels, and a small head, stay in float32", async () => {
  const shapes = { stem: [128, 3, 4, 4], wide: [256, 128, 1, 1], head: [256, 100] };
  const constants = Object.entries(shapes).map(
    ([name, shape]) => `--const=${name}=${newFile("w.npy", toNpy(tensor("float32", shape, shaped(shape, 2).data)))}`,
  );
  const bundle = await compile(
    `g (float[1,3,64,64] x, float[${shapes.stem}] stem, float[${shapes.wide}] wide, float[${shapes.head}] head)
       => (float[1,100] y) {
      patches = Conv<strides = [4, 4]>(x, stem)
      rectified = Relu(patches)
      features = Conv(rectified, wide)
      pooled = GlobalMaxPool(features)
      flat = Flatten(pooled)
      y = MatMul(flat, head)
    }`,
    { backends: ["wasm"], options: ["--precision=int8", ...constants] },
  );
  const products = wasmKernels(bundle).flatMap((name) => name.match(/^\w*gemm/) ?? []);
  assert.deepEqual(products, ["gemm", "integer_gemm", "gemm"]);
});
