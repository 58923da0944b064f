// The npm package on real models, and from a git URL.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { dataFolder, snapshot } from "../cli/fixtures.mjs";
import { folderOf, readJson } from "../support/catalogue.mjs";
import { OLDEST_NODE } from "../support/oldest_node.mjs";
import { commandIn, newProject } from "../support/package.mjs";
import { execute, newFolder, ROOT, webkilnJson } from "../support/program.mjs";
import { fromBytes } from "../support/tensors.mjs";

async function succeed(program, words, options) {
  const { status, stdout, stderr } = await execute(program, words, options);
  assert.equal(status, 0, stdout + stderr);
  return stdout;
}

const onnx = (name) => ({ model: join(folderOf(name), "model.onnx"), data: folderOf(name) });

/** Its reference values are TensorFlow.js's own, as raw bytes. */
function tensorFlow(name) {
  const folder = folderOf(name);
  const [{ inputs, outputs }] = readJson(folder, "info.json").sets;
  const read = ({ dtype, shape, file }) => fromBytes(dtype, shape, readFileSync(join(folder, file)));
  const data = dataFolder({ inputs: inputs.map(read), outputs: outputs.map(read) });
  return { model: join(folder, "model.json"), data, extension: "npy" };
}

const command = commandIn(await newProject());
const MODELS = { "ResNet-18": onnx("resnet18"), MiniLM: onnx("minilm"), BlazeFace: tensorFlow("human@blazeface") };

for (const [name, { model, data, extension = "pb" }] of Object.entries(MODELS)) {
  const native = newFolder();
  const { inputs, outputs } = await webkilnJson(["compile", model, "-o", native]);
  for (const [age, node] of Object.entries({ oldest: join(OLDEST_NODE, "node"), newest: process.execPath })) {
    test(`with nothing but the ${age} Node, the package compiles, runs and checks ${name}`, async () => {
      const [bin, bundle] = [newFolder(), newFolder()];
      symlinkSync(node, join(bin, "node"));
      const packaged = async (...words) =>
        JSON.parse(await succeed(command, [...words, "--json"], { env: { PATH: bin } }));
      await packaged("compile", model, "-o", bundle);
      assert.deepEqual(snapshot(bundle), snapshot(native));
      const given = inputs.map(
        (input, i) => `${input.name}=${join(data, "test_data_set_0", `input_${i}.${extension}`)}`,
      );
      const ran = await packaged("run", bundle, "-o", newFolder(), "--input", ...given);
      assert.deepEqual([ran.backend, ran.outputs.length], ["wasm", outputs.length]);
      assert.equal((await packaged("check", bundle, "--data", data, "--backend", "wasm")).passed, true);
    });
  }
}

test("npm installs the last commit from a git URL", async () => {
  const cwd = join(newFolder(), "app");
  mkdirSync(cwd);
  writeFileSync(join(cwd, "package.json"), '{ "private": true }');
  const commit = (await succeed("git", ["rev-parse", "HEAD"], { cwd: ROOT })).trim();
  await succeed("npm", ["install", `git+file://${ROOT}#${commit}`, "--no-audit", "--no-fund"], { cwd });
  const digits = join(ROOT, "examples/digits");
  await succeed(commandIn(cwd), ["compile", join(digits, "digits.onnx"), "-o", "model"], { cwd });
  await succeed(commandIn(cwd), ["check", "model", "--data", digits, "--backend", "wasm"], { cwd });
});
