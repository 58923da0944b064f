/** The device of the wasm and native backends. One memory holds a module's data, the weights, the arena, meta buffers, slots and scratch. */

import { cpuTransfers } from "../cpu.ts";
import type { Tensor } from "../descriptor.ts";
import type { Call, Device, DeviceContext } from "../device.ts";
import { ARRAY_TYPES, roundUp } from "../dtypes.ts";
import { type Block, Heap } from "./heap.ts";
import { instantiateModule, type KernelCode, type KernelInstance } from "./instance.ts";
import { isShared } from "./memory.ts";
import type { Threading } from "./threading.ts";

/** Arithmetic that takes about as long as handing it to another thread. */
const THREAD_WORTHY_COST = 1e5;
/** A template reads its weights, or prepares its rows, again in every call. */
const TEMPLATE_PIECE_COST = 5e6;
/**
 * V8 starts a function in its baseline tier, optimises it in the background once it has run a while, and switches only
 * at the next call. So until a map has done WARM_COST of arithmetic, a call does no more than COLD_CALL_COST. The
 * templates need no such care, since they do their work in many short calls of their own.
 */
const WARM_COST = 1e8;
const COLD_CALL_COST = 2e5;

/** `code` has been instantiated on this thread as `instance`. `threading` is the pool's piece, if there are threads. */
export function createKernelDevice(
  context: DeviceContext,
  code: KernelCode,
  instance: KernelInstance,
  variant: string,
  threading?: Threading,
): Device {
  const { descriptor } = context;
  const { names } = code;
  let { memory } = code;
  const threads = threading ? (context.probe.threads ?? 1) : 1;

  const heap = new Heap(
    {
      get buffer() {
        return memory.buffer;
      },
      grow(pages) {
        // An addon sees its memory by address alone, so that can grow in place.
        if (!threading || "addon" in code || !isShared(memory)) return memory.grow(pages);
        memory = threading.enlarged(memory, pages, heap.usedBytes);
        pool?.stop();
      },
    },
    instance.heapBase,
  );
  const weights = heap.allocate(context.weightBytes).address;
  const arena = heap.allocate(descriptor.arenaBytes).address;
  const slots = descriptor.slots.map(
    ({ range }): Block | undefined => range && { address: arena + range[0], bytes: range[1] },
  );
  let scratch: Block | undefined;
  let scratchStride = 0;
  const costSoFar = descriptor.kernels.map(({ kind }): number => ("module" in code && kind === "map" ? 0 : WARM_COST));

  const pool = threading?.createPool(context, heap);

  /** Follows a memory that has been replaced, and brings back the threads. */
  const renew = async () => {
    if ("module" in code && code.memory !== memory) {
      let { module } = code;
      if (!isShared(memory)) {
        context.warn("wasm runs on one thread, because it could not have more shared memory");
        pool?.dispose();
        module = await WebAssembly.compile(await context.fetch(context.probe.variant ?? "simd"));
      }
      instance = await instantiateModule(module, { ...code, memory });
      code = { module, memory, names };
    }
    await pool?.start(code);
  };

  const addressOf = (tensor: Tensor): number =>
    "slot" in tensor ? (slots[tensor.slot]?.address ?? arena) : weights + descriptor.weights[tensor.weight][0];

  const reserveScratch = (bytes: number) => {
    heap.free(scratch);
    scratch = undefined;
    scratchStride = 0;
    if (!bytes) return;
    scratch = heap.allocate(roundUp(bytes, 64) * threads);
    scratchStride = roundUp(bytes, 64);
  };

  const release = (slot: number) => {
    heap.free(slots[slot]);
    slots[slot] = undefined;
  };

  const execute = (index: number, meta: number, { work, cost }: Call) => {
    const scratchAddress = scratch?.address ?? 0;
    const unitsCosting = (budget: number) => Math.min(work, Math.ceil((work * budget) / (cost || 1)));
    const most = costSoFar[index] < WARM_COST ? unitsCosting(COLD_CALL_COST) : work;
    costSoFar[index] += cost;
    if (pool && pool.threads > 1 && work > 1 && cost >= 2 * THREAD_WORTHY_COST) {
      const piece = descriptor.kernels[index].kind === "map" ? THREAD_WORTHY_COST : TEMPLATE_PIECE_COST;
      const least = Math.min(most, Math.max(unitsCosting(piece), Math.floor(work / (4 * threads))));
      pool.run(instance.kernels, { kernel: index, meta, work, least, most, scratch: scratchAddress, scratchStride });
      return;
    }
    for (let begin = 0; begin < work; begin += most) {
      instance.kernels[index](meta, begin, Math.min(work, begin + most), scratchAddress);
    }
  };

  return {
    ...cpuTransfers((tensor, count) => new ARRAY_TYPES[tensor.dtype](memory.buffer, addressOf(tensor), count)),
    variant,
    get threads() {
      return pool?.threads ?? 1;
    },
    ready: pool?.start(code),
    memoryBytes: () => memory.buffer.byteLength,
    weightMemory: (offset, bytes) => new Uint8Array(memory.buffer, weights + offset, bytes),
    allocate(slot, bytes, keep) {
      const old = slots[slot];
      release(slot);
      const block = heap.allocate(bytes);
      slots[slot] = block;
      if (old && keep) {
        new Uint8Array(memory.buffer, block.address, keep).set(new Uint8Array(memory.buffer, old.address, keep));
      }
    },
    release(slot) {
      release(slot);
      // Scratch lies above the slots, and would split the room that they are about to be packed into.
      reserveScratch(0);
    },
    bind(step) {
      const operands = step.operands.map((id) => descriptor.tensors[id]);
      const words = operands.length + step.meta.length;
      const meta = heap.allocate(4 + words * 4).address + 4;
      // From this a native kernel finds where the memory starts.
      new Int32Array(memory.buffer, meta - 4, 1)[0] = meta;
      return (call) => {
        if (call.changed) {
          const buffer = new Int32Array(memory.buffer, meta, words);
          for (let at = 0; at < operands.length; at++) buffer[at] = addressOf(operands[at]);
          buffer.set(call.meta, operands.length);
        }
        if (call.scratch > scratchStride) reserveScratch(call.scratch);
        if (code.memory === memory && !pool?.isDue) return execute(step.kernel, meta, call);
        return renew().then(() => execute(step.kernel, meta, call));
      };
    },
    // A kernel that trapped never gave its frame back.
    begin: () => instance.resetStack(),
    dispose: () => pool?.dispose(),
  };
}
