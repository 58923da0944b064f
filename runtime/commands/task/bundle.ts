/**
 * A bundle as the commands see it: through its public API alone, as any page does. It may come from any earlier release,
 * so they must do without whatever the API has gained since the first.
 */

import type { LoadOptions, Model, ShapedInput } from "../../src/api.ts";

export type Feeds = Record<string, Omit<ShapedInput, "shape"> & { shape: readonly number[] }>;

/** Loads the bundle whose index.js is at `url`, and makes sure that it is on a backend that was asked for. */
export async function loadBundle(url: string, options: LoadOptions): Promise<Model> {
  const bundle: { load(options: LoadOptions): Promise<Model> } = await import(url);
  const model = await bundle.load(options);
  if (![options.backend].flat().includes(model.backend)) {
    model.dispose();
    throw new Error(`asked for ${options.backend}, but the bundle chose ${model.backend}`);
  }
  return model;
}
