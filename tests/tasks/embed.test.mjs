import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { batchesOf } from "../../runtime/src/texts/batches.ts";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { Site } from "../runtime/support/site.mjs";
import { BACKENDS } from "../support/backends.mjs";
import { typeCheck } from "../support/types.mjs";
import { answersOf } from "./calls.mjs";
import { compileTask, loadTask, rounded, textFolder } from "./folders.mjs";

/** A token's state is its id and 1. Padding, whose id is 0, has a state that would spoil any pooling. */
const encoder = (mask = ", int64[batch, n] attention_mask") =>
  `g (int64[batch, n] input_ids ${mask}) => (float[batch, n, 2] last_hidden_state)
    <float[8, 2] table = {900, 900, 1, 1, 2, 1, 3, 1, 4, 1, 5, 1, 6, 1, 7, 1}> { last_hidden_state = Gather(table, input_ids) }`;
const EMBED = ["--task", "embed"];
const unit = (...vector) => rounded(vector.map((x) => x / Math.hypot(...vector)));

test("texts of mixed length come back in their order, on every backend and from a worker", async (t) => {
  const { folder, task } = await compileTask(
    textFolder(encoder(), { "config.json": { architectures: ["BertModel"] } }),
    [],
    BACKENDS,
  );
  assert.equal(task, "embed");
  const site = await Site.start(t, folder, {
    "Content-Security-Policy": "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'",
  });
  const visitor = await (await launchChromium())(t);
  const calls = [[["a", "d d d d", "", "b é"]], ["c"], [[]]];
  for (const options of [...BACKENDS.map((backend) => ({ backend })), { worker: true }]) {
    const { value, error } = await site.run(visitor, answersOf, {
      url: "/index.js",
      method: "embed",
      calls,
      ...options,
    });
    assert.deepEqual(rounded(value ?? error), [[unit(9, 3), unit(33, 6), unit(5, 2), unit(11, 4)], unit(11, 3), []]);
  }
});

// "d a" is 2, 7, 4, 3, and is padded to the length of the other text.
for (const [pooling, expected] of [
  [{ pooling_mode_cls_token: true }, unit(2, 1)],
  [{ pooling_mode_max_tokens: true }, unit(7, 1)],
  [{ pooling_mode: "lasttoken" }, unit(3, 1)],
  [{ pooling_mode: "weightedmean" }, unit(2 + 14 + 12 + 12, 10)],
  [{ pooling_mode_mean_sqrt_len_tokens: true, pooling_mode_cls_token: true }, unit(2, 1, 8, 2)],
]) {
  test(`pooling by ${JSON.stringify(pooling)}`, async () => {
    const modules = [{ type: "sentence_transformers.models.Pooling", path: "pool" }];
    const source = textFolder(encoder(), { "modules.json": modules, "pool/config.json": pooling });
    const { folder } = await compileTask(source, EMBED, ["wasm"]);
    const [[vector]] = await answersOf({
      url: join(folder, "index.js"),
      method: "embed",
      calls: [[["d a", "a a a a"]]],
    });
    assert.deepEqual(rounded(vector), expected);
  });
}

for (const [name, files, expected] of [
  [
    "sentence-transformers' limit",
    { "sentence_bert_config.json": { max_seq_length: 4 }, "tokenizer_config.json": { model_max_length: 5 } },
    unit(14, 4),
  ],
  [
    "the tokenizer's limit and side",
    { "tokenizer_config.json": { model_max_length: 4, truncation_side: "left" } },
    unit(18, 4),
  ],
  [
    "RoBERTa's positions",
    {
      "tokenizer_config.json": { model_max_length: 1e30 },
      "config.json": { model_type: "roberta", max_position_embeddings: 5 },
    },
    unit(9, 3),
  ],
  [
    "a default prompt",
    { "config_sentence_transformers.json": { default_prompt_name: "query", prompts: { query: "d " } } },
    unit(34, 7),
  ],
]) {
  test(`a text follows ${name}`, async (t) => {
    assert.deepEqual(
      rounded(await (await loadTask(t, textFolder(encoder(), files), EMBED)).embed("a b c d")),
      expected,
    );
  });
}

test("a model without a mask, or with pinned extents, gives the same", async () => {
  for (const [model, words] of [
    [encoder(""), []],
    [encoder(), ["--dim", "batch=2", "--dim", "n=6"]],
  ]) {
    const { folder } = await compileTask(textFolder(model), [...EMBED, ...words], ["wasm"]);
    const [vectors] = await answersOf({ url: join(folder, "index.js"), method: "embed", calls: [[["a", "b b", "c"]]] });
    assert.deepEqual(rounded(vectors), [unit(9, 3), unit(15, 4), unit(11, 3)]);
  }
});

test("batches hold texts of similar length", () => {
  assert.deepEqual(batchesOf([3, 50, 4, 49, 3, 3], { tokens: 100, padding: 2 }), [[1, 3], [2, 0, 4], [5]]);
  assert.deepEqual(batchesOf([60, 60], { tokens: 100, padding: 2 }), [[0], [1]]);
});

test("bad input is named, and the model stays usable", async (t) => {
  const model = await loadTask(t, textFolder(encoder()), EMBED);
  await assert.rejects(model.embed(), /texts: expected a string or an array of them, got Undefined/);
  await assert.rejects(model.embed(["a", 3]), /got Number/);
  await assert.rejects(model.embed("a", { pooling: "cls" }), /embed has no option pooling/);
  await assert.rejects(model.embed("a", { signal: AbortSignal.abort() }), { name: "AbortError" });
  assert.deepEqual(rounded(await model.embed("a")), unit(9, 3));
});

test("a folder that cannot do the task is refused", async () => {
  const refuses = (source, words, pattern) => assert.rejects(compileTask(source, words), pattern);
  const dense = {
    "config.json": { architectures: ["BertModel"] },
    "modules.json": [{ type: "sentence_transformers.models.Dense" }],
  };
  await refuses(textFolder(encoder(), dense), [], /exited with 3.*models.Dense.*--task none/s);
  assert.equal(
    (await compileTask(textFolder(encoder(), dense), ["--task", "none"])).outputs[0].name,
    "last_hidden_state",
  );
  await refuses(textFolder(encoder(", float[2] style")), EMBED, /"style", which embed\(\) cannot fill/);
  await refuses(textFolder(encoder("")), [...EMBED, "--dim", "n=6"], /fixed number of tokens but no attention_mask/);
  await refuses(textFolder(encoder()), ["--task", "classify"], /cannot classify, since it has no output "logits"/);
  await refuses(textFolder(encoder(), dense), ["--task", "transcribe"], /config.json gives no model_type/);
  await refuses(
    textFolder(encoder(), { "config.json": { model_type: "bert" } }),
    ["--task", "transcribe"],
    /"bert", and not Whisper/,
  );
});

test("index.d.ts has just this method", async () => {
  const { folder } = await compileTask(textFolder(encoder()), EMBED);
  const program = join(folder, "use.ts");
  writeFileSync(
    program,
    `import { load } from "./index.js";
    const model = await load();
    export const vectors: Float32Array[] = [await model.embed("a"), ...(await model.embed(["a"]))];
    // @ts-expect-error
    model.classify;`,
  );
  const { status, stdout } = await typeCheck(program, folder);
  assert.equal(status, 0, stdout);
});
