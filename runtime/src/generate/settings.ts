/** What the compiler has settled about the model, and the options of one call. */

import type { Sampling } from "../choice.ts";
import { classOf } from "../platform.ts";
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

const isCount = (value: number) => value >= 0 && Math.floor(value) === value;

const RANGES: Record<string, [expected: string, fits: (value: number) => boolean]> = {
  maxTokens: ["a whole number from 0", isCount],
  temperature: ["a number from 0", (value) => value >= 0 && value < Infinity],
  topK: ["a whole number from 0", isCount],
  topP: ["a number from 0 to 1", (value) => value >= 0 && value <= 1],
  repetitionPenalty: ["a number above 0", (value) => value > 0 && value < Infinity],
  seed: ["a whole number from 0 to 2^32 - 1", (value) => value === value >>> 0],
};
const NAMES = [...Object.keys(RANGES), "stop", "signal"];

function check(name: string, value: unknown): void {
  if (!NAMES.includes(name)) throw new TypeError(`generate has no option ${name}; it has ${NAMES.join(", ")}`);
  if (name === "signal") {
    if (typeof (value as AbortSignal).throwIfAborted === "function") return;
    throw new TypeError(`signal: expected an AbortSignal, got ${classOf(value)}`);
  }
  if (name === "stop") {
    if ([value].flat().every((text) => text && typeof text === "string")) return;
    throw new TypeError("stop: expected a string that is not empty, or an array of them");
  }
  const [expected, fits] = RANGES[name];
  if (typeof value !== "number") throw new TypeError(`${name}: expected ${expected}, got ${classOf(value)}`);
  if (!fits(value)) throw new RangeError(`${name}: expected ${expected}, got ${value}`);
}

export function resolveOptions(options: GenerateOptions, defaults: GenerateOptions): Options {
  if (classOf(options) !== "Object") throw new TypeError(`expected an object of options, got ${classOf(options)}`);
  const given = Object.entries(options).filter(([, value]) => value != null);
  for (const [name, value] of given) check(name, value);
  const {
    maxTokens = Infinity,
    temperature = 1,
    topK = 0,
    topP = 1,
    repetitionPenalty = 1,
    seed = Math.floor(Math.random() * 2 ** 32),
    stop = [],
    signal,
  }: GenerateOptions = { ...defaults, ...Object.fromEntries(given) };
  return { maxTokens, temperature, topK, topP, repetitionPenalty, seed, stop: [stop].flat(), signal };
}
