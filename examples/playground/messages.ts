/** What the page asks of the worker that does a job, and what it hears back. */

import type { CompilerFlags, Progress, Summary } from "webkiln";
import type { BackendName } from "../../runtime/src/api.ts";

export interface Job {
  model: File;
  /** The files beside the model, by their paths from its folder. */
  neighbours: Record<string, File>;
  flags: CompilerFlags;
}

export interface Compiled {
  summary: Summary;
  warnings: string[];
  zip: Blob;
  compileMs: number;
}

/** How one backend's outputs compare with those of the first that ran. */
export interface Agreement {
  reference: BackendName;
  largestError: number;
  /** The outputs that differ by more than rounding explains. */
  differing: string[];
}

export interface Measured {
  state: "measured";
  variant: string;
  threads: number;
  isEmulated?: boolean;
  medianMs: number;
  /** In words, the made-up inputs. */
  inputs: string;
  agreement?: Agreement;
}

export type Trial =
  | Measured
  | { state: "waiting" | "running" | "stopped" }
  | { state: "unavailable" | "skipped" | "failed"; reason: string };

export type News =
  | { kind: "progress"; progress: Progress }
  | ({ kind: "compiled" } & Compiled)
  | { kind: "trial"; backend: BackendName; trial: Trial }
  | { kind: "done" }
  | { kind: "failed"; message: string };

/** The order of the trials. wasm is the others' reference, and js can take the longest. */
export const BACKENDS = ["wasm", "webgpu", "webgl", "js"] as const;
