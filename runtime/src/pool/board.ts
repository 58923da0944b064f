/**
 * The shared words through which threads split one dispatch.
 *
 * Each thread owns a contiguous share of the work, the same share in every dispatch, so that it tends to find its
 * inputs in its own cache. It claims halves of what is left of that share, and then steals from the others' in the same
 * way. The job is read only after a claim, and cannot change until that claim is done, so a late thread does no harm.
 */

import type { WasmKernel } from "../wasm/instance.ts";
import type { Job } from "../wasm/threading.ts";

/** Words that different threads write lie in different cache lines. */
const LINE = 32;
/** Rises with each job. */
const POSTED = 0;
const KERNEL = 1;
const META = 2;
const LEAST = 3;
const MOST = 4;
const SCRATCH = 5;
const SCRATCH_STRIDE = 6;
const FAILED = 7;
const CLOSED = 8;
const UNFINISHED = LINE;
/** For each thread: the units of its share that nobody has claimed, and then where the share ends. */
const SHARES = 2 * LINE;

/** About half a millisecond: longer than the gaps between one run's dispatches, and far shorter than a frame. */
const SPINS = 30_000;

export const createBoard = (threads: number): Int32Array =>
  new Int32Array(new SharedArrayBuffer(4 * (SHARES + threads * LINE)));

/** Does pieces of the current job until none is left to claim. Returns what a kernel threw, if one did. */
function help(board: Int32Array, thread: number, kernels: WasmKernel[]): unknown {
  const threads = (board.length - SHARES) / LINE;
  let failure: unknown;
  for (let turn = 0; turn < threads; turn++) {
    const share = SHARES + ((thread + turn) % threads) * LINE;
    for (let left = Atomics.load(board, share); left > 0; left = Atomics.load(board, share)) {
      const units = Math.min(board[MOST], left < 2 * board[LEAST] ? left : (left + 1) >> 1);
      if (Atomics.compareExchange(board, share, left, left - units) !== left) continue;
      const begin = board[share + 1] - left;
      try {
        kernels[board[KERNEL]](board[META], begin, begin + units, board[SCRATCH] + thread * board[SCRATCH_STRIDE]);
      } catch (error) {
        failure = error;
        Atomics.store(board, FAILED, 1);
      }
      if (Atomics.sub(board, UNFINISHED, units) === units && thread) Atomics.notify(board, UNFINISHED);
    }
  }
  return failure;
}

/** A page's main thread may not sleep. */
export function canSleep(board: Int32Array): boolean {
  try {
    Atomics.wait(board, CLOSED, -1, 0);
    return true;
  } catch {
    return false;
  }
}

/** On the calling thread: shares a job among `threads`, takes part in it, and returns when it is done. */
export function lead(board: Int32Array, threads: number, kernels: WasmKernel[], job: Job, sleeps: boolean): void {
  board[KERNEL] = job.kernel;
  board[META] = job.meta;
  board[LEAST] = job.least;
  board[MOST] = job.most;
  board[SCRATCH] = job.scratch;
  board[SCRATCH_STRIDE] = job.scratchStride;
  board[FAILED] = 0;
  Atomics.store(board, UNFINISHED, job.work);
  for (let thread = 0, begin = 0; thread < threads; thread++) {
    const end = Math.ceil((job.work * (thread + 1)) / threads);
    board[SHARES + thread * LINE + 1] = end;
    Atomics.store(board, SHARES + thread * LINE, end - begin);
    begin = end;
  }
  Atomics.add(board, POSTED, 1);
  Atomics.notify(board, POSTED);

  const failure = help(board, 0, kernels);
  for (let spins = 0; ; spins++) {
    const unfinished = Atomics.load(board, UNFINISHED);
    if (!unfinished) break;
    if (sleeps && spins > SPINS) Atomics.wait(board, UNFINISHED, unfinished);
  }
  if (Atomics.load(board, FAILED)) throw failure ?? new Error("a wasm kernel trapped on a worker thread");
}

/** On a worker: helps with every job until the board is closed. */
export function follow(board: Int32Array, thread: number, kernels: WasmKernel[], recover: () => void): void {
  for (;;) {
    const seen = Atomics.load(board, POSTED);
    if (Atomics.load(board, CLOSED)) return;
    if (help(board, thread, kernels)) recover();
    for (let spins = 0; Atomics.load(board, POSTED) === seen; spins++) {
      if (spins > SPINS) Atomics.wait(board, POSTED, seen);
    }
  }
}

export function closeBoard(board: Int32Array): void {
  Atomics.store(board, CLOSED, 1);
  Atomics.add(board, POSTED, 1);
  Atomics.notify(board, POSTED);
}
