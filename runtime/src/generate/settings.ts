/** What the compiler has settled about the model, and the options of one call. */

import type { Sampling } from "../choice.ts";
import { givenOptions, isCount, numberThat } from "../options.ts";
import type { GenerateOptions } from "./api.ts";

/** `compiler/tasks/generate` writes them. */
export interface Settings {
  defaults: GenerateOptions;
  endTokens?: number[];
  /** The most tokens that the model can attend to. */
  context?: number;
  /** Only for an encoder-decoder, whose encoder takes the prompt: the decoder's first token. */
  startToken?: number;
  /** How many new tokens a run may take. A merged decoder takes many only while its cache is empty. */
  feeding: "inPieces" | "singlyAfterFirst" | "singly";
}

export interface Options extends Sampling {
  seed: number;
  maxTokens: number;
  stop: readonly string[];
  signal: AbortSignal | undefined;
}

const count = numberThat("a whole number from 0", isCount);

const CHECKS = {
  maxTokens: count,
  temperature: numberThat("a number from 0", (value) => value >= 0 && value < Infinity),
  topK: count,
  topP: numberThat("a number from 0 to 1", (value) => value >= 0 && value <= 1),
  repetitionPenalty: numberThat("a number above 0", (value) => value > 0 && value < Infinity),
  seed: numberThat("a whole number from 0 to 2^32 - 1", (value) => value === value >>> 0),
  stop(name: string, value: unknown) {
    if ([value].flat().every((text) => text && typeof text === "string")) return;
    throw new TypeError(`${name}: expected a string that is not empty, or an array of them`);
  },
};

export function resolveOptions(options: GenerateOptions | undefined, defaults: GenerateOptions): Options {
  const {
    maxTokens = Infinity,
    temperature = 1,
    topK = 0,
    topP = 1,
    repetitionPenalty = 1,
    seed = Math.floor(Math.random() * 2 ** 32),
    stop = [],
    signal,
  }: GenerateOptions = { ...defaults, ...givenOptions("generate", options, CHECKS) };
  return { maxTokens, temperature, topK, topP, repetitionPenalty, seed, stop: [stop].flat(), signal };
}
