/** What the device needs of the `pool` piece, which is fetched only where there are threads. */

import type { DeviceContext } from "../device.ts";
import type { Heap } from "./heap.ts";
import type { KernelCode, WasmKernel } from "./instance.ts";

/** One dispatch, for the threads to share. */
export interface Job {
  kernel: number;
  meta: number;
  work: number;
  /** Bounds on the units in one call. */
  least: number;
  most: number;
  /** Thread n's scratch is at `scratch + n * scratchStride`. */
  scratch: number;
  scratchStride: number;
}

export interface Pool {
  /** Counting the caller. */
  readonly threads: number;
  /** Whether `start` has something to do. */
  readonly isDue: boolean;
  /** Starts the workers. It never rejects: those that cannot start are done without. */
  start(code: KernelCode): Promise<void>;
  run(kernels: WasmKernel[], job: Job): void;
  /** Ends the workers, until the next `start`. */
  stop(): void;
  dispose(): void;
}

export interface Threading {
  createPool(context: DeviceContext, heap: Heap): Pool;
  withSharedMemory(binary: Uint8Array): Uint8Array<ArrayBuffer>;
  createSharedMemory(module: WebAssembly.Module, context: DeviceContext, threads: number): WebAssembly.Memory;
  enlarged(memory: WebAssembly.Memory, pages: number, usedBytes: number): WebAssembly.Memory;
}

export const importThreading = async (context: DeviceContext, threads = 1): Promise<Threading | undefined> =>
  threads > 1 ? (await context.import<{ default: Threading }>("pool"))?.default : undefined;
