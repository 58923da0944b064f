// What generate() does with a model's logits. folders.mjs has the models.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { typeCheck } from "../support/types.mjs";
import { compileFolder, counter, decoderText, idsOf, loadFolder, SPEAKER, writeFolder } from "./folders.mjs";

const CHAT =
  "{{ bos_token }}{% for m in messages %}{{ m.content }}{% endfor %}{% if add_generation_prompt %}:{% endif %}";
const speakerFolder = writeFolder({
  "model.onnx": SPEAKER,
  "config.json": { max_position_embeddings: 20 },
  "tokenizer_config.json": { bos_token: { content: "<s>" }, eos_token: "</s>", chat_template: CHAT },
});
const { folder: bundle } = await compileFolder(speakerFolder);
const { load } = await import(pathToFileURL(join(bundle, "index.js")));
const speaker = await load();

const textsOf = async (tokens) => (await Array.fromAsync(tokens)).map(({ text }) => text);
const say = (...call) => textsOf(speaker.generate(...call));

test("tokens come as whole characters, up to the end token", async () => {
  const tokens = await Array.fromAsync(speaker.generate("d:"));
  const ids = idsOf("▁a", "b", "c", "<0xE2>", "<0x82>", "<0xAC>", "d");
  assert.deepEqual(
    tokens,
    [" a", "b", "c", "", "", "€", "d"].map((text, at) => ({ id: ids[at], text })),
  );
  assert.deepEqual(await say(idsOf("b")), ["c", "", "", "€", "d"]);
});

test("a conversation goes through the template, and its answer starts a text of its own", async () => {
  assert.deepEqual(await say([{ role: "user", content: "d" }], { maxTokens: 2 }), ["a", "b"]);
});

test("maxTokens counts tokens, also in the middle of a character", async () => {
  assert.deepEqual(await say("b", { maxTokens: 0 }), []);
  assert.deepEqual(await say("b", { maxTokens: 3 }), ["c", "", "\ufffd"]);
});

test("no part of a stop string is given, and what only began like one is", async () => {
  assert.deepEqual(await say("d:", { stop: "c€" }), [" a", "b"]);
  assert.deepEqual(await say("d:", { stop: ["d", "ab"] }), [" "]);
  assert.deepEqual(await say("d:", { stop: "€d" }), [" a", "b", "c"]);
  assert.deepEqual(await say("d:", { stop: ["bcx", "d!"] }), [" a", "b", "c", "", "", "€", "d"]);
  assert.deepEqual(await say("x", { stop: "zyz" }), ["y"]);
  assert.deepEqual(await say("x", { stop: "yzx", maxTokens: 4 }), ["y", "z", "y", "z"]);
});

