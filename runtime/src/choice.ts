/** What `generate` asks of a run on WebGPU: to choose the next token there, so that the logits need not come back. */

import type { Descriptor } from "./descriptor.ts";
import type { Device } from "./device.ts";
import type { Destinations } from "./outputs.ts";

export interface Sampling {
  temperature: number;
  topK: number;
  topP: number;
  repetitionPenalty: number;
}

/** A logit that is this many times the temperature below the highest is never drawn, whatever its noise. */
export const REACH = 32;

export interface Choice extends Sampling {
  /** A random word, new for each token. */
  key: number;
  /**
   * The tokens that the penalty applies to. Without them, this run takes the token that the last one chose as its
   * `input_ids`, and adds it to that run's history. It then need not wait for that token to come back.
   */
  history?: readonly number[];
}

export const takesLastToken = (choice: Choice | undefined): boolean => !!choice && !choice.history;

/** The second argument of `run`. `choice` is for the task alone. */
export interface RunSettings {
  output?: unknown;
  into?: Destinations;
  choice?: Choice | undefined;
}

/** A run that has chosen gives this as its one output, in place of the logits. */
export const CHOSEN = "chosen";

export interface Chooser {
  /** Comes after the inputs are written. */
  begin(choice: Choice): void;
  /** Comes after the steps. Gives the token, and the bits of the highest logit. */
  choose(choice: Choice): Promise<Int32Array>;
}

/** The default export of the piece `sampler`. It gives nothing for a model whose tokens or logits are on the CPU. */
export type OpenChooser = (descriptor: Descriptor, device: Device) => Promise<Chooser | undefined>;
