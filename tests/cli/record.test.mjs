// record, and check on what it saved.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { BACKENDS } from "../support/backends.mjs";
import { readTensor } from "../support/onnx_files.mjs";
import { compile, newFile, newFolder, webkiln, webkilnJson, writeModel } from "../support/program.mjs";
import { tensor } from "../support/tensors.mjs";
import { assertFails, check, npy } from "./fixtures.mjs";

const saved = (data, set, file) => readTensor(join(data, `test_data_set_${set}`, `${file}.pb`));
const verdicts = async (folder, data) => (await check(folder, data)).results.map(({ passed }) => passed);

async function record(model, ...words) {
  const data = newFolder();
  return { data, ...(await webkilnJson(["record", model, "-o", data, ...words])) };
}

/** A voice detector's ports: a state whose batch has no name, and a sample rate. */
const detector = (before, after, update = "Add") => `g (float[?,4] input, float[2,?,4] ${before}, int64 sr)
    => (float[?,4] output, float[?,?,?] ${after}) <float usual = {16000}, int64[1] first = {0}> {
  rate = Cast<to = 1>(sr)
  gain = Div(rate, usual)
  sound = Mul(input, gain)
  sum = ${update}(sound, ${before})
  ${after} = Tanh(sum)
  output = ReduceSum<keepdims = 0>(${after}, first)
}`;
const SOUND = ["--shape", "input=1x4", "--input", "sr=16000"];
const keeping = (before, after) => ["--state", `${before}=${after}`, "--shape", `${before}=2x1x4`];

test("record carries a recurrent state, and its data suits bundles with and without --state", async () => {
  const text = detector("state", "stateN");
  const { folder, model } = await compile(text, { backends: BACKENDS, options: keeping("state", "stateN") });
  const { data, state } = await record(model, ...SOUND);
  assert.deepEqual(state, [{ input: "state", output: "stateN" }]);
  assert.deepEqual(saved(data, 0, "input_1"), tensor("float32", [2, 1, 4], Array(8).fill(0)));
  assert.deepEqual(saved(data, 2, "input_1"), saved(data, 1, "output_1"));

  await webkilnJson(["record", model, "-o", data, "--input", `input=${npy(tensor("float32", [1, 4], [1, 2, 3, 4]))}`]);
  assert.deepEqual(saved(data, 3, "input_1"), saved(data, 2, "output_1"));
  assert.equal((await webkilnJson(["check", folder, "--data", data])).results.length, 4 * BACKENDS.length);
  assert.deepEqual(await verdicts((await compile(text)).folder, data), [true, true, true, true]);

  const wrong = await compile(detector("state", "stateN", "Sub"), { options: keeping("state", "stateN") });
  assert.deepEqual(await verdicts(wrong.folder, data), [true, false, false, false]);
});

test("check gives no verdict on a state that the bundle cannot have, and names the option for record", async () => {
  const { folder, model } = await compile(detector("memory", "kept"), { options: keeping("memory", "kept") });
  const noisy = await record(model, ...SOUND, "--shape", "memory=2x1x4");
  await assertFails(["check", folder, "--data", noisy.data], 2, /"memory"[\s\S]*record .* --state memory=kept/);
  const { data } = await record(model, ...SOUND, "--state", "memory=kept");
  assert.deepEqual(await verdicts(folder, data), [true, true, true]);
  await assertFails(["record", model, "-o", data, "--state", "memory=lost"], 2, /--state memory=lost names no/);
});

const DECODER = `g (float[batch,n,2] x, int64[batch,total] attention_mask, float[batch,length,2] "past_key_values.0.key")
    => (float[batch,1,2] y, float[batch,total,2] "present.0.key") <int64[1] middle = {1}> {
  "present.0.key" = Concat<axis = 1>("past_key_values.0.key", x)
  mask = Cast<to = 1>(attention_mask)
  row = Unsqueeze(mask, middle)
  y = MatMul(row, "present.0.key")
}`;

test("record grows a cache from nothing, with its mask, and starts afresh for another batch", async () => {
  const { folder, model } = await compile(DECODER, { backends: BACKENDS, options: ["--state", "auto"] });
  const { data } = await record(model, "--dim", "batch=1", "--dim", "n=3");
  await webkilnJson(["record", model, "-o", data, "--dim", "batch=2", "--dim", "n=1", "--sets", "2"]);
  assert.deepEqual(
    [0, 1, 2, 3, 4].map((set) => `${saved(data, set, "input_1").shape} ${saved(data, set, "input_2").shape}`),
    ["1,3 1,0,2", "1,6 1,3,2", "1,9 1,6,2", "2,1 2,0,2", "2,2 2,1,2"],
  );
  assert.equal((await webkilnJson(["check", folder, "--data", data])).results.length, 5 * BACKENDS.length);
});

