import type { Model } from "../api.ts";
import type { TaskContext } from "../task.ts";
import { openTokenizer } from "../tokenizer.ts";
import { fixedLength, runTexts } from "./batches.ts";
import { encode, type TextSettings } from "./encoder.ts";

export interface Text {
  text: string;
  pair?: string | undefined;
}

/** Gives each text's row of the model's one output. */
export type ReadTexts = (model: Model, texts: Text[], signal: AbortSignal | undefined) => Promise<Float32Array[]>;

export async function openReader(context: TaskContext, settings: TextSettings): Promise<ReadTexts> {
  const { tokenizer } = await openTokenizer(context);
  return (model, texts, signal) => {
    const maxTokens = Math.min(settings.maxTokens ?? Infinity, fixedLength(model) ?? Infinity);
    const encoded = texts.map(({ text, pair }) => encode(tokenizer, { ...settings, maxTokens }, text, pair));
    return runTexts(model, encoded, settings.padToken, signal);
  };
}
