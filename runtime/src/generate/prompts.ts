/** Between text and tokens. */

/*! Includes @huggingface/jinja, (c) 2023 Hugging Face, under the MIT License. */
import { Template } from "@huggingface/jinja";
import type { Tokenizer } from "@huggingface/tokenizers";
import { classOf, messageOf } from "../platform.ts";
import type { TokenizerConfig } from "../tokenizer.ts";
import type { Message, Prompt } from "./api.ts";

const isMessage = (item: Partial<Message> | undefined) =>
  typeof item?.role === "string" && typeof item.content === "string";

export const isConversation = (prompt: Prompt): prompt is readonly Message[] => typeof prompt[0] === "object";

export class Prompts {
  readonly #tokenizer: Tokenizer;
  readonly #config: TokenizerConfig;
  /** The ids of the special tokens, which stand for no text. */
  readonly #special = new Set<number>();
  #template: Template | undefined;

  constructor(tokenizer: Tokenizer, config: TokenizerConfig) {
    this.#tokenizer = tokenizer;
    this.#config = config;
    for (const [id, { special }] of tokenizer.get_added_tokens_decoder()) if (special) this.#special.add(id);
  }

  /** `vocabulary` is the number of tokens that the model knows. */
  encode(prompt: Prompt, vocabulary: number): number[] {
    if (typeof prompt === "string") return this.#tokenizer.encode(prompt).ids;
    if (classOf(prompt) !== "Array") {
      throw new TypeError(`prompt: expected a string, or an array of messages or token ids, got ${classOf(prompt)}`);
    }
    // The template writes the special tokens itself.
    if (isConversation(prompt)) return this.#tokenizer.encode(this.#render(prompt), { add_special_tokens: false }).ids;
    const odd = prompt.findIndex((id) => !(Number.isInteger(id) && id >= 0 && id < vocabulary));
    if (odd < 0) return [...prompt];
    const got = typeof prompt[odd] === "number" ? prompt[odd] : classOf(prompt[odd]);
    throw new RangeError(`prompt: expected token ids from 0 to ${vocabulary - 1}, but element ${odd} is ${got}`);
  }

  readonly decode = (ids: number[]): string => {
    // A model's vocabulary is often padded past the tokenizer's.
    const shown = ids.filter((id) => !this.#special.has(id) && this.#tokenizer.id_to_token(id) !== undefined);
    return shown.length ? this.#tokenizer.decode(shown, { clean_up_tokenization_spaces: false }) : "";
  };

  /** Of these texts, the ids of those that are special tokens. */
  specialIds(texts: readonly (string | undefined)[]): number[] {
    return texts.map((text) => this.#tokenizer.token_to_id(text ?? "") ?? -1).filter((id) => this.#special.has(id));
  }

  #render(messages: readonly Message[]): string {
    const odd = messages.findIndex((message) => !isMessage(message));
    if (odd >= 0) throw new TypeError(`prompt: message ${odd} needs a role and a content, both strings`);
    const source = this.#config.chat_template;
    if (source === undefined) throw new TypeError("prompt: this model has no chat template, so pass a string");
    const tokens = Object.entries(this.#config).filter(([name, text]) => name.endsWith("_token") && text);
    try {
      this.#template ??= new Template(source);
      return this.#template.render({ ...Object.fromEntries(tokens), messages, add_generation_prompt: true });
    } catch (cause) {
      throw new Error(`the model's chat template failed: ${messageOf(cause)}`, { cause });
    }
  }
}
