/** From a text, or a pair of them, to no more tokens than the model takes. */

import type { Tokenizer } from "@huggingface/tokenizers";

/** `compiler/tasks/text_model.cpp` writes them. */
export interface TextSettings {
  maxTokens?: number;
  /** Whether a text that is too long loses its start, and not its end. */
  keepsEnd: boolean;
  padToken: number;
}

export interface Encoded {
  ids: number[];
  /** Which text of a pair each token is from, if the tokenizer says. */
  types: number[] | undefined;
}

/** The longer of two texts gives way first, and has the odd token if both must. */
function shares(first: number, second: number, room: number): [number, number] {
  const shorter = Math.min(first, second, Math.floor(room / 2));
  const longer = Math.min(Math.max(first, second), room - shorter);
  return first > second ? [longer, shorter] : [shorter, longer];
}

export function encode(tokenizer: Tokenizer, settings: TextSettings, text: string, pair?: string): Encoded {
  const { maxTokens = Infinity, keepsEnd } = settings;
  const withSpecialTokens = (first: string[], second: string[] | null) =>
    tokenizer.post_processor?.(first, second, true) ?? { tokens: first.concat(second ?? []) };
  const cut = (tokens: string[], count: number) =>
    keepsEnd ? tokens.slice(tokens.length - count) : tokens.slice(0, count);

  const first = tokenizer.tokenize(text);
  // transformers takes an empty second text for none.
  const second = pair ? tokenizer.tokenize(pair) : null;
  const room = Math.max(maxTokens - withSpecialTokens([], second && []).tokens.length, 0);
  const [firstCount, secondCount] = shares(first.length, second?.length ?? 0, room);
  const { tokens, token_type_ids } = withSpecialTokens(cut(first, firstCount), second && cut(second, secondCount));
  const ids = tokens.map((token: string) => tokenizer.token_to_id(token) ?? tokenizer.model?.unk_token_id ?? 0);
  return { ids, types: token_type_ids };
}
