// Encoders, support vector machines and maps, as scikit-learn's pipelines are exported.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { testGraph } from "../support/graphs.mjs";
import { random, recordedRuns } from "../support/onnx_runtime.mjs";
import { compile, newFile, newFolder, webkiln, webkilnJson } from "../support/program.mjs";
import { noise, npyFile } from "../support/tensors.mjs";
import { typeCheck } from "../support/types.mjs";

const classical = (graph, version = 4) =>
  `<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : ${version}]> ${graph}`;
const reals = (count, seed, size = 1) => `[${noise(count, seed).map((x) => (x * size).toFixed(4))}]`;

function againstOnnxRuntime(name, graph, inputs) {
  testGraph(name, classical(graph), { runs: recordedRuns(classical(graph), [inputs]) });
}

for (const [kernel, counts, isCalibrated] of [
  ["RBF", [3, 2, 4, 3], true],
  ["LINEAR", [3, 4], true],
  ["POLY", [2, 3, 3], false],
  ["SIGMOID", [4, 2], false],
]) {
  const [classes, vectors] = [counts.length, counts.reduce((a, b) => a + b)];
  const pairs = (classes * (classes - 1)) / 2;
  againstOnnxRuntime(
    `a support vector machine of ${classes} classes with the kernel ${kernel}`,
    `g (float[n, 3] x) => (int64[n] label, float[n, ?] scores, float[n, 1] value) {
      label, scores = ai.onnx.ml.SVMClassifier<classlabels_ints = [${counts.map((_, at) => 10 - at)}], vectors_per_class = [${counts}],
        kernel_type = "${kernel}", kernel_params = [0.7, -0.5, 3.0], support_vectors = ${reals(3 * vectors, 1)},
        coefficients = ${reals(vectors * (classes - 1), 2, 2)}, rho = ${reals(pairs, 3, 0.2)}
        ${isCalibrated ? `, prob_a = ${reals(pairs, 4, 3)}, prob_b = ${reals(pairs, 5)}` : ""}>(x)
      value = ai.onnx.ml.SVMRegressor<n_supports = 4, kernel_type = "${kernel}", kernel_params = [0.7, -0.5, 3.0],
        support_vectors = ${reals(12, 6)}, coefficients = ${reals(4, 7)}, rho = [0.25], one_class = ${+isCalibrated}>(x)
    }`,
    { x: random(9, 3) },
  );
}

againstOnnxRuntime(
  "numbers are encoded, imputed and joined",
  `g (int64[n, 2] codes, float[n, 2] x) => (float[n, 2, 3] hot, float[n, 2] mapped, int64[n, 2] found, int64[n, 2] filled, float[n, 5] joined) {
    hot = ai.onnx.ml.OneHotEncoder<cats_int64s = [7, -2, 0]>(codes)
    mapped = ai.onnx.ml.LabelEncoder<keys_int64s = [7, 0], values_floats = [0.5, 1.5], default_float = 9.0>(codes)
    found = ai.onnx.ml.LabelEncoder<keys_floats = [0.25, 3.0], values_int64s = [4, 5]>(x)
    filled = ai.onnx.ml.Imputer<replaced_value_int64 = 7, imputed_value_int64s = [100, 200]>(codes)
    joined = ai.onnx.ml.FeatureVectorizer<inputdimensions = [3, 2]>(x, mapped)
  }`,
  { codes: { shape: [2, 2], data: [7, 0, 5, 7] }, x: { shape: [2, 2], data: [3, 0.25, 1, 3] } },
);

