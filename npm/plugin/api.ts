// The options of the plugin for bundlers.

import type { CompilerFlags } from "../api.ts";

/** The plugin never measures the error of `weights`, so it has no use for `data`. */
export type ModelOptions = Omit<CompilerFlags, "data">;

export interface Options extends ModelOptions {
  /** Options for single models, by their paths from the project's root. */
  models?: Readonly<Record<string, ModelOptions>>;
  /** Where compiled models are kept. By default, node_modules/.cache/webkiln. */
  cacheDir?: string;
  /** False: write no declaration files beside the models. */
  types?: boolean;
}
