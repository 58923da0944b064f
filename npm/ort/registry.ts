/** How a model that the plugin has compiled makes itself known to webkiln/ort, which it cannot import. */

import type { LoadOptions, Model } from "../../runtime/src/api.ts";

/** `globalThis[Symbol.for(REGISTRY)]` is an array of `Registered`. */
export const REGISTRY = "webkiln.models";
/** How many digits of a SHA-256 stand for a file. */
export const HASH_DIGITS = 20;

export type Load = (options: LoadOptions) => Promise<Model>;

export interface Registered {
  /** The model's file, and then those that the compiler read with it. */
  hashes: string[];
  /** Where the site serves the file, if it is in the folder public. */
  path?: string;
  load: Load;
}
