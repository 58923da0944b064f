// Folders in Hugging Face's layout, around models whose answers can be worked out by hand.

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { newFolder, webkilnJson } from "../support/program.mjs";

/** As Llama 2's: a word holds the space before it, and what the vocabulary lacks is spelled in bytes. */
export const WORDS = ["<s>", "</s>", "▁", "a", "b", "c", "d", "▁a", "<0xE2>", "<0x82>", "<0xAC>", "x", "y", "z", ":"];
export const idsOf = (...words) => words.map((word) => WORDS.indexOf(word));

const flags = { single_word: false, lstrip: false, rstrip: false, normalized: false, special: true };
export const TOKENIZER = {
  added_tokens: ["<s>", "</s>"].map((content, id) => ({ id, content, ...flags })),
  normalizer: { type: "Replace", pattern: { String: " " }, content: "▁" },
  pre_tokenizer: null,
  model: {
    type: "BPE",
    byte_fallback: true,
    vocab: Object.fromEntries(WORDS.map((word, id) => [word, id])),
    merges: [["▁", "a"]],
  },
  post_processor: {
    type: "TemplateProcessing",
    single: [{ SpecialToken: { id: "<s>", type_id: 0 } }, { Sequence: { id: "A", type_id: 0 } }],
  },
  decoder: {
    type: "Sequence",
    decoders: [
      { type: "Replace", pattern: { String: "▁" }, content: " " },
      { type: "ByteFallback" },
      { type: "Fuse" },
      { type: "Strip", content: " ", start: 1, stop: 0 },
    ],
  },
};

/** Writes each file that is not undefined, an object as JSON. */
export function writeFolder(files, folder = newFolder()) {
  for (const [name, contents] of Object.entries({ "tokenizer.json": TOKENIZER, ...files })) {
    if (contents === undefined) continue;
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof contents === "string" ? contents : JSON.stringify(contents));
  }
  return folder;
}

/** Its logits are row `rows` of `table`. Its cache holds the tokens, and `keep` makes the next from it and `new`. */
export function decoderText(table, { rows = "Identity(input_ids)", keep = "present = Concat<axis = 1>(past, new)" }) {
  const width = table[0].length;
  return `<ir_version: 10, opset_import: ["" : 21]>
    decoder (int64[batch, n] input_ids, float[batch, before] past) => (float[batch, n, ${width}] logits, float[batch, after] present)
      <float[${table.length}, ${width}] table = {${table.flat()}}, int64[1] axis = {1}, int64[1] from = {-3}, int64[1] to = {999}> {
      new = Cast<to = 1>(input_ids)
      ${keep}
      extents = Shape(input_ids)
      count = Gather(extents, axis)
      rows = ${rows}
      logits = Gather(table, rows)
    }`;
}

const certain = (id, width) => Array.from({ length: width }, (_, at) => (at === id ? 50 : 0));

/** Says " abc€d" and ends, from any point of that. After "x" it says "yz" for ever, and after ":" it begins. */
const NEXT = { ":": "▁a", "▁a": "b", b: "c", c: "<0xE2>", "<0xE2>": "<0x82>", "<0x82>": "<0xAC>", "<0xAC>": "d" };
export const SPEAKER = decoderText(
  WORDS.map((word) => certain(WORDS.indexOf({ ...NEXT, x: "y", y: "z", z: "y" }[word] ?? "</s>"), WORDS.length)),
  {},
);

/** Each token that it gives is the number of tokens that its run took. */
export const counter = (keep) =>
  decoderText(
    Array.from({ length: 70 }, (_, count) => certain(count, 70)),
    { rows: "Expand(count, extents)", keep },
  );

export async function compileFolder(source, backends = ["js"], options = [], folder = join(newFolder(), "bundle")) {
  const words = ["compile", source, "-o", folder, "--task", "generate", "--backend", backends.join(), ...options];
  return { folder, ...(await webkilnJson(words)) };
}

export async function loadFolder(test, source, options = {}) {
  const { folder } = await compileFolder(source, [options.backend ?? "js"]);
  const model = await (await import(pathToFileURL(join(folder, "index.js")))).load(options);
  test.after(() => model.dispose());
  return model;
}

/** Runs in a page too, so it refers to nothing outside itself. Gives `{ ids, text }` for each `[prompt, options]`. */
export async function converse({ url, backend, worker, calls }) {
  const model = await (await import(url)).load({ backend, worker, threads: 1 });
  const answers = [];
  for (const call of calls) {
    const answer = { ids: [], text: "" };
    for await (const { id, text } of model.generate(...call)) {
      answer.ids.push(id);
      answer.text += text;
    }
    answers.push(answer);
  }
  model.dispose();
  return answers;
}
