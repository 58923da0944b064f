// scikit-learn's pipelines, as skl2onnx exports them, give scikit-learn's own answers on every backend.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { Site } from "../runtime/support/site.mjs";
import { BACKENDS } from "../support/backends.mjs";
import { folderOf, readJson } from "../support/catalogue.mjs";
import { newFolder, webkilnJson } from "../support/program.mjs";

const root = folderOf("pipelines");
const newVisitor = await launchChromium(["--enable-dawn-features=disable_workgroup_init"]);

/** Runs in the page. */
async function predict({ backend, columns }) {
  const model = await (await import("/index.js")).load({ backend });
  const inputs = model.inputs.map(({ name, dtype }) => {
    const values = Object.values(columns[name]);
    const data = dtype === "float32" ? Float32Array.from(values, (x) => x ?? Number.NaN) : values;
    return [name, { data, shape: [data.length, 1] }];
  });
  const [labels, scores] = Object.values(await model.run(Object.fromEntries(inputs)));
  const plain = (tensor) => tensor && Array.from(tensor.data, (x) => (typeof x === "bigint" ? Number(x) : x));
  return { labels: plain(labels), scores: plain(scores), classes: scores?.columns };
}

function assertNear(found, wanted) {
  assert.equal(found.length, wanted.length);
  for (const [at, x] of wanted.entries())
    assert.ok(found[at] === x || Math.abs(found[at] - x) < 1e-4, `${at}: ${found[at]}, not ${x}`);
}

for (const name of readdirSync(root)) {
  test(name, async (t) => {
    const [model, bundle, data] = [join(root, name, "model.onnx"), newFolder(), newFolder()];
    await webkilnJson(["compile", model, "-o", bundle]);
    const { columns, labels, classes, probabilities } = readJson(root, `${name}/answers.json`);
    const [site, visitor] = [await Site.start(t, bundle), await newVisitor(t)];
    for (const backend of BACKENDS) {
      const { value, error } = await site.run(visitor, predict, { backend, columns });
      assert.equal(error, undefined);
      assertNear(value.labels, labels);
      if (!probabilities) continue;
      assert.deepEqual(value.classes, classes);
      assertNear(value.scores, probabilities.flat());
    }
    const shapes = Object.keys(columns).flatMap((input) => ["--shape", `${input}=20x1`]);
    await webkilnJson(["record", model, "-o", data, ...shapes]);
    assert.equal((await webkilnJson(["check", bundle, "--data", data, "--backend", "wasm"])).passed, true);
  });
}