test("a cache that the user sizes is noise, unless --state names it", async () => {
  const { folder, model } = await compile(DECODER, { options: ["--state", "auto"] });
  const sizes = ["--dim", "batch=1", "--dim", "n=1", "--dim", "length=4"];
  const sized = await record(model, ...sizes, "--dim", "total=5");
  assert.deepEqual([sized.state, saved(sized.data, 0, "input_2").shape], [[], [1, 4, 2]]);
  await assertFails(["check", folder, "--data", sized.data], 2, /--state past_key_values.0.key=present.0.key/);
  assert.deepEqual(await verdicts(folder, (await record(model, ...sizes, "--state", "auto")).data), [true, true, true]);
});

test("a pair that only looks like state is noise, since zeros would test nothing", async () => {
  const model = writeModel("g (float[3] image, float gain) => (float[3] image_out) { image_out = Mul(image, gain) }");
  const { data, state, sets } = await record(model);
  assert.deepEqual([state, sets.length], [[], 1]);
  assert.ok(saved(data, 0, "output_0").data.every((value) => value !== 0));
});

test("record says what it made up and what it ran on, and check points at an input that --const took", async () => {
  const { folder, model } = await compile(detector("state", "stateN"), { options: ["--const", "sr=16000"] });
  const data = newFolder();
  const { stdout, stderr } = await webkiln(["record", model, "-o", data, "--shape", "input=1x4"]);
  assert.match(stdout, /ONNX Runtime 1\.\d+\.\d+\nMade up the input "input", float32 \[1, 4\], as normal noise/);
  assert.match(stderr, /warning: made up the input "sr", int64 \[\], as ones\n.*--input sr=NUMBER/);
  assert.match((await check(folder, data)).results[0].message, /the data has the input "sr" = 1/);

  const given = await record(model, ...SOUND);
  assert.deepEqual(given.madeUp, [{ name: "input", dtype: "float32", shape: [1, 4], values: "normal noise" }]);
  assert.deepEqual(await verdicts(folder, given.data), [true, true, true]);
});

const FOREST = `<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3]>
forest (float[n,1] x) => (int64[n] label, float[n,2] probabilities) {
  label, probabilities = ai.onnx.ml.TreeEnsembleClassifier<classlabels_int64s = [0, 1],
    nodes_treeids = [0, 0, 0], nodes_nodeids = [0, 1, 2], nodes_modes = ["BRANCH_LEQ", "LEAF", "LEAF"],
    nodes_featureids = [0, 0, 0], nodes_values = [0.5, 0.0, 0.0],
    nodes_truenodeids = [1, 0, 0], nodes_falsenodeids = [2, 0, 0],
    class_treeids = [0, 0], class_nodeids = [1, 2], class_ids = [0, 0], class_weights = [0.125, 0.75]>(x)
}`;

test("record gives a two-class forest its probabilities, and the bundle passes", async () => {
  const { folder, model } = await compile(FOREST);
  const { data } = await record(model, "--input", `x=${npy(tensor("float32", [2, 1], [0, 1]))}`);
  assert.deepEqual([...saved(data, 0, "output_1").data], [0.875, 0.125, 0.25, 0.75]);
  assert.deepEqual(await verdicts(folder, data), [true]);
});

test("record refuses an ONNX Runtime that is wrong for the model, and only for that model", async () => {
  const mock = newFile("sitecustomize.py", 'import onnxruntime\nonnxruntime.__version__ = "1.26.0"\n');
  const options = { env: { ...process.env, PYTHONPATH: dirname(mock) } };
  const data = newFolder();
  const recording = (text) => ["record", writeModel(text), "-o", data, "--dim", "n=1"];
  await assertFails(recording(FOREST), 4, /1\.26\.0 gives wrong values for TreeEnsembleClassifier.*1\.32/, options);
  assert.deepEqual(readdirSync(data), []);
  const { onnxRuntime } = await webkilnJson(recording("g (float[n] x) => (float[n] y) { y = Neg(x) }"), options);
  assert.equal(onnxRuntime, "1.26.0");
});
