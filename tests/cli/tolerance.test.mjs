// The default tolerance of check, against ONNX Runtime's outputs and against hand-made ones.

import assert from "node:assert/strict";
import { test } from "node:test";
import { BACKENDS } from "../support/backends.mjs";
import { compile, newFolder, webkilnJson } from "../support/program.mjs";
import { noise, tabulate, tensor } from "../support/tensors.mjs";
import { check, dataFolder, npy } from "./fixtures.mjs";

const WEIGHTS = noise(64 * 1000).map((value) => value / 5);
const weights = (values) => npy(tensor("float32", [64, 1000], values));
const withNoise = (share) => noise(WEIGHTS.length, 7).map((error, i) => WEIGHTS[i] * (1 + share * error));

/** Records the model with `WEIGHTS` as its input `w`. */
async function recorded(model) {
  const data = newFolder();
  await webkilnJson(["record", model, "-o", data, "--input", `w=${weights(WEIGHTS)}`]);
  return data;
}

const KINDS = {
  softmax: "Softmax(logits)",
  peaked: "Softmax(steep)",
  tiny: "Mul(logits, small)",
  huge: "Mul(logits, large)",
  masked: "Where(hidden, lowest, chances)",
  shifted: "Add(logits, penalty)",
  infinite: "Where(hidden, infinity, chances)",
};
const STEADY = { zero: "Sub(logits, logits)", unlikely: "Sigmoid(low)" };
const OUTPUTS = Object.entries({ ...KINDS, ...STEADY });
const EVERY_KIND = `g (float[1,64] x, float[64,1000] w) => (${OUTPUTS.map(([name]) => `float[1,1000] ${name}`)})
    <float small = {1e-20}, float large = {1e20}, float lowest = {-3e38}, float one = {1}, float nought = {0},
     float gain = {20}, float far = {-1e4}, float offset = {-17},
     bool[1,1000] hidden = {${tabulate(1000, (i) => Number(i >= 100))}}> {
  logits = MatMul(x, w)
  chances = Softmax(logits)
  steep = Mul(logits, gain)
  low = Add(logits, offset)
  infinity = Div(one, nought)
  penalty = Where(hidden, far, nought)
  ${OUTPUTS.map(([name, formula]) => `${name} = ${formula}`).join("\n")}
}`;

test("outputs of every size pass on every backend, and fail once the weights have 1% of noise", async () => {
  const right = await compile(EVERY_KIND, { backends: BACKENDS, options: ["--const", `w=${weights(WEIGHTS)}`] });
  const data = await recorded(right.model);
  const { results } = await webkilnJson(["check", right.folder, "--data", data]);
  assert.equal(results.filter(({ passed }) => passed).length, BACKENDS.length);

  const noisy = await compile(EVERY_KIND, { options: ["--const", `w=${weights(withNoise(0.01))}`] });
  const failed = await check(noisy.folder, data);
  assert.equal(failed.status, 1);
  for (const name of Object.keys(KINDS)) assert.ok(failed.results[0].message.includes(`output "${name}"`), name);

  const absolute = await check(noisy.folder, data, "--atol", "1e-3");
  assert.doesNotMatch(absolute.results[0].message, /"softmax"|"tiny"/);
  assert.match(absolute.results[0].message, /"huge"/);
});

for (const port of ["float16", "float"]) {
  test(`a float16 model with ${port} ports passes on every backend, and fails with 5% of noise`, async () => {
    const text = `g (${port}[1,64] x, float16[64,1000] w) => (${port}[1,1000] y, ${port}[1,1000] chances)
        <float16[1] gain = {15565}> {
      half = Cast<to = 10>(x)
      product = MatMul(half, w)
      bent = Tanh(product)
      scaled = Mul(bent, gain)
      logits = Add(scaled, product)
      soft = Softmax(logits)
      y = Cast<to = ${port === "float" ? 1 : 10}>(logits)
      chances = Cast<to = ${port === "float" ? 1 : 10}>(soft)
    }`;
    const right = await compile(text, { backends: BACKENDS, options: ["--const", `w=${weights(WEIGHTS)}`] });
    const data = await recorded(right.model);
    assert.equal((await webkilnJson(["check", right.folder, "--data", data])).results.length, BACKENDS.length);
    const noisy = await compile(text, { options: ["--const", `w=${weights(withNoise(0.05))}`] });
    assert.match((await check(noisy.folder, data)).results[0].message, /"y"[\s\S]*"chances"/);
  });
}

test("large values do not hide an error in the small ones beside them", async () => {
  const { folder } = await compile("g (float[n] x) => (float[n] y) { y = Identity(x) }");
  const row = (values) => [tensor("float32", [values.length], values)];
  const pair = (actual, expected) => ({ inputs: row(actual), outputs: row(expected) });
  const sets = [
    pair([640, 0.5, 0.021, 0.01], [640, 0.5, 0.02, 0.01]),
    pair([3e38, 3e38, 3e38, 0.5], [3e38, 3e38, 3e38, 0]),
    pair([0, 0.01], [0, 0]),
    pair([0, 1e-6], [0, 0]),
    pair([0, 0], [1e-42, 3e-40]),
  ];
  const { results } = await check(folder, dataFolder(...sets));
  assert.deepEqual(
    results.map(({ passed }) => passed),
    [false, false, false, true, true],
  );
});
