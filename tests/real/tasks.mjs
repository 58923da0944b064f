// Published models give the answers of Python's sentence-transformers and transformers, which are in answers.json.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { Site } from "../runtime/support/site.mjs";
import { folderOf, readJson } from "../support/catalogue.mjs";
import { newFolder, ROOT, webkilnJson } from "../support/program.mjs";
import { answersOf } from "../tasks/calls.mjs";

const backends = (process.env.WEBKILN_BACKENDS ?? "wasm,webgpu").split(",");
const newVisitor = await launchChromium(["--enable-dawn-features=disable_workgroup_init"]);

const near = (found, wanted, tolerance, what) =>
  assert.ok(Math.abs(found - wanted) <= tolerance, `${what}: ${found}, not ${wanted}`);

const CHECKS = {
  embed(found, { vector, input }) {
    assert.equal(found.length, vector.length);
    for (const [at, value] of vector.entries()) near(found[at], value, 2e-5, input.slice(0, 40));
  },
  classify(found, { scores, file, input }) {
    assert.deepEqual(
      found.map(({ label }) => label),
      scores.map(({ label }) => label),
    );
    for (const [at, { score }] of scores.entries())
      near(found[at].score, score, 1e-3 * score + 1e-6, file ?? JSON.stringify(input).slice(0, 60));
  },
  transcribe({ text, segments }, wanted) {
    assert.equal(text, wanted.text);
    const rounded = ({ start, end, text }) => [start.toFixed(2), end.toFixed(2), text];
    assert.deepEqual(segments.map(rounded), wanted.segments.filter(({ text }) => text).map(rounded));
  },
};

for (const name of readJson(ROOT, "bench/catalogue/groups.json").tasks) {
  for (const backend of backends) {
    test(`${name} on ${backend}`, async (t) => {
      const [source, bundle] = [folderOf(name), newFolder()];
      const { task: method } = await webkilnJson(["compile", source, "-o", bundle, "--backend", backend]);
      assert.equal(method, name.split("-")[0]);
      const site = await Site.start(t, bundle);
      site.patienceMs = 3_600_000;
      const wanted = readJson(source, "answers.json");
      const fileOf = (file) => ({ base64: readFileSync(join(source, file), "base64") });
      // Texts go together, so that they are batched.
      const calls = wanted[0].file
        ? wanted.map(({ file, options }) => [fileOf(file), options])
        : [[wanted.map(({ input }) => input)]];
      const { value, error } = await site.run(await newVisitor(t), answersOf, {
        url: "/index.js",
        backend,
        method,
        calls,
      });
      assert.equal(error, undefined);
      const found = wanted[0].file ? value : value[0];
      for (const [at, answer] of wanted.entries()) CHECKS[method](found[at], answer);
    });
  }
}
