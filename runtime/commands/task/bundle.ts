/**
 * A bundle as the driver sees it: through its public API alone, as any page does. It may come from any earlier release,
 * so the driver must do without whatever the API has gained since the first.
 */

import type { DType, LoadOptions, Model, ShapedInput } from "../../src/api.ts";
import { ARRAY_TYPES, type ArrayType } from "../../src/dtypes.ts";

export type Feeds = Record<string, Omit<ShapedInput, "shape"> & { shape: readonly number[] }>;

/** The array in which a type crosses the API. */
export function arrayOf(dtype: DType): ArrayType {
  return ARRAY_TYPES[dtype === "float16" ? "float32" : dtype];
}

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