/** A missing clay counts as porcelain. The scores are 1 for porcelain, and 2 for a salt glaze. */
const PIPELINE =
  classical(`g (string[n, 1] clay, string[n, 1] glaze) => (string[n] label, seq(map(string, float)) scores)
    <string[1] usual = {"porcelain"}, string[2] names = {"white", "grès"}, int64[1] flat = {-1}, int64[2] rows = {-1, 5},
    int64[1] first = {0}, int64[1] second = {1}, float[5, 2] weights = {0, 0, 1, 0, 0, 0, 0, 2, 0, 0}> {
  missing = ai.onnx.ml.LabelEncoder<keys_strings = [""], values_int64s = [1], default_int64 = 0>(clay)
  is_missing = Cast<to = 9>(missing)
  filled = Where(is_missing, usual, clay)
  both = Concat<axis = 1>(filled, glaze)
  clays = ai.onnx.ml.ArrayFeatureExtractor(both, first)
  glazes = Gather<axis = 1>(both, second)
  hot_clays = ai.onnx.ml.OneHotEncoder<cats_strings = ["陶土", "porcelain"]>(clays)
  hot_glazes = ai.onnx.ml.OneHotEncoder<cats_strings = ["ash", "salt", "none"], zeros = 0>(glazes)
  hot = Concat<axis = 2>(hot_clays, hot_glazes)
  features = Reshape(hot, rows)
  sums = MatMul(features, weights)
  best = ArgMax<axis = 1>(sums)
  chosen = ai.onnx.ml.ArrayFeatureExtractor(names, best)
  label = Reshape(chosen, flat)
  scores = ai.onnx.ml.ZipMap<classlabels_strings = ["white", "grès"]>(sums)
}`);
const column = (...data) => ({ data, shape: [data.length, 1] });

test("strings go in, and labels with their scores come out", async () => {
  const { folder } = await compile(PIPELINE, { backends: ["wasm"] });
  for (const worker of [false, true]) {
    const model = await (await import(join(folder, "index.js"))).load({ worker });
    await assert.rejects(model.run({ clay: column("陶土"), glaze: column("lead") }), /none of the categories/);
    await assert.rejects(model.run({ clay: column(3), glaze: column("ash") }), /"clay": expected an array of strings/);
    assert.deepEqual(
      await model.run({ clay: column("", "never seen", "陶土"), glaze: column("ash", "salt", "none") }),
      {
        label: { data: ["white", "grès", "white"], shape: [3], dtype: "string" },
        scores: {
          data: Float32Array.of(1, 0, 0, 2, 0, 0),
          shape: [3, 2],
          dtype: "float32",
          columns: ["white", "grès"],
        },
      },
    );
    assert.deepEqual([model.inputs[0].dtype, model.outputs[1].columns], ["string", ["white", "grès"]]);
    model.dispose();
  }
  const program = join(folder, "use.ts");
  writeFileSync(
    program,
    `import { load } from "./index.js";
    const model = await load();
    const { scores } = await model.run({ clay: { data: ["any"], shape: [1, 1] }, glaze: { data: ["ash"], shape: [1, 1] } });
    export const known = [scores.columns, model.inputs[0].dtype === "string" && model.inputs[0].strings];`,
  );
  const { status, stdout } = await typeCheck(program, folder);
  assert.equal(status, 0, stdout);
});

test("record, check, run and bench take strings, on every backend", async () => {
  const { folder, model } = await compile(PIPELINE, { backends: ["js", "wasm", "webgpu", "webgl"] });
  const unicode = Buffer.from(Uint32Array.from("salt" + "ash\0", (it) => it.codePointAt(0)).buffer);
  const glazes = ["--input", `glaze=${newFile("glazes.npy", npyFile({ descr: "<U4", shape: [2, 1] }, unicode))}`];
  const data = newFolder();
  await webkilnJson(["record", model, "-o", data, ...glazes, "--sets", "2"]);
  await webkilnJson(["record", model, "-o", data, "--input", "clay=never seen", "--input", "glaze=salt"]);
  assert.equal((await webkilnJson(["check", folder, "--data", data])).passed, true);
  const other = await compile(PIPELINE.replace("0, 2, 0, 0}", "0, 3, 0, 0}"));
  assert.equal((await webkiln(["check", other.folder, "--data", data])).status, 1);

  const { outputs } = await webkilnJson(["run", folder, "--input", "clay=陶土", "--input", "glaze=salt"]);
  assert.deepEqual(
    outputs.map(({ data }) => data),
    [["grès"], [0, 2]],
  );
  await webkilnJson(["bench", folder, "--backend", "js", "--runs", "1", "--input", "glaze=salt"]);
});

test("an output that would repeat an unknown string is refused", () =>
  assert.rejects(
    compile(
      classical(`g (string[n] x) => (string[n] y, int64[n] z) {
      y = Identity(x)
      z = ai.onnx.ml.CategoryMapper<cats_strings = ["a"], cats_int64s = [1]>(x) }`),
    ),
    /output "y" repeats strings of an input/,
  ));
