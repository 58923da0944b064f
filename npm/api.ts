// The types of `import { compile } from "webkiln"`.

import type { BackendName, LoadOptions, Model, OutputInfo, Platform, PortInfo } from "../runtime/src/api.ts";
import type { TaskMethods as Classifying } from "../runtime/src/classify/api.ts";
import type { TaskMethods as Embedding } from "../runtime/src/embed/api.ts";
import type { TaskMethods as Generating } from "../runtime/src/generate/api.ts";
import type { TaskMethods as Transcribing } from "../runtime/src/transcribe/api.ts";

export type { Capabilities, LoadOptions, Model } from "../runtime/src/api.ts";
export type { Classifiable, ClassifyOptions, Score } from "../runtime/src/classify/api.ts";
export type { EmbedOptions } from "../runtime/src/embed/api.ts";
export type { GenerateOptions, Message, Prompt, Token } from "../runtime/src/generate/api.ts";
export type { Segment, Sound, TranscribeOptions, Transcript } from "../runtime/src/transcribe/api.ts";

/** What each task adds to a model. */
export interface Tasks {
  embed: Embedding;
  classify: Classifying;
  generate: Generating;
  transcribe: Transcribing;
}

export type Bytes = ArrayBuffer | ArrayBufferView | Platform<"Blob">;

/** A string is a URL. In Node it is a path, unless it starts with `hf:`, `http://`, `https://` or `file://`. */
export type Source = Bytes | Platform<"URL"> | string;

/** The flags of `webkiln compile`, in camelCase. */
export interface CompilerFlags {
  backend?: BackendName | readonly BackendName[];
  /** The source is then a folder in Hugging Face's layout, or an ONNX file in one. */
  task?: keyof Tasks | "none";
  /** Of a folder's ONNX files, take model_SUFFIX.onnx. */
  variant?: string;
  /** The model to take from a MediaPipe .task archive. */
  member?: string;
  /** The signature to take from a TFLite model. */
  signature?: string;
  /** By input: `[1, 3, 224, 224]` or `"1x3x224x224"`. -1 or "?" leaves an axis open. */
  shape?: Readonly<Record<string, string | readonly (number | "?")[]>>;
  dim?: Readonly<Record<string, number>>;
  typical?: Readonly<Record<string, number>>;
  /** By input: a number, or the name of an .npy or .pb file. */
  const?: Readonly<Record<string, number | bigint | boolean | string>>;
  output?: string | readonly string[];
  firstNodes?: number;
  weights?: "f32" | "f16" | "int8" | "int4";
  precision?: "f32" | "f16" | "int8";
  /** "auto", "INPUT=OUTPUT", several of those, or each output by its input. */
  state?: string | readonly string[] | Readonly<Record<string, string>>;
  /** The name of a manifest of custom operators. */
  ops?: string;
  name?: string;
  skipPass?: string | readonly string[];
  /** Only Node measures the error of `weights`, and reads or writes the folders below. */
  noMeasure?: boolean;
  data?: string;
  emitSource?: string;
  dumpIr?: string;
  nativeArch?: "x64" | "arm64";
}

export interface Progress {
  stage: "starting" | "importing" | "optimizing" | "generating" | "writing";
  /** Of the bundle, so far. */
  writtenBytes: number;
}

export interface CompileOptions extends CompilerFlags {
  /**
   * Files that the model or an option names, such as external data, TensorFlow.js shards or a manifest: `File`s, or
   * bytes by name. The names count from the model's folder. A model at a URL or a path finds its own neighbours.
   */
  files?: readonly Platform<"File">[] | Readonly<Record<string, Bytes>>;
  onProgress?: (progress: Progress) => void;
  signal?: AbortSignal;
}

export interface BackendSummary {
  name: BackendName;
  codeBytes: number;
  codeGzipBytes: number;
  files: { name: string; role: string; bytes: number; gzipBytes: number }[];
  stepCount: number;
  kernelCount: number;
  operations: number;
  activationBytes: number;
  peakLiveBytes: number;
  cpuFallbacks: { nodes: { name: string; op: string }[]; reason: string }[];
  transfers: number;
}

/** A figure is null where it is infinite. */
export interface WeightError {
  output: string;
  largest: number | null;
  relativeLargest: number | null;
  relativeRms: number | null;
}

/** What `webkiln compile --json` prints, but for the folder. */
export interface Summary {
  inputs: PortInfo[];
  outputs: OutputInfo[];
  typical: Record<string, number>;
  assumptions: string;
  weights: { bytes: number; fileCount: number; errors?: WeightError[] };
  backends: BackendSummary[];
  /** The bundle's method, if it has one. */
  task?: keyof Tasks;
  /** hf:OWNER/NAME@COMMIT, for a model from the Hub. */
  source?: string;
}

export interface Bundle<Methods = unknown> {
  /** What the command writes, by name. */
  files: Map<string, Uint8Array>;
  summary: Summary;
  /** What the command would have warned of. */
  warnings: string[];
  /** The absolute paths of the files on the disk that went into the bundle: those to watch. */
  sources: string[];
  /** As the bundle's own `load`. */
  load(options?: Omit<LoadOptions, "baseUrl">): Promise<Model & Methods>;
}

/** What `compile` rejects with, unless it was aborted. */
export interface CompileError extends Error {
  /** The command's: 2 for wrong usage, 3 for a refused model, 4 for a missing tool and 70 for a bug. */
  exitCode: number;
  /** In Node: the files that were read, and those that were looked for in vain. A change to one may mend the error. */
  sources?: string[];
}

/** Compiles a model into a bundle, in a worker. */
export declare function compile<Task extends keyof Tasks>(
  source: Source,
  options: CompileOptions & { task: Task },
): Promise<Bundle<Tasks[Task]>>;
export declare function compile(source: Source, options?: CompileOptions): Promise<Bundle>;
