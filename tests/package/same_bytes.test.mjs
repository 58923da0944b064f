// The package and the native program differ in their C library, their processor and the width of a size_t.

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { commandIn, newProject } from "../support/package.mjs";
import { execute, newFile, newFolder, PROGRAM, webkilnJson, writeModel } from "../support/program.mjs";
import { noise, tabulate, tensor, toNpy } from "../support/tensors.mjs";
import { digestOf, digestsIn } from "./builds.mjs";

const project = await newProject();
const { compile } = await import(pathToFileURL(createRequire(join(project, "package.json")).resolve("webkiln")));

const SPECIAL = [0, -0, 1, -1, Infinity, -Infinity, NaN, 5e-324, 1e300, -1e300, 2 ** 63, -(2 ** 31) - 1];
const COUNT = 4000;

/** Numbers of many magnitudes. The special ones come first, and meet each other where `isSlow` differs. */
function numbers(dtype, isSlow) {
  const special = tabulate(
    SPECIAL.length ** 2,
    (i) => SPECIAL[(isSlow ? Math.floor(i / SPECIAL.length) : i) % SPECIAL.length],
  );
  const ordinary = [...noise(COUNT - special.length, isSlow ? 1 : 2)].map(
    (x, i) => x * (i % 9 === 0 ? 1e9 : 1.1) ** (i % 31),
  );
  return newFile("numbers.npy", toNpy(tensor(dtype, [COUNT], [...special, ...ordinary])));
}

const weights = (shape, seed) =>
  newFile(
    "weights.npy",
    toNpy(
      tensor(
        "float32",
        shape,
        noise(
          shape.reduce((a, b) => a * b),
          seed,
        ),
      ),
    ),
  );

/** Gives the bundle. */
async function assertSameBundles(model, constants, options = {}) {
  const folder = newFolder();
  const pins = Object.entries(constants).map(([name, file]) => `--const=${name}=${file}`);
  const flags = Object.entries(options).map(([name, value]) => `--${name}=${value}`);
  await webkilnJson(["compile", model, "-o", folder, "--no-measure", ...pins, ...flags]);
  const bundle = await compile(model, { const: constants, noMeasure: true, ...options });
  const digests = Object.fromEntries([...bundle.files].map(([name, bytes]) => [name, digestOf(bytes)]));
  assert.deepEqual(digests, digestsIn(folder));
  return bundle;
}

const FOLDED = [
  ...["Exp", "Log", "Sin", "Cos", "Atan", "Tanh", "Erf", "Sqrt", "Round"].map((name) => `${name}(a)`),
  ...["Pow", "Add", "Sub", "Mul", "Div", "Min", "Mod<fmod = 1>"].map((name) => `${name}(a, b)`),
  "CastLike(whole, a)",
];

for (const [type, dtype] of [
  ["float", "float32"],
  ["double", "float64"],
]) {
  test(`functions, NaNs and casts of ${dtype} constants fold to the same bits`, async () => {
    const model =
      writeModel(`g (${type}[${COUNT}] a, ${type}[${COUNT}] b) => (${FOLDED.map((_, i) => `${type}[${COUNT}] y${i}`)}) {
      whole = Cast<to = 6>(a)
      ${FOLDED.map((call, i) => `y${i} = ${call}`).join("\n")}
    }`);
    const constants = { a: numbers(dtype, true), b: numbers(dtype, false) };
    const { summary } = await assertSameBundles(model, constants, { backend: "js" });
    assert.equal(summary.backends[0].kernelCount, 1, "only the copying of results should be left");
  });
}

test("a NaN with a sign in ONNX's text gives the same bundle", async () => {
  const model = writeModel("g (float[2] x) => (float[2] y) <float[2] k = {-nan, nan}> { y = Mul(x, k) }");
  await assertSameBundles(model, {}, { backend: "js" });
});

const layers =
  writeModel(`g (float[1, 40, 6, 6] x, float[24, 40, 3, 3] f, float[24] s, float[864, 19] w) => (float[1, 19] y) {
  convolved = Conv<pads = [1, 1, 1, 1]>(x, f)
  variance = Exp(s)
  normalized = BatchNormalization(convolved, s, s, s, variance)
  flat = Flatten(normalized)
  y = MatMul(flat, w)
}`);
const parameters = { f: weights([24, 40, 3, 3], 1), s: weights([24], 2), w: weights([864, 19], 3) };

for (const width of ["f32", "f16", "int8", "int4"]) {
  test(`a Conv and a MatMul with ${width} weights give the same bundle`, async () => {
    await assertSameBundles(layers, parameters, { weights: width });
  });
}

test("the interpreter's Conv and MatMul give the same bits", async () => {
  const inputs = Object.entries({ x: weights([1, 40, 6, 6], 4), ...parameters }).map(
    (pair) => `--input=${pair.join("=")}`,
  );
  const digests = [];
  for (const program of [PROGRAM, commandIn(project)]) {
    const folder = newFolder();
    const { status, stderr } = await execute(program, ["interpret", layers, "-o", folder, ...inputs]);
    assert.equal(status, 0, stderr);
    digests.push(digestsIn(folder));
  }
  assert.deepEqual(Object.keys(digests[0]), ["output_0.npy"]);
  assert.deepEqual(digests[1], digests[0]);
});

test("a tensor whose size would wrap in 32 bits is refused", async () => {
  // 2^32 + 16 bytes.
  const model = writeModel(`g () => (float[?] y) <int64[1] size = {${2 ** 30 + 4}}> { y = ConstantOfShape(size) }`);
  const { status, stderr } = await execute(commandIn(project), ["interpret", model, "-o", newFolder()]);
  assert.equal(status, 3, stderr);
  assert.match(stderr, /out of memory.*native program/s);
});
