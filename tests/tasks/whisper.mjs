// A folder with the parts of Whisper. Its window is a second long, in 8 bands.

import { writeFolder } from "../generate/folders.mjs";
import { onnxText } from "./folders.mjs";

export const [FRAMES, BANDS] = [100, 8];
/** After these come the times, from 0 to 1 second in 50 ticks. */
export const TOKENS = ["Ġyes", "Ġoui", "!", "end", "start", "en", "fr", "transcribe", "untimed"];
const WIDTH = TOKENS.length + 51;
const idOf = (token) => (typeof token === "number" ? TOKENS.length + token : TOKENS.indexOf(token));

const ENCODER = `g (float[batch, bands, frames] input_features) => (float[batch, bands, frames] last_hidden_state) {
  last_hidden_state = Identity(input_features) }`;

/** `body` makes `logits` from `present`, all the tokens so far, and `heard`, the encoder's output. */
const decoder = (
  width,
  constants,
  body,
) => `g (int64[batch, n] input_ids, float[batch, bands, frames] encoder_hidden_states,
    float[1, before] past_own, float[1, kept] past_heard, bool[1] use_cache_branch)
    => (float[batch, n, ${width}] logits, float[1, ?] present_own, float[1, ?] present_heard) <${constants}> {
  new = Cast<to = 1>(input_ids)
  present_own, present_heard = If(use_cache_branch) <
    then_branch = later () => (float[1, ?] a, float[1, ?] b) { a = Concat<axis = 1>(past_own, new) b = Identity(past_heard) },
    else_branch = first () => (float[1, ?] c, float[1, ?] d) { c = Identity(new) d = Flatten(encoder_hidden_states) }>
  ${body}
}`;

/** Its logits are the spectrogram. */
export const ECHO = decoder(
  FRAMES * BANDS,
  `int64[3] shape = {1, 1, -1}, int64[4] pads = {0, 0, 0, ${FRAMES * BANDS}}, int64[2] from = {0, 0}, int64[2] to = {1, ${FRAMES * BANDS}}`,
  "padded = Pad(present_heard, pads) whole = Slice(padded, from, to) logits = Reshape(whole, shape)",
);

/** It says what `next` has for the last token, best first. The language that it was told decides between yes and oui. */
export function speaker(next) {
  const table = Array.from({ length: WIDTH }, () => Array(WIDTH).fill(0));
  for (const [token, ...followers] of next)
    for (const [rank, it] of followers.entries()) table[idOf(token)][idOf(it)] = 90 - 20 * rank;
  const french = table[0].map((_, id) => (id === idOf("Ġoui") ? 25 : 0));
  return decoder(
    WIDTH,
    `float[${WIDTH}, ${WIDTH}] table = {${table.flat()}}, float[${WIDTH}] french = {${french}}, float fr = {${idOf("fr")}}`,
    `plain = Gather(table, input_ids)
    told = Equal(present_own, fr)
    counts = Cast<to = 1>(told)
    count = ReduceSum(counts)
    extra = Mul(count, french)
    logits = Add(plain, extra)`,
  );
}

export const whisperFolder = (model) =>
  writeFolder({
    "encoder_model.onnx": onnxText(ENCODER),
    "decoder_model_merged.onnx": onnxText(model),
    "config.json": {
      architectures: ["WhisperForConditionalGeneration"],
      model_type: "whisper",
      num_mel_bins: BANDS,
      max_source_positions: FRAMES / 2,
      max_target_positions: 12,
    },
    "generation_config.json": {
      decoder_start_token_id: idOf("start"),
      eos_token_id: idOf("end"),
      no_timestamps_token_id: idOf("untimed"),
      lang_to_id: { "<|en|>": idOf("en"), "<|fr|>": idOf("fr") },
      task_to_id: { transcribe: idOf("transcribe") },
      suppress_tokens: [idOf("!")],
      begin_suppress_tokens: [idOf("end")],
      max_initial_timestamp_index: 10,
    },
    "tokenizer.json": {
      added_tokens: [],
      normalizer: null,
      pre_tokenizer: null,
      post_processor: null,
      decoder: { type: "ByteLevel" },
      model: { type: "BPE", vocab: Object.fromEntries(TOKENS.map((token, id) => [token, id])), merges: [] },
    },
  });

export function waveFile(
  samples,
  { rate = 16000, channels = 1, format = 1, bits = 16, stated = samples.byteLength } = {},
) {
  const header = Buffer.from("RIFF....WAVELIST\x01\0\0\0?\0fmt \x10\0\0\0................data....", "latin1");
  header.writeUInt32LE(header.length - 8 + samples.byteLength, 4);
  for (const [at, word] of [
    [30, format],
    [32, channels],
    [42, (channels * bits) / 8],
    [44, bits],
  ])
    header.writeUInt16LE(word, at);
  for (const [at, word] of [
    [34, rate],
    [38, (rate * channels * bits) / 8],
    [50, stated],
  ])
    header.writeUInt32LE(word, at);
  return Buffer.concat([header, new Uint8Array(samples.buffer)]);
}
