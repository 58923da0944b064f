/** What the GPU benchmark asks of a contender's process, and what that answers. */

import type { CachedModel } from "../host/models.ts";

/** onnxruntime-web has two WebGPU implementations: its native one compiled to wasm, and JSEP. */
export const PEER_BUILDS = { native: "onnxruntime-web/webgpu", jsep: "onnxruntime-web/all" };
export type PeerBuild = keyof typeof PEER_BUILDS;

export interface GpuTask {
  contender: "webkiln" | PeerBuild;
  model: CachedModel;
  bundle: string;
  /** Every run fills the same arrays, where it would make new ones. */
  reusesOutputs: boolean;
  /** How long to keep timing runs. */
  seconds: number;
}

export interface GpuMeasurement {
  adapter: string;
  /** From the import of the engine to its first result. */
  coldMs: number;
  /** The median run, or the median time to generate all of a decoder's tokens. */
  runMs: number;
  dispatches: number;
  error: number;
  agreedTokens: number;
}
