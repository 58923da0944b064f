// Each layout gives ONNX Runtime's greedy tokens: for a prompt of several pieces, a second turn, an edit and a repeat.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { Site } from "../runtime/support/site.mjs";
import { BACKENDS, isGpu } from "../support/backends.mjs";
import { webkilnJson, writtenBy } from "../support/program.mjs";
import { compileFolder, converse, writeFolder } from "./folders.mjs";

const root = await writtenBy(join(import.meta.dirname, "decoders.py"));
const newVisitor = await launchChromium();
const STRICT = { "Content-Security-Policy": "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'" };

const decoder = { filename: "built.onnx", head_size: 16 };
const LAYOUTS = {
  genai: [{ "genai_config.json": { model: { decoder, eos_token_id: [] } } }, BACKENDS],
  optimum: [{ "config.json": { eos_token_id: [] } }, BACKENDS.filter((backend) => backend !== "webgpu")],
  merged: [{ "config.json": { eos_token_id: [] } }, BACKENDS.filter((backend) => !isGpu(backend))],
};

for (const [layout, [files, backends]] of Object.entries(LAYOUTS)) {
  if (!backends.length) continue;
  test(layout, async (t) => {
    const { folder, outputs } = await compileFolder(writeFolder(files, join(root, layout)), ["js", ...backends]);
    assert.deepEqual(outputs, [{ name: "logits", dtype: "float32", shape: [1, 1, 40] }]);
    const turns = JSON.parse(readFileSync(join(root, `${layout}.json`)));
    const calls = turns.map(({ prompt, ids }) => [prompt, { maxTokens: ids.length }]);
    const idsIn = (answers) => answers.map(({ ids }) => ids);

    await t.test("no step has the logits of more than one position", async () => {
      const { steps } = (await webkilnJson(["inspect", folder])).backends[0];
      const wide = steps.map(({ output }) => output).filter((output) => /\b40\]/.test(output));
      assert.notDeepEqual(wide, []);
      for (const output of wide) assert.match(output, /\[(1, )+40\]/);
    });
    // A merged decoder reads its use_cache_branch.
    if (layout !== "merged")
      await t.test("no run waits for a size that the backend computes", () => {
        const descriptors = readdirSync(folder).filter((name) => backends.some((it) => name.match(`^${it}\\..*json$`)));
        assert.equal(descriptors.length, backends.length);
        for (const name of descriptors) {
          assert.doesNotMatch(readFileSync(join(folder, name), "utf8"), /"op":"read"/);
        }
      });
    await t.test("run rejects padding", async () => {
      const model = await (await import(pathToFileURL(join(folder, "index.js")))).load({ backend: "js" });
      const row = (...data) => ({ data, shape: [1, data.length] });
      const given = {
        input_ids: row(1, 2),
        attention_mask: row(0, 1),
        position_ids: row(0, 1),
        use_cache_branch: false,
      };
      const inputs = Object.fromEntries(model.inputs.map(({ name }) => [name, given[name]]));
      await assert.rejects(model.run(inputs), /attention_mask must be all ones, but element 0 is not/);
    });
    for (const backend of backends) {
      await t.test(backend, async (t) => {
        if (!isGpu(backend)) {
          const url = pathToFileURL(join(folder, "index.js")).href;
          return assert.deepEqual(idsIn(await converse({ url, backend, calls })), idsIn(turns));
        }
        const site = await Site.start(t, folder, STRICT);
        const scenario = { url: "/index.js", backend, worker: backend === "webgpu", calls };
        const { value, error, violations } = await site.run(await newVisitor(t), converse, scenario);
        assert.deepEqual([error, violations], [undefined, []]);
        assert.deepEqual(idsIn(value), idsIn(turns));
      });
    }
  });
}

test("the error of smaller weights is measured from an empty cache", async () => {
  const { weights } = await compileFolder(writeFolder({}, join(root, "optimum")), ["js"], ["--weights", "f16"]);
  assert.deepEqual(
    weights.errors?.map(({ output }) => output),
    ["logits"],
  );
});
