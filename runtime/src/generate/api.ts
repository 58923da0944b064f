// What --task generate adds. This file is copied into such a bundle's index.d.ts, so it imports nothing.

export interface Message {
  role: string;
  content: string;
}

/** A text to continue, a conversation to answer, or the ids of tokens. */
export type Prompt = string | readonly Message[] | readonly number[];

/** The defaults are those of the model's generation_config.json. */
export interface GenerateOptions {
  /** The most tokens to give. */
  maxTokens?: number | undefined;
  /** 0 always takes the likeliest token. */
  temperature?: number | undefined;
  /** Draws from this many of the likeliest tokens. 0 sets no limit. */
  topK?: number | undefined;
  /** Draws from the fewest tokens whose probabilities add up to this. */
  topP?: number | undefined;
  /** Above 1, makes the tokens of the prompt and of the answer so far less likely. */
  repetitionPenalty?: number | undefined;
  /** From 0 to 2^32 - 1. Makes the draws repeat. */
  seed?: number | undefined;
  /** Ends the answer before the first of these texts. */
  stop?: string | readonly string[] | undefined;
  signal?: AbortSignal | undefined;
}

export interface Token {
  id: number;
  /** Whole characters, so it is empty for a token that only begins one. */
  text: string;
}

export interface TaskMethods {
  /** Gives the answer token by token. What the prompt shares with the last prompt and answer is not computed again. */
  generate(prompt: Prompt, options?: GenerateOptions): AsyncGenerator<Token, void, undefined>;
}
