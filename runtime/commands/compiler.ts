/** All that the commands ask of the compiler. Each method does what the command of its name does, and fails likewise. */

import type { BackendName } from "../src/api.ts";
import type { Origin } from "./report.ts";
import type { NamedTensor } from "./tensors/tensor.ts";

/** How to read a model. */
export interface ModelOptions {
  path: string;
  /** A negative extent is open. */
  shapes: [input: string, shape: number[]][];
  typical: [dimension: string, value: number][];
  outputs: string[];
  /** Each as the user typed it after --const. */
  constants: string[];
  customOperators?: string | undefined;
  member?: string | undefined;
  signature?: string | undefined;
  /** Keeps only this many nodes. */
  firstNodes?: number;
}

export interface BuildOptions {
  backend: BackendName;
  /** Empty for the default. */
  weights: string;
  precision: string;
  skippedPasses: string[];
}

export interface Interpretation {
  /** The nodes that ran, in order, as `firstNodes` counts them. */
  nodes: Origin[];
  outputs: NamedTensor[];
}

/** The fields of `inspect --json` on which budgets rest. */
export interface Summary {
  assumptions: string;
  weights: { bytes: number };
  backends: {
    name: BackendName;
    codeGzipBytes: number;
    activationBytes: number;
    cpuFallbacks: { nodes: Origin[]; reason: string }[];
  }[];
}

export interface Compiler {
  compile(model: ModelOptions, build: BuildOptions, folder: string): Promise<void>;
  interpret(model: ModelOptions, inputs: NamedTensor[]): Promise<Interpretation>;
  inspect(folder: string, backends: BackendName[]): Promise<Summary>;
}
