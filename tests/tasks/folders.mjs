// Folders for the tasks that read whole texts, around models whose answers can be worked out by hand.

import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { writeFolder } from "../generate/folders.mjs";
import { newFolder, webkilnJson } from "../support/program.mjs";

const WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "a", "b", "c", "d"];
const piece = (kind, id, type_id) => ({ [kind]: { id, type_id } });
const single = [piece("SpecialToken", "[CLS]", 0), piece("Sequence", "A", 0), piece("SpecialToken", "[SEP]", 0)];

/** As BERT's. "a b" is 2, 4, 5, 3. */
const TOKENIZER = {
  added_tokens: [],
  normalizer: null,
  pre_tokenizer: { type: "BertPreTokenizer" },
  model: {
    type: "WordPiece",
    unk_token: "[UNK]",
    continuing_subword_prefix: "##",
    vocab: Object.fromEntries(WORDS.map((word, id) => [word, id])),
  },
  post_processor: {
    type: "TemplateProcessing",
    single,
    pair: [...single, piece("Sequence", "B", 1), piece("SpecialToken", "[SEP]", 1)],
  },
  decoder: null,
};

export const onnxText = (graph) => `<ir_version: 10, opset_import: ["" : 21]>\n${graph}`;

export const textFolder = (model, files = {}) =>
  writeFolder({ "tokenizer.json": TOKENIZER, "onnx/model.onnx": onnxText(model), ...files });

/** A classifier of pictures. Its logits are each channel's mean, less 1 for blue. */
export const looker = (preprocessor) =>
  textFolder(
    `g (float[batch, channels, height, width] pixel_values) => (float[batch, 3] logits) <int64[2] axes = {2, 3}, float[3] bias = {0, 0, -1}> {
      means = ReduceMean<keepdims = 0>(pixel_values, axes)
      logits = Add(means, bias) }`,
    {
      "tokenizer.json": undefined,
      "config.json": {
        architectures: ["ViTForImageClassification"],
        problem_type: "regression",
        id2label: { 0: "red", 1: "green", 2: "blue" },
      },
      "preprocessor_config.json": { image_mean: [0.5, 0, 0], image_std: [0.25, 1, 1], ...preprocessor },
    },
  );

export async function compileTask(source, words = [], backends = ["js"]) {
  const folder = join(newFolder(), "bundle");
  return { folder, ...(await webkilnJson(["compile", source, "-o", folder, "--backend", backends.join(), ...words])) };
}

export async function loadTask(test, source, words) {
  const { folder } = await compileTask(source, words);
  const model = await (await import(pathToFileURL(join(folder, "index.js")))).load();
  test.after(() => model.dispose());
  return model;
}

/** Rounds every number inside, so that answers compare exactly. */
export const rounded = (value) =>
  JSON.parse(
    JSON.stringify(value, (_, it) => (ArrayBuffer.isView(it) ? [...it] : typeof it === "number" ? +it.toFixed(4) : it)),
  );
