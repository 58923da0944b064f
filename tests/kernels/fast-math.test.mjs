// A shader's compiler may assume that floats are finite, and may regroup arithmetic. tests/unit/codegen simulates the
// regrouping; here the shaders are read, and run.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { testGraph } from "../support/graphs.mjs";
import { compile, newFile, newFolder } from "../support/program.mjs";
import { noise, tensor, toNpy } from "../support/tensors.mjs";

const WITH_INFINITIES = `g (float[1,8,16,16] x, float[8,8,1,1] w, float[8,1,3,3] taps, float[2,40,16] q, float[4,300] rows,
                            bool[4,300] keep)
  => (float[1,8,16,16] plain, float[1,8,16,16] clipped, float[1,8,8,8] pooled, float[2,40,16] attended,
      float[4,300] soft, float[4,300] logs, float[4,300] powers, float[1,1] least, bool[4,300] infinite)
  <float lowest = {-inf}> {
    plain = Conv(x, w)
    spread = Conv<group = 8, pads = [1, 1, 1, 1]>(x, taps)
    clipped = Relu(spread)
    pooled = MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>(x)
    keys = Transpose<perm = [0, 2, 1]>(q)
    scores = MatMul(q, keys)
    weights = Softmax(scores)
    attended = MatMul(weights, q)
    masked = Where(keep, rows, lowest)
    soft = Softmax(masked)
    logs = Log(rows)
    powers = Pow(rows, rows)
    least = ReduceMin(rows)
    infinite = IsInf(rows)
  }`;

async function shadersOf(backend, extension) {
  const folder = newFolder();
  const constant = (name, shape, count) =>
    `--const=${name}=${newFile("w.npy", toNpy(tensor("float32", shape, noise(count))))}`;
  const options = ["--emit-source", folder, constant("w", [8, 8, 1, 1], 64), constant("taps", [8, 1, 3, 3], 72)];
  await compile(WITH_INFINITIES, { backends: [backend], options });
  const names = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith(extension));
  return names.map((name) => ({ name, text: readFileSync(join(folder, name), "utf8").replace(/\/\/.*/g, "") }));
}

/** Whether a number in the text is the bits of an infinity, or of the usual NaN, of either sign. */
const isUnspellable = (digits) => [0x7f800000, 0x7fc00000].includes(Number(digits) & 0x7fffffff);

for (const { backend, extension, kinds, maker, makerLine, otherCast } of [
  {
    backend: "webgpu",
    extension: ".wgsl",
    kinds: ["gemm", "depthwise", "attention", "map"],
    maker: /from_bits\((?:bitcast<u32>\(i32\(\(?)?(-?\w+)/g,
    makerLine: /fn from_bits.*bitcast<f32>\(bits \^ u32\(numbers\[\d+ \/ 4\]\.w\)\)/,
    otherCast: /bitcast<(?:f32|vec4f)>\((?:\w+\(|\()*-?\d/,
  },
  {
    backend: "webgl",
    extension: ".glsl",
    kinds: ["map"],
    maker: /floatFromBits\((\w+?)u\)/g,
    makerLine: /float floatFromBits.*uintBitsToFloat\(bits \^ uint\(meta\[/,
    otherCast: /uintBitsToFloat\((?:\w+\(|\()*-?\d/,
  },
]) {
  test(`on ${backend}, each infinity and NaN is made from a uniform`, async () => {
    const shaders = await shadersOf(backend, extension);
    const makers = shaders.filter(({ text }) =>
      [...text.matchAll(maker)].some(([, digits]) => isUnspellable(digits.replace(/u$/, ""))),
    );
    for (const kind of kinds)
      assert.ok(
        makers.some(({ name }) => name.includes(`${kind}_`)),
        kind,
      );
    for (const { name, text } of makers) assert.match(text, makerLine, name);
    for (const { name, text } of shaders) assert.doesNotMatch(text, otherCast, name);
  });
}

const angles = [Math.PI, -Math.PI / 2, 0.49, 0.5, 12345.678, -3e7, 1e20, 3e38, 0, Infinity].map(Math.fround);
testGraph(
  "sine and cosine keep their digits beside a root, and for an angle of any size",
  "g (float[10] x) => (float[10] sin, float[10] cos) { sin = Sin(x) cos = Cos(x) }",
  { inputs: { x: angles }, outputs: { sin: angles.map(Math.sin), cos: angles.map(Math.cos) }, rtol: 1e-5, atol: 0 },
);

const dividends = [1e30, -3e38, 123456792, 7.5, -0.25, 6, 5, Infinity].map(Math.fround);
const divisors = [7, 0.1, 0.3, -2, 3, 3, Infinity, 2].map(Math.fround);
testGraph(
  "a remainder is exact for a quotient of any size",
  "g (float[8] a, float[8] b) => (float[8] y) { y = Mod<fmod = 1>(a, b) }",
  { inputs: { a: dividends, b: divisors }, outputs: { y: dividends.map((a, i) => a % divisors[i]) }, rtol: 0, atol: 0 },
);

const small = [1e-20, 3e-7, -1e-4, 0.01, 0.24, -0.24, 0.26, 0.9].map(Math.fround);
testGraph(
  "functions built on log(1 + x) keep their digits near zero",
  `g (float[8] x, double[8] wide) => (float[8] y, float[8] z, double[8] exact) {
    y = Atanh(x)
    z = Asinh(x)
    exact = Atanh(wide)
  }`,
  {
    inputs: { x: small, wide: small },
    outputs: { y: small.map(Math.atanh), z: small.map(Math.asinh), exact: small.map(Math.atanh) },
    rtol: 1e-5,
    atol: 0,
  },
);
