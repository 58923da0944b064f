/** What a bundle's index.js knows before it fetches anything. `codegen/bundle/` writes it. */

import type { BackendName } from "./api.ts";
import type { GpuOperatorRole, OperatorRole } from "./descriptor.ts";

/** A JavaScript file. `import()` fetches it, so the runtime never sees its bytes. */
export interface ModuleFile {
  /** Its path inside the bundle. */
  name: string;
}

/** A file that the runtime downloads and verifies. */
export interface BundleFile extends ModuleFile {
  bytes: number;
  /** As `core/hash.ts` computes it. */
  hash: string;
}

/** One backend's files, by role. */
export interface BackendFiles {
  descriptor: BundleFile;
  /** The runtime piece that is named after the backend. */
  device: ModuleFile;
  /** The `js` piece, if this is a GPU backend whose descriptor uses CPU memory. */
  host?: ModuleFile;
  /** The `control` piece, if the descriptor has state, or does more than allocate, check shapes and launch kernels. */
  control?: ModuleFile;
  /** The `routines` piece, if the descriptor calls one. */
  routines?: ModuleFile;
  /** The `sampler` piece, for webgpu in a bundle of --task generate. */
  sampler?: ModuleFile;
  /** The generated JavaScript kernels. */
  kernels?: ModuleFile;
  /** The `pool` and `thread` pieces, for wasm and native. */
  pool?: ModuleFile;
  thread?: ModuleFile;
  /** The modules of custom operators that run on the CPU. */
  [operator: OperatorRole]: ModuleFile | undefined;
  /** For custom operators that have only shaders: the `gpu-operators` piece, the GPU backends' pieces, and descriptors. */
  gpuOperators?: ModuleFile;
  webgpu?: ModuleFile;
  webgl?: ModuleFile;
  [descriptor: GpuOperatorRole]: BundleFile | undefined;
  simd?: BundleFile;
  relaxed?: BundleFile;
  /** Node addons, whose names start with `${process.platform}-${process.arch}-`. */
  avx2?: BundleFile;
  avx512?: BundleFile;
  neon?: BundleFile;
}

/** What --task adds. */
export interface TaskEntry<Settings = unknown> {
  /** The runtime piece that is named after the task. */
  piece: ModuleFile;
  /** Such as the tokenizer, by role. */
  files: Record<string, BundleFile>;
  settings: Settings;
}

export interface Manifest {
  /** Roughly the arithmetic operations of one run. A small model is not worth a GPU. */
  operations: number;
  backends: Partial<Record<BackendName, BackendFiles>>;
  /** The weights, end to end. Every file but the last is a multiple of 64 bytes long. */
  weights: BundleFile[];
  /** Runtime pieces that are used only on request. */
  image: ModuleFile;
  paint: ModuleFile;
  remote: ModuleFile;
  worker: ModuleFile;
  /** If all state is a cache that runs append to: the positions of its lengths among the remembered symbols. */
  cacheLengths?: number[];
  task?: TaskEntry;
}

/** `import()`, written where bundlers have been told to leave it alone. */
export type ImportModule = <Module>(url: string) => Promise<Module>;

export interface Bundle {
  manifest: Manifest;
  /** Where each file is, by name. A bundler may have moved and renamed it. */
  urls: Record<string, URL | string>;
  /** For a bundle that exists only in memory: files that are read from here, and not from their `urls`. */
  blobs?: Record<string, Blob>;
  /** The modules that need no `import()`, by their files' names. Each call evaluates one anew. */
  linked?: Record<string, () => unknown>;
  importModule: ImportModule;
  /** In Node, the path of the folder that holds index.js. */
  folder?: string;
}
