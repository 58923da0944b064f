/**
 * The thin layer that a backend implements. `core/program.ts` interprets the descriptor above it: it evaluates
 * dimensions, decides when slots grow, follows branches and loops, and sends whatever is marked `host` to the js device.
 *
 * A backend is the piece `NAME/index.ts`, whose default export is a `CreateDevice`. Calls take effect in the order
 * they are made. A device may queue them, as long as `read` and `finish` see all that came before.
 */

import type { LoadOptions } from "./api.ts";
import type { Descriptor, Dispatch, Tensor } from "./descriptor.ts";
import type { TypedArray } from "./dtypes.ts";
import type { BackendFiles, ImportModule } from "./manifest.ts";
import type { Resident } from "./resident.ts";

/** A dispatch's dimensions, evaluated. The same object comes at every launch of a step. */
export interface Call {
  readonly meta: Int32Array<ArrayBuffer>;
  work: number;
  scratch: number;
  cost: number;
  /** False if the numbers above, and the storage of every operand, are as they were at this step's last launch. */
  changed: boolean;
  /** False if at least that storage is. */
  moved: boolean;
}

/**
 * Starts one dispatch. Its `work` is never zero. Inside a loop it is called many times in a run. It returns a
 * promise only if the next step must wait for it.
 */
export type Launch = (call: Call) => void | Promise<void>;

export interface Device {
  /** For `model.variant`. */
  readonly variant: string;
  readonly threads?: number;
  readonly gpu?: GPUDevice;
  readonly gl?: WebGL2RenderingContext;
  /** Work that goes on while the weights download, such as compiling shaders. It is awaited before `bind`. */
  readonly ready?: Promise<unknown>;
  /** A slot gets no spare room past this. */
  readonly mostSlotBytes?: number;
  memoryBytes(): number;

  /** Takes one verified weight file, which starts at `offset` of the weights. Files come in any order. */
  receiveWeights?(offset: number, data: Uint8Array): void;
  /** Instead of `receiveWeights`: the memory that a weight file is to be downloaded straight into. */
  weightMemory?(offset: number, bytes: number): Uint8Array;

  /** Gives a slot new storage of `bytes` (never zero), starting with the first `keep` bytes of the old. */
  allocate(slot: number, bytes: number, keep: number): void;
  /** For devices where allocating is cheap: before input shapes change, each slot sized by them is released. */
  release?(slot: number): void;
  /** Called once for each dispatch step, at load. Gives nothing for a step that is for another kind of GPU. */
  bind(step: Dispatch): Launch | undefined;

  /** `data` has the CPU's array type for the tensor, is not empty, and must not be kept. */
  write(tensor: Tensor, at: number, data: TypedArray): void;
  /**
   * The first `count` (never zero) elements, in a new array of the CPU's type, or in `into` if that is given and spares
   * a copy. A run's outputs are read together.
   */
  read(tensor: Tensor, count: number, into?: TypedArray): TypedArray | Promise<TypedArray>;
  /** Both tensors are on this device, and `count` is never zero. */
  copy(from: Tensor, to: Tensor, at: number, count: number): void;
  /** On the CPU: a tensor's own memory, valid until the next `allocate`. */
  view?(tensor: Tensor, count: number): TypedArray;
  /** On a GPU: as `write` and `read`, from the caller's buffer and to a new one. `count` may be zero. */
  writeBuffer?(tensor: Tensor, buffer: Resident, count: number): void;
  readBuffer?(tensor: Tensor, count: number): Resident;
  /** On WebGPU: the `Extension` of webgpu/index.ts. */
  readonly extension?: unknown;

  /** Called before `init` and before each run. */
  begin?(): void;
  /**
   * Called once after each `begin`, even when the run has failed, and right after the outputs' reads have been asked
   * for. Submits what is queued, and rejects if any of the run's work was invalid or ran out of memory.
   */
  finish?(): Promise<void>;
  /** For profiles: submits what is queued, and resolves when it has run. */
  idle?(): Promise<void>;
  /** Better than `idle`: the milliseconds, by the device's own clock, of the one dispatch that `start` launches. */
  time?(start: () => void): Promise<number>;
  dispose(): void;
}

/** What `core/probe.ts` found out, before any of the backend's files was asked for. */
export interface Probe {
  /** webgpu: a fresh adapter, unless the caller brought `options.device`. */
  adapter?: GPUAdapter;
  /** webgl: a context, which the core releases after `dispose`, and the name of its GPU. */
  gl?: WebGL2RenderingContext;
  renderer?: string;
  /** wasm. */
  variant?: "simd" | "relaxed";
  threads?: number;
}

export interface DeviceContext {
  descriptor: Descriptor;
  options: LoadOptions;
  probe: Probe;
  /** The size of the weight files together. */
  weightBytes: number;
  /** True for the js device when it serves a GPU descriptor. */
  host: boolean;
  /** A file of this backend, verified. Those that the probe foresaw are already on their way. */
  fetch(role: keyof BackendFiles): Promise<Uint8Array<ArrayBuffer>>;
  /** A JavaScript module of this backend, or undefined if it has none in that role. */
  import<Module>(role: keyof BackendFiles): Promise<Module | undefined>;
  url(role: keyof BackendFiles): string;
  importModule: ImportModule;
  /** Reports a lost device or context. The run in flight rejects, and the next one starts on a new device. */
  lost(reason: string): void;
  /** Logs a message, unless it has been logged before. */
  warn(message: string): void;
}

export type CreateDevice = (context: DeviceContext) => Promise<Device>;

/** Calls `visit` with each part of a weight that lies in one weight file, and that part's offset in the weight. */
export function forEachWeightPart(
  { weights }: Descriptor,
  fileOffset: number,
  file: Uint8Array,
  visit: (weight: number, at: number, part: Uint8Array) => void,
): void {
  weights.forEach(([offset, bytes], weight) => {
    const begin = Math.max(offset, fileOffset);
    const end = Math.min(offset + bytes, fileOffset + file.length);
    if (begin < end) visit(weight, begin - offset, file.subarray(begin - fileOffset, end - fileOffset));
  });
}
