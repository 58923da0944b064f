/**
 * The memory of a wasm module that runs on threads. It never grows: it would have to reserve its largest size at
 * once, which iOS refuses, and engines are slow to tell other threads of growth. It is replaced by a larger one.
 */

import { everyStep } from "../descriptor.ts";
import type { DeviceContext } from "../device.ts";
import { roundUp } from "../dtypes.ts";
import { ALIGNMENT, MOST_PAGES, PAGE_BYTES } from "../wasm/heap.ts";
import { pagesOf } from "../wasm/memory.ts";

/** For each thread but the caller's. */
export const STACK_BYTES = 256 << 10;
const LEAST_SPARE_PAGES = 128;

/** The name and the kind of a module's import of memory. Only its types come before that, and cannot spell this. */
const MEMORY_IMPORT = [...new TextEncoder().encode("memory"), 2];
const SHARED_WITH_MAXIMUM = 3;
/** MOST_PAGES, as a module writes it. */
const MAXIMUM = [0x80, 0x80, 4];

/** A copy of a wasm file that imports a shared memory. `codegen/wasm/linker.cpp` has left the room for that. */
export function withSharedMemory(binary: Uint8Array): Uint8Array<ArrayBuffer> {
  const name = binary.findIndex((_, at) => MEMORY_IMPORT.every((byte, offset) => binary[at + offset] === byte));
  const limits = name + MEMORY_IMPORT.length;
  const copy = binary.slice();
  // The least size now ends with its second byte.
  copy.set([SHARED_WITH_MAXIMUM, binary[limits + 1], binary[limits + 2] & 0x7f, ...MAXIMUM], limits);
  return copy;
}

/** Spare room makes replacements rare, and costs only addresses until it is written. */
function sharedMemory(pages: number, withSpare: boolean): WebAssembly.Memory {
  const size = withSpare ? Math.min(pages + Math.max(pages >> 1, LEAST_SPARE_PAGES), MOST_PAGES) : pages;
  try {
    return new WebAssembly.Memory({ initial: size, maximum: size, shared: true });
  } catch (error) {
    if (withSpare) return sharedMemory(pages, false);
    throw error;
  }
}

/** Holds all that the descriptor states a size for, and has spare room if some sizes come only with a run. */
export function createSharedMemory(
  module: WebAssembly.Module,
  { descriptor, weightBytes }: DeviceContext,
  threads: number,
): WebAssembly.Memory {
  let bytes = weightBytes + descriptor.arenaBytes + (threads - 1) * STACK_BYTES;
  let scratch = 0;
  let isDynamic = false;
  for (const step of everyStep([...descriptor.init, ...descriptor.prepare, ...descriptor.steps])) {
    const size = step.op === "allocate" ? step.bytes : step.op === "dispatch" ? (step.scratch ?? 0) : 0;
    if (typeof size !== "number") isDynamic = true;
    else if (step.op === "allocate") bytes += size + ALIGNMENT;
    else scratch = Math.max(scratch, size + ALIGNMENT);
    if (step.op === "dispatch") bytes += roundUp(4 * (1 + step.operands.length + step.meta.length), ALIGNMENT);
  }
  // Scratch that has been outgrown leaves a gap.
  bytes += 2 * scratch * threads;
  return sharedMemory(Math.min(pagesOf(module) + Math.ceil(bytes / PAGE_BYTES) + 1, MOST_PAGES), isDynamic);
}

/** A memory that is larger by at least `pages`, and starts with the same `usedBytes`. It is shared unless that is refused. */
export function enlarged({ buffer }: WebAssembly.Memory, pages: number, usedBytes: number): WebAssembly.Memory {
  const initial = buffer.byteLength / PAGE_BYTES + pages;
  let memory: WebAssembly.Memory;
  try {
    memory = sharedMemory(initial, true);
  } catch {
    memory = new WebAssembly.Memory({ initial });
  }
  new Uint8Array(memory.buffer, 0, usedBytes).set(new Uint8Array(buffer, 0, usedBytes));
  return memory;
}
