// What --task classify adds. This file is copied into such a bundle's index.d.ts, below what it imports.

import type { ImageSource } from "../api.ts";

/** A text, or two that the model judges together, as a query and a passage; or a picture, for a model of pictures. */
export type Classifiable = string | { text: string; pair?: string | undefined } | ImageSource;

export interface ClassifyOptions {
  /** The most labels to give. 5 by default, and Infinity gives all. */
  top?: number | undefined;
  signal?: AbortSignal | undefined;
}

export interface Score {
  label: string;
  score: number;
}

export interface TaskMethods {
  /** The likeliest labels, best first. */
  classify(input: Classifiable, options?: ClassifyOptions): Promise<Score[]>;
  /** Those of each input, in their order. */
  classify(inputs: readonly Classifiable[], options?: ClassifyOptions): Promise<Score[][]>;
}
