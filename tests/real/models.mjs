// ResNet-18 and MiniLM, as people get them.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { largestMagnitude } from "../../runtime/commands/tensors/comparison.ts";
import { startServer } from "../examples/readme.mjs";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { folderOf, readJson } from "../support/catalogue.mjs";
import { readTensor } from "../support/onnx_files.mjs";
import { execute, newFolder, PROGRAM, ROOT, webkilnJson } from "../support/program.mjs";
import { mismatch, tensor } from "../support/tensors.mjs";

const newVisitor = await launchChromium();

async function compile(name, ...options) {
  const bundle = join(newFolder(), name);
  await webkilnJson(["compile", join(folderOf(name), "model.onnx"), "-o", bundle, ...options]);
  return bundle;
}

/** Runs the first data set in a page of `webkiln serve`, and notes which of the bundle's files the run fetched. */
async function runServed(t, name, bundle) {
  const folder = folderOf(name);
  const [{ inputs, outputs }] = readJson(folder, "info.json").sets;
  const feed = inputs.map(({ name, file, shape }) => [
    name,
    { shape, data: Array.from(readTensor(join(folder, file)).data, Number) },
  ]);
  const url = await startServer(t, `"${PROGRAM}" serve "${bundle}" --port 0`);
  const { context } = await newVisitor(t);
  const page = await context.newPage();
  // Any document of that origin will do, and this one loads nothing.
  await page.goto(`${url}package.json`);
  const fetched = new Set();
  context.on("request", (request) => request.url().startsWith(url) && fetched.add(request.url().slice(url.length)));
  const result = await page.evaluate(
    async (json) => {
      const model = await (await import("/index.js")).load({ backend: "wasm" });
      const feed = JSON.parse(json);
      for (const { name, dtype } of model.inputs) {
        if (dtype === "float32") feed[name].data = new Float32Array(feed[name].data);
      }
      const [output] = Object.values(await model.run(feed));
      return { variant: model.variant, values: Array.from(output.data) };
    },
    JSON.stringify(Object.fromEntries(feed)),
  );
  fetched.delete("favicon.ico");
  return { ...result, fetched: [...fetched], expected: readTensor(join(folder, outputs[0].file)).data };
}

test("one bundle of each matches ONNX Runtime in Chromium, on js and wasm, at every size", async () => {
  const { stdout, stderr } = await execute(join(ROOT, "scripts/zoo"), ["resnet18", "minilm", "--backend", "js,wasm"]);
  assert.match(stdout, /^2 passed, 0 failed$/m, stdout + stderr);
});

for (const name of ["resnet18", "minilm"]) {
  test(`${name}, compiled with the defaults and served, is right on relaxed SIMD`, async (t) => {
    const { variant, values, expected } = await runServed(t, name, await compile(name));
    assert.equal(variant, "relaxed");
    const [actual, wanted] = [values, expected].map((all) => tensor("float32", [all.length], all));
    assert.equal(mismatch(actual, wanted, { rtol: 0, atol: 1e-4 * largestMagnitude(wanted) }), undefined);
  });
}

test("ResNet-18 on wasm is small in code and in memory", async (t) => {
  const bundle = await compile("resnet18", "--backend", "wasm");
  const { fetched } = await runServed(t, "resnet18", bundle);
  const code = fetched.filter((file) => !file.endsWith(".bin"));
  assert.ok(
    code.some((file) => file.endsWith(".wasm")),
    `fetched only ${fetched}`,
  );
  const gzipped = code.reduce((sum, file) => sum + gzipSync(readFileSync(join(bundle, file))).length, 0);
  t.diagnostic(`${gzipped} bytes gzipped: ${code}`);
  assert.ok(gzipped <= 60_000, `${gzipped} bytes`);

  // The most that is ever alive is the first pooling's input and output.
  const alive = 4 * 64 * (112 * 112 + 56 * 56);
  const files = readdirSync(bundle, { recursive: true }).filter((file) => file.endsWith(".json"));
  const { arenaBytes, prepare, steps } = files
    .map((file) => readJson(bundle, file))
    .find(({ backend }) => backend === "wasm");
  t.diagnostic(`${arenaBytes} bytes of activations, for ${alive} alive`);
  // Only `init` may allocate beside the arena, and what it makes are weights.
  assert.deepEqual(
    [...prepare, ...steps].filter(({ op }) => op === "allocate"),
    [],
  );
  assert.ok(arenaBytes > 0 && arenaBytes <= 1.5 * alive, `${arenaBytes} bytes`);
});
