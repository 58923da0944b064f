/** The worker threads of the wasm and native backends. They sleep between runs, and end while the page is hidden. */

import type { DeviceContext } from "../device.ts";
import { messageOf } from "../platform.ts";
import type { Heap } from "../wasm/heap.ts";
import type { KernelCode } from "../wasm/instance.ts";
import type { Pool, Threading } from "../wasm/threading.ts";
import { onPageTransition, startWorker, type WorkerHandle } from "../workers.ts";
import { canSleep, closeBoard, createBoard, lead } from "./board.ts";
import { createSharedMemory, enlarged, STACK_BYTES, withSharedMemory } from "./memory.ts";

const START_TIMEOUT_MS = 15_000;

/** What a thread is told, once. It answers with an empty string, or with why it cannot work. */
export interface ThreadSetup {
  code: KernelCode;
  board: Int32Array;
  thread: number;
  stackTop: number;
}

/** Resolves to undefined, after saying why, if the thread cannot start. */
async function startThread(context: DeviceContext, setup: ThreadSetup): Promise<WorkerHandle<ThreadSetup> | undefined> {
  let worker: WorkerHandle<ThreadSetup> | undefined;
  let timer: ReturnType<typeof setTimeout> | undefined;
  const refusal = await new Promise<string | Error>((answer, fail) => {
    timer = setTimeout(answer, START_TIMEOUT_MS, "it did not answer");
    startWorker<ThreadSetup, string>(context.url("thread"), context.importModule, answer, fail)
      .then((started) => {
        worker = started;
        worker.postMessage(setup);
      })
      .catch(fail);
  }).then(messageOf, messageOf);
  clearTimeout(timer);
  worker?.unref?.();
  if (!refusal) return worker;
  worker?.terminate();
  context.warn(`${context.descriptor.backend} runs on fewer threads, because a worker failed to start: ${refusal}`);
}

function createPool(context: DeviceContext, heap: Heap): Pool {
  const shares = context.probe.threads ?? 1;
  const stackTops = Array.from({ length: shares - 1 }, () => heap.allocate(STACK_BYTES).address + STACK_BYTES);
  let board = createBoard(shares);
  const sleeps = canSleep(board);
  let workers: WorkerHandle<ThreadSetup>[] = [];
  let isStarted = false;
  let isWanted = true;

  const stop = () => {
    // A sleeping worker would not notice that it has been terminated for some seconds.
    closeBoard(board);
    for (const worker of workers.splice(0)) worker.terminate();
    isStarted = false;
  };
  // Workers that wait on a page that has been left hold its memory, and Safari may never end them.
  const stopListening = onPageTransition((type) => {
    isWanted = type === "pageshow";
    if (!isWanted) stop();
  });

  return {
    get threads() {
      return workers.length + 1;
    },
    get isDue() {
      return isWanted && !isStarted;
    },
    async start(code) {
      if (!this.isDue) return;
      board = createBoard(shares);
      isStarted = true;
      const started = await Promise.all(
        stackTops.map((stackTop, at) => startThread(context, { code, board, thread: at + 1, stackTop })),
      );
      workers = started.filter((worker) => worker !== undefined);
      // They were stopped as they started.
      if (!isStarted) stop();
    },
    run: (kernels, job) => lead(board, shares, kernels, job, sleeps),
    stop,
    dispose() {
      isWanted = false;
      stopListening();
      stop();
    },
  };
}

export default { createPool, createSharedMemory, enlarged, withSharedMemory } satisfies Threading;
