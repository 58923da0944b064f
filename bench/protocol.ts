/** What the command asks of the page, and what the page answers. */

import type { DType, LoadOptions } from "../runtime/src/api.ts";
import type { GenerateOptions } from "../runtime/src/generate/api.ts";

/** Where a recorded tensor's elements lie, relative to the model's folder. */
export interface StoredTensor {
  name: string;
  dtype: DType;
  shape: number[];
  file: string;
  offset: number;
}

export interface DataSet {
  inputs: StoredTensor[];
  outputs: StoredTensor[];
}

/** A decoder's prompt, and the tokens that greedy decoding adds to it under ONNX Runtime. */
export interface Generation {
  prompt: number[];
  tokens: number[];
}

/** The info.json that `catalogue/reference.py` and `human/record.ts` write. */
export interface ModelInfo {
  /** The largest error allowed, as a share of an output's largest magnitude. */
  tolerance: number;
  sets: DataSet[];
  generation: Generation | null;
  /** Inputs whose rank the model leaves open, so that compiling needs their shapes. */
  unranked?: string[];
}

export type Contender =
  | { engine: "webkiln"; url: string; options: LoadOptions }
  | { engine: "onnxruntime" | "onnxruntime-node" | "tfjs"; url: string; threads: number; externalData?: string }
  | LiteRtContender;

export interface LiteRtContender {
  engine: "litert";
  url: string;
  threads: number;
  accelerator: "wasm" | "webgpu";
  /** An ONNX classifier has been given channels-last input. */
  isConverted: boolean;
}

export interface Task {
  contenders: Contender[];
  /** Each contender is checked on all of these, and timed on the first. */
  sets: DataSet[];
  /** If given, a timed run generates this many tokens. */
  generation: Generation | null;
  /** The bundle keeps the cache to itself, so only the logits are compared. */
  keepsCache?: boolean;
  runs: number;
  /** How long to wait before each measurement, for other threads to fall idle. */
  pauseMs: number;
  /** If given, the page is loaded this often for each contender, and the first visit is not counted. */
  visits?: number;
}

export interface Measurement {
  /** Which kernels ran, on how many threads. */
  path: string;
  /** From the import of the engine to its first result. */
  coldMs: number;
  runMs: number[];
  /** The size of its WebAssembly memories after the runs. */
  memoryBytes: number;
  /** The largest error, as a share of the output's largest magnitude. */
  error: number;
  /** The least cosine between an output and its reference, on the first data set. */
  cosine: number;
  /** How many generated tokens agree with the reference before the first that does not. */
  agreedTokens: number;
}

/** An entry of a language model's prompts.json. A real model's also has what the prompt and the tokens spell. */
export interface RecordedPrompt extends Generation {
  promptText?: string;
  text?: string;
}

export type DecodingContender = Contender | { engine: "wllama"; url: string; threads: number };

/** Its answer has, for each contender, the best figures for each prompt. */
export interface DecodingTask {
  contenders: DecodingContender[];
  /** For a peer: those of a first run, for their empty cache. */
  inputs: StoredTensor[];
  prompts: RecordedPrompt[];
  /** How many tokens to time after each prompt. */
  tokens: number;
  /** For webkiln: the options of `generate`. With any but the temperature 0, its tokens go unchecked. */
  sampling: GenerateOptions;
  runs: number;
}

export interface DecodingFigures {
  promptMs: number;
  tokenMs: number;
  /** These are webkiln's alone. Its memory is read after the first run of the prompt. */
  variant?: string;
  memoryBytes?: number;
  dispatches?: number;
  passes?: number;
}

/** One library's part in a whole task, from its import on. */
export interface MethodTask {
  library: "webkiln" | "transformers.js";
  method: "embed" | "transcribe";
  isQuantized: boolean;
  texts: string[];
  runs: number;
}

export interface MethodFigures {
  /** From the import to the answer for one sentence, or for the recording. */
  firstMs: number;
  runMs: number;
  answer: string | number[][];
}

export type AnyTask = Task | DecodingTask | MethodTask;

export type Answer<Result = Measurement> = { measurements: Result[] } | { failure: string };
