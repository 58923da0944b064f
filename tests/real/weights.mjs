// What --weights does to ResNet-18, on photographs from scikit-learn and scikit-image.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { photograph } from "../../bench/human/downloads.ts";
import { startServer } from "../examples/readme.mjs";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { runOn } from "../support/backends.mjs";
import { folderOf, readJson } from "../support/catalogue.mjs";
import { readTensor } from "../support/onnx_files.mjs";
import { newFile, newFolder, PROGRAM, webkilnJson } from "../support/program.mjs";
import { tensor, toNpy } from "../support/tensors.mjs";

const folder = folderOf("resnet18");
const model = join(folder, "model.onnx");
const samples = dirname(await photograph());
const PHOTOGRAPHS = [
  ...["photograph_0.jpg", "photograph_1.jpg"].map((name) => join(folder, name)),
  ...["astronaut.png", "camera.png", "chelsea.png", "coffee.png", "motorcycle_left.png", "rocket.jpg"].map((name) =>
    join(samples, name),
  ),
];
const newVisitor = await launchChromium();

async function compile(...options) {
  const bundle = newFolder();
  const { weights } = await webkilnJson(["compile", model, "-o", bundle, "--backend", "wasm", ...options]);
  return { bundle, ...weights };
}

/** Each photograph as the model's input, made by `model.image`. */
async function inputsOf(t, bundle) {
  const url = await startServer(t, `"${PROGRAM}" serve "${bundle}" --port 0`);
  const page = await (await newVisitor(t)).context.newPage();
  await page.goto(`${url}package.json`);
  const inputs = await page.evaluate(
    async (files) => {
      const loaded = await (await import("/index.js")).load();
      const imagenet = { fit: "cover", mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225] };
      const blobs = files.map((file) => new Blob([Uint8Array.fromBase64(file)]));
      return Promise.all(blobs.map((blob) => loaded.image(blob, imagenet)));
    },
    PHOTOGRAPHS.map((file) => readFileSync(file, "base64")),
  );
  return inputs.map(({ shape, data }) => tensor("float32", shape, data));
}

const labels = readJson(folder, "labels.json");
const topClass = ({ data }) => labels[data.indexOf(Math.max(...data))];

test("smaller weights", async (t) => {
  const whole = await compile();
  const inputs = await inputsOf(t, whole.bundle);
  const data = newFolder();
  for (const x of inputs)
    await webkilnJson(["record", model, "-o", data, "--input", `x=${newFile("x.npy", toNpy(x))}`]);
  const logits = inputs.map((_, n) => readTensor(join(data, `test_data_set_${n}/output_0.pb`)));
  const expected = logits.map(topClass);
  t.diagnostic(`ONNX Runtime sees: ${expected.join("; ")}`);

  for (const [storage, shrinkage, mostError] of [
    ["f16", 1.95, 0.001],
    ["int8", 3.9, 0.015],
    ["int4", 6.8, 0.1],
  ]) {
    await t.test(storage, async (t) => {
      const { bundle, bytes, errors } = await compile("--weights", storage, "--data", data);
      const feeds = inputs.map((x) => ({ x }));
      const classes = (await runOn(bundle, "wasm", feeds)).map(({ outputs }) => topClass(outputs.logits));
      const kept = classes.filter((label, n) => label === expected[n]).length;
      t.diagnostic(`${bytes} of ${whole.bytes} bytes, error ${errors[0].relativeRms}, ${kept} top classes kept`);
      assert.ok(whole.bytes / bytes >= shrinkage);
      assert.ok(errors[0].relativeRms > 0 && errors[0].relativeRms < mostError);
      if (storage !== "int4") assert.deepEqual(classes, expected);
    });
  }
});