test("past the context it says so, after the tokens that fit", async () => {
  assert.throws(() => speaker.generate("x".repeat(20)), /it has 21 tokens, but the model's context holds 20/);
  const given = [];
  const fill = async () => {
    for await (const { text } of speaker.generate("x".repeat(17))) given.push(text);
  };
  await assert.rejects(fill, { name: "RangeError", message: /filled the model's context of 20 tokens/ });
  assert.deepEqual(given, ["y", "z", "y"]);
  assert.deepEqual(await say("x".repeat(17), { maxTokens: 3 }), given);
});

test("a signal or leaving the loop stops it, and the model stays usable", async () => {
  const stop = new AbortController();
  const tokens = speaker.generate("x", { signal: stop.signal });
  assert.equal((await tokens.next()).value.text, "y");
  const waiting = speaker.generate("b", { signal: stop.signal }).next();
  stop.abort(new Error("enough"));
  await Promise.all([waiting, tokens.next()].map((next) => assert.rejects(next, /enough/)));
  for await (const _ of speaker.generate("x")) break;
  assert.deepEqual(await say("b", { maxTokens: 1 }), ["c"]);
});

test("the event loop turns during an answer", async (t) => {
  const model = await loadFolder(t, writeFolder({ "model.onnx": SPEAKER }));
  const stop = new AbortController();
  setTimeout(() => stop.abort(), 20);
  await assert.rejects(textsOf(model.generate("x", { signal: stop.signal, maxTokens: 20_000 })), {
    name: "AbortError",
  });
  await assert.rejects(async () => model.generate([{ role: "user", content: "a" }]), /has no chat template/);
});

for (const worker of [false, true]) {
  test(`only what is new is computed, in pieces${worker ? ", in a worker" : ""}`, async (t) => {
    const files = { "model.onnx": counter(), "generation_config.json": { eos_token_id: 69, max_new_tokens: 2 } };
    const model = await loadFolder(t, writeFolder(files), { backend: "wasm", worker });
    const counts = async (...call) => (await Array.fromAsync(model.generate(...call))).map(({ id }) => id);
    assert.deepEqual(await counts([9, 8, 7, 6, 5]), [5, 1]);
    // The answer's last token has not run yet.
    assert.deepEqual(await counts([9, 8, 7, 6, 5, 5, 1, 4, 4]), [3, 1]);
    assert.deepEqual(await counts([9, 8, 7, 2, 2, 2, 2]), [4, 1]);
    assert.deepEqual(await counts([9, 8, 7]), [1, 1]);
    model.reset();
    assert.deepEqual(await counts([9, 8, 7]), [3, 1]);
    await model.run({ input_ids: { data: [1], shape: [1, 1] } });
    assert.deepEqual(await counts([9, 8, 7]), [3, 1]);
    assert.deepEqual(await counts(Array(64 * 2 + 7).fill(2)), [7, 1]);

    // Calls that overlap take turns, so neither loses its cache to the other.
    const both = [Array(6).fill(3), Array(9).fill(4)].map((prompt) => counts(prompt, { maxTokens: 3 }));
    assert.deepEqual((await Promise.all(both)).flat(), [6, 1, 1, 9, 1, 1]);
    // One that is left waiting loses its turn, and fills the cache again if it goes on.
    const paused = model.generate([5, 5, 5, 5]);
    assert.equal((await paused.next()).value.id, 4);
    assert.deepEqual(await counts([6, 6]), [2, 1]);
    assert.equal((await paused.next()).value.id, 5);
  });
}

test("state that cannot be cut back is continued, or else computed again", async (t) => {
  const keep = "all = Concat<axis = 1>(past, new) present = Slice(all, from, to, axis)";
  const model = await loadFolder(t, writeFolder({ "model.onnx": counter(keep) }));
  const count = async (prompt) => (await model.generate(prompt).next()).value.id;
  const firstOf = async (prompt) => (await Array.fromAsync(model.generate(prompt, { maxTokens: 1 })))[0].id;
  assert.deepEqual([await firstOf([9, 8, 7]), await firstOf([9, 8, 7, 6, 5]), await count([9, 8, 7, 2])], [3, 2, 4]);
});

test("sampling follows its distribution, the folder's defaults and a seed", async (t) => {
  const odds = [0.1, 0.4, 0.05, 0.3, 0.15];
  const model = await loadFolder(
    t,
    writeFolder({
      "model.onnx": decoderText(Array(5).fill(odds.map(Math.log)), {}),
      "generation_config.json": { do_sample: true, top_k: 3, eos_token_id: [] },
    }),
  );
  const draw = async (options, prompt = [0]) =>
    (await Array.fromAsync(model.generate(prompt, options))).map(({ id }) => id);
  const DRAWS = 1500;
  for (const [options, weights] of [
    [{}, [0, 0.4, 0, 0.3, 0.15]],
    [{ topK: 0 }, odds],
    [{ topK: 2, temperature: 0.25 }, [0, 0.4 ** 4, 0, 0.3 ** 4, 0]],
    [{ topK: 0, topP: 0.9 }, [0.1, 0.4, 0, 0.3, 0.15]],
    // Top-p counts shares of what top-k has left: 0.7 of 0.85.
    [{ topP: 0.8 }, [0, 0.4, 0, 0.3, 0]],
  ]) {
    const ids = await draw({ ...options, seed: 1, maxTokens: DRAWS });
    for (const [id, weight] of weights.entries()) {
      const share = weight / weights.reduce((sum, it) => sum + it);
      const deviation = Math.abs(ids.filter((it) => it === id).length - DRAWS * share);
      assert.ok(deviation <= 4 * Math.sqrt(DRAWS * share * (1 - share)), `${JSON.stringify(options)}, token ${id}`);
    }
  }
  const seeded = (seed) => draw({ seed, maxTokens: 60 });
  assert.deepEqual(await seeded(7), await seeded(7));
  assert.notDeepEqual(await seeded(7), await seeded(8));
  assert.notDeepEqual(await seeded(), await seeded());
  assert.deepEqual(await draw({ topK: 0, topP: 0, maxTokens: 3 }), [1, 1, 1]);
  // The penalty cubes the odds of a token that has come: 0.064 for token 1, which is then above 0.05 alone.
  assert.deepEqual(await draw({ temperature: 0, repetitionPenalty: 3, maxTokens: 4 }, [4]), [1, 3, 0, 1]);
});

test("a mistake in a call is named", () => {
  for (const [call, message] of [
    [[7], /expected a string, or an array/],
    [[[]], /it is empty/],
    [[[1, 15]], /from 0 to 14, but element 1 is 15/],
    [[[{ role: "user" }]], /message 0 needs a role and a content/],
    [["a", { max_tokens: 1 }], /no option max_tokens/],
    [["a", { temperature: -1 }], /temperature: expected a number from 0, got -1/],
    [["a", { topP: "1" }], /topP: expected .* got String/],
    [["a", { seed: 0.5 }], /seed: expected a whole number/],
    [["a", { stop: [""] }], /stop: expected a string that is not empty/],
  ]) {
    assert.throws(() => speaker.generate(...call), message);
  }
});

test("index.d.ts has the method", async () => {
  const program = `import { load, type Token } from "./index.js";
    for await (const token of (await load()).generate([{ role: "user", content: "" }], { topK: 1 })) token satisfies Token;
    // @ts-expect-error
    (await load()).generate("", { top_k: 1 });`;
  writeFileSync(join(bundle, "use.ts"), program);
  const { status, stdout } = await typeCheck("use.ts", bundle);
  assert.equal(status, 0, stdout);
});

test("the tokenizer is checked as it arrives", async () => {
  const name = readdirSync(bundle).find((file) => file.startsWith("tokenizer."));
  writeFileSync(join(bundle, name), readFileSync(join(bundle, name), "utf8").replace('"x"', '"w"'));
  await assert.rejects(load(), /cannot load tokenizer\..*its hash does not match/);
});
