/** For the tasks that take text. `compiler/tasks/tokenizer_files.cpp` writes the files. */

/*! Includes @huggingface/tokenizers, (c) Hugging Face, under the Apache License 2.0. */
import { Tokenizer } from "@huggingface/tokenizers";
import { readJson, type TaskContext } from "./task.ts";

/** tokenizer_config.json, with each special token as a string. */
export interface TokenizerConfig {
  chat_template?: string;
  eos_token?: string;
  [setting: string]: unknown;
}

export async function openTokenizer(context: TaskContext): Promise<{ tokenizer: Tokenizer; config: TokenizerConfig }> {
  const [definition, config] = await Promise.all([
    readJson<object>(context, "tokenizer"),
    readJson<TokenizerConfig>(context, "tokenizerConfig"),
  ]);
  return { tokenizer: new Tokenizer(definition, config), config };
}
