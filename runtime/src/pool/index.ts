/** The worker threads of the wasm and native backends. They live as long as the model, and sleep between runs. */

import type { DeviceContext } from "../device.ts";
import { messageOf } from "../platform.ts";
import { PAGE_BYTES } from "../wasm/heap.ts";
import type { KernelCode, WasmKernel } from "../wasm/instance.ts";
import { startWorker, type WorkerHandle } from "../workers.ts";
import { canSleep, closeBoard, createBoard, type Job, lead } from "./board.ts";

const START_TIMEOUT_MS = 15_000;

/** What a thread is told, once. It answers with an empty string, or with why it cannot work. */
export interface ThreadSetup {
  code: KernelCode;
  board: Int32Array;
  thread: number;
  stackTop: number;
}

export interface Pool {
  /** Counting the caller. */
  threads: number;
  run(job: Job): void;
  dispose(): void;
}

export type StartPool = typeof startPool;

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

/** Starts a worker for each stack. */
async function startPool(
  context: DeviceContext,
  code: KernelCode,
  kernels: WasmKernel[],
  stackTops: number[],
): Promise<Pool | undefined> {
  const shares = stackTops.length + 1;
  const board = createBoard(shares);
  const started = await Promise.all(
    stackTops.map((stackTop, at) => startThread(context, { code, board, thread: at + 1, stackTop })),
  );
  const workers = started.filter((worker) => worker !== undefined);
  if (!workers.length) return undefined;
  const sleeps = canSleep(board);
  return {
    threads: workers.length + 1,
    run: (job) => lead(board, shares, kernels, job, code.memory.buffer.byteLength / PAGE_BYTES, sleeps),
    dispose() {
      // A sleeping worker would not notice that it has been terminated for some seconds.
      closeBoard(board);
      for (const worker of workers) worker.terminate();
    },
  };
}

export default startPool;
