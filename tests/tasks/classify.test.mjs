import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { Site } from "../runtime/support/site.mjs";
import { BACKENDS } from "../support/backends.mjs";
import { typeCheck } from "../support/types.mjs";
import { compileTask, loadTask, looker, rounded, textFolder } from "./folders.mjs";

/** Its logits are the number of tokens in the first text, and in the second, with their special tokens. */
const COUNTER = `g (int64[batch, n] input_ids, int64[batch, n] attention_mask, int64[batch, n] token_type_ids) => (float[batch, 2] logits)
  <int64[1] axis = {1}> {
  all = ReduceSum(attention_mask, axis)
  second = ReduceSum(token_type_ids, axis)
  first = Sub(all, second)
  counts = Concat<axis = 1>(first, second)
  logits = Cast<to = 1>(counts)
}`;
const counter = (config, files) =>
  textFolder(COUNTER, {
    "config.json": {
      architectures: ["BertForSequenceClassification"],
      id2label: { 0: "first", 1: "second" },
      ...config,
    },
    ...files,
  });
const sigmoid = (x) => 1 / (1 + Math.exp(-x));
const scores = (object) => rounded(Object.entries(object).map(([label, score]) => ({ label, score })));

test("texts and pairs get a softmax, best first", async (t) => {
  const model = await loadTask(t, counter());
  const pair = { text: "a", pair: "b c d" };
  assert.deepEqual(rounded(await model.classify("a")), scores({ first: sigmoid(3), second: sigmoid(-3) }));
  assert.deepEqual(rounded(await model.classify([pair, ""], { top: 1 })), [
    scores({ second: sigmoid(1) }),
    scores({ first: sigmoid(2) }),
  ]);
  await assert.rejects(model.classify(), /expected a string or \{ text, pair \}, got Undefined/);
  await assert.rejects(model.classify(new Blob()), /this model reads text/);
  await assert.rejects(model.classify({ text: "a", text_pair: "b" }), /named pair, and not text_pair/);
  await assert.rejects(model.classify("a", { top: 0 }), /top: expected a whole number from 1, got 0/);
  assert.equal((await model.classify(pair))[0].label, "second");
});

test("labels that do not exclude each other get a sigmoid", async (t) => {
  const model = await loadTask(t, counter({ problem_type: "multi_label_classification", id2label: undefined }));
  assert.deepEqual(rounded(await model.classify("a")), scores({ LABEL_0: sigmoid(3), LABEL_1: 0.5 }));
});

test("the longer text of a pair is cut first", async (t) => {
  const model = await loadTask(
    t,
    counter({ problem_type: "regression" }, { "tokenizer_config.json": { model_max_length: 10 } }),
  );
  const lengths = async (first, second) => {
    const answer = await model.classify({ text: "a ".repeat(first), pair: "b ".repeat(second) });
    const count = (name) => answer.find(({ label }) => label === name).score;
    return [count("first") - 2, count("second") - 1];
  };
  assert.deepEqual(
    [await lengths(2, 20), await lengths(20, 2), await lengths(9, 8), await lengths(8, 8)],
    [
      [2, 5],
      [5, 2],
      [4, 3],
      [3, 4],
    ],
  );
});

/** Runs in the page. The picture is green, with a red middle half. */
async function look({ backend }) {
  const model = await (await import("/index.js")).load({ backend });
  const canvas = new OffscreenCanvas(64, 16);
  const pen = canvas.getContext("2d");
  for (const [colour, left, width] of [
    ["#0f0", 0, 64],
    ["#f00", 16, 32],
  ])
    Object.assign(pen, { fillStyle: colour }).fillRect(left, 0, width, 16);
  const refusals = [await model.classify("a cat").catch(String), await model.classify(new Blob(["no"])).catch(String)];
  const [first, second] = await model.classify([canvas, await canvas.convertToBlob()], { top: 1 });
  return { refusals, answers: [...first, ...second], shape: model.inputs[0].shape };
}

test("a picture is resized, cropped and normalised as its folder says, on every backend", async (t) => {
  const visitor = await (await launchChromium())(t);
  const cropping = { image_processor_type: "ConvNextImageProcessor", size: { shortest_edge: 6 }, crop_pct: 0.75 };
  const { folder } = await compileTask(looker(cropping), [], BACKENDS);
  for (const backend of BACKENDS) {
    const { value, error } = await (await Site.start(t, folder)).run(visitor, look, { backend });
    assert.equal(error, undefined);
    assert.deepEqual(rounded(value.answers), [...scores({ red: 2 }), ...scores({ red: 2 })]);
    assert.deepEqual(value.shape, [1, 3, 6, 6]);
    assert.match(value.refusals.join(), /looks at pictures.*cannot read the picture/);
  }
  const stretching = await compileTask(looker({ size: 8 }));
  const { value } = await (await Site.start(t, stretching.folder)).run(visitor, look, {});
  assert.equal(value.answers[0].label, "green");
  assert.ok(Math.abs(value.answers[0].score - 0.5) < 0.01);
});

test("a way to prepare pictures that webkiln lacks is refused", async () => {
  await assert.rejects(
    compileTask(looker({ size: 8, image_processor_type: "LevitImageProcessor" })),
    /with LevitImageProcessor, but/,
  );
  await assert.rejects(compileTask(looker({ size: 8, resample: 1 })), /resample is 1/);
});

test("index.d.ts knows pictures and pairs", async () => {
  const { folder } = await compileTask(counter());
  const program = join(folder, "use.ts");
  writeFileSync(
    program,
    `import { load, type Score } from "./index.js";
    const model = await load();
    export const all: Score[][] = [await model.classify(new Blob()), ...(await model.classify([{ text: "a", pair: "b" }]))];`,
  );
  const { status, stdout } = await typeCheck(program, folder);
  assert.equal(status, 0, stdout);
});
