// How compile finds its way in a folder, and what it says of one that cannot generate.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { newFolder, webkiln, webkilnJson } from "../support/program.mjs";
import { compileFolder, counter, SPEAKER, writeFolder } from "./folders.mjs";

const variants = writeFolder({ "onnx/model_q4.onnx": SPEAKER, "onnx/model_fp16.onnx": counter(), "config.json": {} });
const vocabularyOf = ({ outputs }) => outputs[0].shape[2];

test("a variant is chosen by its suffix or by its file, also without a task", async () => {
  assert.equal(vocabularyOf(await compileFolder(variants, ["js"], ["--variant", "q4"])), 15);
  assert.equal(vocabularyOf(await compileFolder(join(variants, "onnx/model_fp16.onnx"))), 70);
  const plain = join(newFolder(), "bundle");
  assert.equal(vocabularyOf(await webkilnJson(["compile", variants, "-o", plain, "--variant", "fp16"])), 70);
  for (const file of ["index.js", "index.d.ts"]) {
    assert.doesNotMatch(readFileSync(join(plain, file), "utf8"), /repetitionPenalty/);
  }
});

const broken = (files) => writeFolder({ "model.onnx": SPEAKER, ...files });
const changed = (from, to) => broken({ "model.onnx": SPEAKER.replaceAll(from, to) });

for (const [name, source, status, message, words = []] of [
  ["no such folder", join(variants, "absent"), 2, /no such file or folder/],
  ["no ONNX file", writeFolder({}), 2, /has no model\.onnx or .*\n.*export the model/],
  ["several variants", variants, 2, /give --variant fp16, or --variant q4/],
  ["no such variant", broken({}), 2, /no model_q8\.onnx.*\n.*give no --variant/, ["--variant", "q8"]],
  ["no tokenizer", broken({ "tokenizer.json": undefined }), 2, /has no tokenizer\.json/],
  ["a tokenizer that is none", broken({ "tokenizer.json": {} }), 3, /is no tokenizer/],
  ["a file cut short", broken({ "config.json": '{"a":' }), 3, /config\.json is not valid JSON: .*line 1/],
  ["a wrong setting", broken({ "generation_config.json": { top_p: 2 } }), 3, /top_p must be a number from 0 to 1/],
  ["no logits", changed("logits", "states"), 3, /cannot generate text/],
  ["no cache", changed("past", "other"), 3, /has no cache/],
  ["a cache that is not handed back", changed("present", "other"), 3, /takes the cache "past", but has no output/],
  ["a picture", changed("input_ids, float", "input_ids, float[3] pixels, float"), 3, /"pixels", which generate/],
]) {
  test(`compile names the fault: ${name}`, async () => {
    const ended = await webkiln(["compile", source, "-o", join(newFolder(), "bundle"), "--task=generate", ...words]);
    assert.match(ended.stderr, message);
    assert.equal(ended.status, status);
  });
}

test("an unknown task is refused", async () => {
  const { status, stderr } = await webkiln(["compile", variants, "-o", join(newFolder(), "bundle"), "--task=dream"]);
  assert.match(stderr, /--task cannot be "dream"\n.*generate/);
  assert.equal(status, 2);
});
