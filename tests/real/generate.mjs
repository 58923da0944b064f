// Tiny seeded models of each family answer as under transformers, across a second turn and an edit.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { compileFolder, converse } from "../generate/folders.mjs";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { Site } from "../runtime/support/site.mjs";
import { folderOf, readJson } from "../support/catalogue.mjs";

const root = folderOf("decoders");
const exported = readdirSync(root).filter((name) => /-(optimum|genai)$/.test(name));
assert.equal(exported.length, 13);
const backends = (process.env.WEBKILN_BACKENDS ?? "wasm,webgpu").split(",");
const newVisitor = await launchChromium(["--enable-dawn-features=disable_workgroup_init"]);

for (const name of exported) {
  test(name, async (t) => {
    const turns = readJson(root, `${name.split("-")[0]}.json`);
    const calls = turns.map(({ messages, maxTokens }) => [messages, { maxTokens }]);
    const site = await Site.start(t, (await compileFolder(join(root, name), backends)).folder);
    for (const backend of backends) {
      const { value, error } = await site.run(await newVisitor(t), converse, { url: "/index.js", backend, calls });
      assert.deepEqual(
        value ?? error,
        turns.map(({ ids, text }) => ({ ids, text })),
      );
    }
  });
}
