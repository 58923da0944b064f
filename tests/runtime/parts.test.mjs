// The runtime's parts that need no compiled model.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { Worker } from "node:worker_threads";
import { ContentHash } from "../../runtime/src/core/hash.ts";
import { closeBoard, createBoard, lead } from "../../runtime/src/pool/board.ts";
import routines from "../../runtime/src/routines/index.ts";
import { Heap } from "../../runtime/src/wasm/heap.ts";

const operand = (data, ...shape) => ({ data, shape: shape.length ? shape : [data.length] });

function call(routine, inputs, outputs, combine) {
  routines[routine](inputs, outputs, { combine });
  return outputs.map(({ data }) => [...data]);
}

test("scatter combines in order and skips offsets out of range", () => {
  const inputs = [BigInt64Array.of(1n, 2n, 3n), Int32Array.of(2, -1, 2, 3), BigInt64Array.of(2n ** 60n, 5n, 7n, 9n)];
  const scatter = (combine) =>
    call(
      "scatter",
      inputs.map((data) => operand(data)),
      [operand(new BigInt64Array(3))],
      combine,
    )[0];
  assert.deepEqual(scatter(undefined), [1n, 2n, 7n]);
  assert.deepEqual(scatter("add"), [1n, 2n, 2n ** 60n + 10n]);
  assert.deepEqual(scatter("min"), [1n, 2n, 3n]);
});

test("prefixScan follows the middle axis, and wraps products exactly", () => {
  const scan = (data, shape, combine) =>
    call("prefixScan", [operand(data, ...shape)], [operand(data.slice())], combine)[0];
  assert.deepEqual(scan(Float32Array.of(1, 2, 3, 4, 5, 6, 7, 8), [2, 2, 2], "add"), [1, 2, 4, 6, 5, 6, 12, 14]);
  assert.deepEqual(scan(Int32Array.of(2 ** 31 - 1, 2 ** 31 - 1), [1, 2, 1], "mul"), [2 ** 31 - 1, 1]);
  assert.deepEqual(scan(Float32Array.of(1, NaN, 2), [1, 3, 1], "max"), [1, NaN, NaN]);
});

test("argSort is stable, and counts NaN as the largest", () => {
  const sort = (keys, count, combine) =>
    call(
      "argSort",
      [operand(Float32Array.from(keys), 1, keys.length)],
      [operand(new Int32Array(count), 1, count)],
      combine,
    )[0];
  assert.deepEqual(sort([2, NaN, 1, 2, Infinity], 5), [2, 0, 3, 4, 1]);
  assert.deepEqual(sort([2, NaN, 1, 2, Infinity], 4, "max"), [1, 4, 0, 3]);
  const sawtooth = Array.from({ length: 1000 }, (_, at) => at % 400);
  assert.deepEqual(sort(sawtooth, 3, "max"), [399, 799, 398]);
  assert.deepEqual(sort(sawtooth, 4), [0, 400, 800, 1]);
});

test("nonMaxSuppression drops overlapped and weak boxes", () => {
  const boxes = Float32Array.of(0, 0, 2, 2, 0, 0.5, 2, 2.5, 0, 5, 2, 7, 9, 9, 10, 10);
  const inputs = [
    operand(boxes, 1, 4, 4),
    operand(Float32Array.of(0.8, 0.9, 0.5, 0.1), 1, 1, 4),
    operand(Float32Array.of(10, 0.5, 0.2)),
  ];
  const [selected, [count]] = call("nonMaxSuppression", inputs, [
    operand(new Int32Array(12)),
    operand(new Int32Array(1)),
  ]);
  assert.deepEqual(selected.slice(0, count * 3), [0, 0, 1, 0, 0, 2]);
});

test("the hash notices a change of any one bit", () => {
  const data = Uint8Array.from({ length: 75 }, (_, at) => at * 37);
  const hashes = new Set([new ContentHash().finish(data)]);
  for (let bit = 0; bit < data.length * 8; bit++)
    hashes.add(new ContentHash().finish(data.with(bit >> 3, data[bit >> 3] ^ (1 << (bit & 7)))));
  assert.equal(hashes.size, 1 + data.length * 8);
});

test("the heap's blocks never overlap, and freeing them all gives everything back", () => {
  const memory = new WebAssembly.Memory({ initial: 1 });
  const heap = new Heap(memory, 100);
  const live = [];
  for (let round = 0, random = 1; round < 2000; round++) {
    random = (random * 48271) % 2147483647;
    if (live.length && random % 5 < 2) {
      heap.free(live.splice(random % live.length, 1)[0]);
      continue;
    }
    const { address, bytes } = heap.allocate(random % 9000);
    assert.ok(address % 64 === 0 && bytes >= random % 9000 && address + bytes + 64 <= memory.buffer.byteLength);
    assert.ok(live.every((other) => other.address >= address + bytes || other.address + other.bytes <= address));
    live.push({ address, bytes });
  }
  for (const block of live) heap.free(block);
  assert.equal(heap.allocate(memory.buffer.byteLength).address, 128);
  assert.throws(() => heap.allocate(2 ** 32), /only 4 GiB/);
});

test("threads do every unit of a job exactly once, and share the work", async (t) => {
  const board = createBoard(3);
  // Each thread's kernel counts the units that it is given in its own row.
  const done = new Int32Array(new SharedArrayBuffer(4 * 3 * 1000));
  const kernel = (done, thread) => (pause, begin, end) => {
    if (pause < 0) throw new Error("trapped");
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pause);
    for (let unit = begin; unit < end; unit++) done[thread * 1000 + unit]++;
  };
  const source = `const { parentPort, workerData: { url, board, done, thread } } = require("node:worker_threads");
    import(url).then(({ follow }) => {
      parentPort.postMessage("");
      follow(board, thread, [(${kernel})(done, thread)], () => {});
    });`;
  const url = import.meta.resolve("../../runtime/src/pool/board.ts");
  const workers = [1, 2].map((thread) => new Worker(source, { eval: true, workerData: { url, board, done, thread } }));
  t.after(() => closeBoard(board));
  await Promise.all(workers.map((worker) => once(worker, "message")));
  const run = (work, pause) => {
    done.fill(0);
    const job = { kernel: 0, meta: pause, work, least: 1, most: 20, scratch: 0, scratchStride: 0 };
    lead(board, 3, [kernel(done, 0)], job, true);
    const counts = Array.from({ length: 1000 }, (_, unit) => done[unit] + done[1000 + unit] + done[2000 + unit]);
    assert.deepEqual(counts, Array(1000).fill(0).fill(1, 0, work));
  };
  for (let work = 1; work <= 1000; work += work < 50 ? 1 : 19) run(work, 0);
  assert.throws(() => run(100, -1), /trapped/);
  run(1000, 5);
  assert.ok(done.subarray(1000).includes(1), "no worker took part");
});
