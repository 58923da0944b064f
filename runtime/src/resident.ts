/** Tensors that stay on a GPU between calls. */

import type { GlBuffer } from "./api.ts";

/** What a `GlBuffer` holds, for the pieces that draw with it. */
export interface GlResident<Texture = unknown> extends GlBuffer {
  readonly gl: WebGL2RenderingContext;
  /** The `Texture` of webgl/texture.ts, until it is destroyed. */
  texture: Texture | undefined;
}

export type Resident = GPUBuffer | GlResident;

export const isResident = (data: unknown): data is Resident => typeof (data as Resident)?.destroy === "function";

/** On webgl, the key of the model's context. Each piece has its own copy of this file. */
export const CONTEXT: unique symbol = Symbol.for("webkiln.context");

/** Where a model's tensors live, if on a GPU of this thread. */
export interface Home {
  readonly device: GPUDevice | undefined;
  readonly [CONTEXT]?: WebGL2RenderingContext | undefined;
}
