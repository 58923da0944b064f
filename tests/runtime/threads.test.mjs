// Threads and workers on a browser that refuses things, as Safari does.

import assert from "node:assert/strict";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { launchChromium } from "./support/browsers.mjs";
import { compileDense, compileTo, denseOutput, scratch } from "./support/models.mjs";
import { ISOLATED, Site } from "./support/site.mjs";

const newVisitor = await launchChromium();
compileDense("model");
compileTo(
  "static",
  `g (float[1, 64, 32, 32] x) => (float[1, 64, 32, 32] y) <int64[4] size = {64, 64, 3, 3}> {
    w = ConstantOfShape<value = float[1] {0.5}>(size)
    y = Conv<pads = [1, 1, 1, 1]>(x, w)
  }`,
  "--backend",
  "wasm",
);
const y = denseOutput(39);
const MIB = 2 ** 20;

/** Runs in the page, before the bundle. Notes the shared memories and their growth, and the workers that are alive. */
function watchThreads() {
  const watch = { sizes: [], growths: 0, workers: new Set(), mostSharedBytes: Infinity };
  WebAssembly.Memory = class extends WebAssembly.Memory {
    constructor(wanted) {
      const bytes = wanted.shared ? wanted.maximum * 65536 : 0;
      if (bytes > watch.mostSharedBytes) throw new RangeError("Out of memory");
      super(wanted);
      if (bytes) watch.sizes.push(bytes);
    }
    grow(pages) {
      if (this.buffer instanceof SharedArrayBuffer) watch.growths++;
      return super.grow(pages);
    }
  };
  globalThis.Worker = class extends Worker {
    constructor(...words) {
      super(...words);
      watch.workers.add(this);
    }
    terminate() {
      watch.workers.delete(this);
      super.terminate();
    }
  };
  return watch;
}

// The input repeats every 13 rows, so the last 39 of any multiple of that are alike.
writeFileSync(
  join(scratch, "kit.js"),
  `export { load } from "/model/index.js";
  export const watch = (${watchThreads})();
  export const outcomeOf = (model, inputs) => model.run(inputs).then(
    ({ y }) => ({ threads: model.threads, y: [...y.data.subarray(-39 * 256)] }),
    (error) => [error.constructor.name, error.message].join(": "),
  );`,
);

/** `inWorker` runs in the model's worker, before the runtime. */
async function inPage(t, scenario, inWorker = () => {}) {
  const site = await Site.start(t, scratch, ISOLATED);
  site.interfere = (path, contents, response) =>
    path.includes("runtime-worker") &&
    response.writeHead(200, { "Content-Type": "text/javascript" }).end(`(${inWorker})();${contents}`);
  const { value, error, unhandled, warnings } = await site.run(await newVisitor(t), scenario);
  assert.deepEqual({ error, unhandled }, { error: undefined, unhandled: [] });
  return { ...value, warnings };
}

test("where shared memory is refused, wasm runs on one thread", async (t) => {
  const { warnings, ...value } = await inPage(t, async () => {
    const { load, outcomeOf, watch } = await import("/kit.js");
    watch.mostSharedBytes = 0;
    const model = await load({ threads: 2 });
    return { backend: model.backend, outcome: await outcomeOf(model, denseInput(39)), workers: watch.workers.size };
  });
  assert.deepEqual(value, { backend: "wasm", outcome: { threads: 1, y }, workers: 0 });
  assert.match(warnings.join(), /^[^,]*one thread, because it could not have shared memory: Out of memory$/);
});

test("one wasm file serves with threads and without, so a refusal of shared memory fetches no other", async (t) => {
  const built = readdirSync(join(scratch, "model")).filter((name) => name.endsWith(".wasm"));
  assert.deepEqual(built.map((name) => name.split(".")[0]).sort(), ["relaxed", "simd"]);
  const [site, visitor] = await Promise.all([Site.start(t, scratch, ISOLATED), newVisitor(t)]);
  const scenario = async ({ relaxedSimd, mostSharedBytes }) => {
    const { load, watch, outcomeOf } = await import("/kit.js");
    watch.mostSharedBytes = mostSharedBytes;
    return outcomeOf(await load({ backend: "wasm", threads: 2, relaxedSimd }), denseInput(39));
  };
  for (const [variant, mostSharedBytes, threads] of [
    ["simd", 2 ** 32, 2],
    ["relaxed", 2 ** 32, 2],
    ["relaxed", 0, 1],
  ]) {
    site.requests = [];
    const { value, error } = await site.run(visitor, scenario, { relaxedSimd: variant === "relaxed", mostSharedBytes });
    assert.deepEqual(value, { threads, y }, error);
    const fetched = site.requests.filter((path) => path.endsWith(".wasm"));
    assert.deepEqual(fetched, [`/model/${built.find((name) => name.startsWith(variant))}`]);
  }
});

test("a model of static shapes asks once for the memory that it needs", async (t) => {
  const { sizes, growths, alone, centre, threads } = await inPage(t, async () => {
    const { watch } = await import("/kit.js");
    const { load } = await import("/static/index.js");
    const [single, model] = await Promise.all([load({ threads: 1 }), load({ threads: 2 })]);
    const x = new Float32Array(64 * 32 * 32).fill(1);
    const [, { y }] = await Promise.all([single.run({ x }), model.run({ x })]);
    return { ...watch, alone: single.memoryBytes, centre: Math.round(y.data[16 * 32 + 16]), threads: model.threads };
  });
  assert.deepEqual([sizes.length, growths, centre, threads], [1, 0, 64 * 9 * 0.5, 2]);
  assert.ok(sizes[0] <= 4 * alone, `${sizes} bytes for two threads, and ${alone} for one`);
});

test("larger inputs move to a larger memory, and to one thread once that is refused", async (t) => {
  const { outcomes, sizes, growths, workers } = await inPage(t, async () => {
    const { load, outcomeOf, watch } = await import("/kit.js");
    watch.mostSharedBytes = 32 * 2 ** 20;
    const model = await load({ threads: 2 });
    const [outcomes, workers] = [[], []];
    for (const rows of [39, 13 * 500, 39, 13 * 1500, 13 * 1600, 39]) {
      outcomes.push(await outcomeOf(model, denseInput(rows)));
      workers.push(watch.workers.size);
    }
    return { ...watch, outcomes, workers };
  });
  assert.deepEqual(
    outcomes,
    [2, 2, 2, 1, 1, 1].map((threads) => ({ threads, y })),
  );
  assert.deepEqual([workers, growths], [[1, 1, 1, 0, 0, 0], 0]);
  assert.ok(sizes[0] < 10 * MIB && sizes[1] > sizes[0], `${sizes}`);
});

test("threads end at pagehide and come back after pageshow, also inside a model's worker", async (t) => {
  const { outcomes, workers } = await inPage(t, async () => {
    const { load, outcomeOf, watch } = await import("/kit.js");
    const models = await Promise.all([load({ threads: 3 }), load({ threads: 2, worker: true })]);
    const [outcomes, workers] = [[], []];
    for (const type of ["pagehide", "pageshow", "pagehide", "pageshow"]) {
      dispatchEvent(new PageTransitionEvent(type, { persisted: true }));
      for (const model of models) outcomes.push(await outcomeOf(model, denseInput(39)));
      workers.push(watch.workers.size);
    }
    return { outcomes, workers };
  });
  assert.deepEqual(
    outcomes,
    [1, 1, 3, 2, 1, 1, 3, 2].map((threads) => ({ threads, y })),
  );
  assert.deepEqual(workers, [1, 3, 1, 3]);
});

/** Makes a run that is refused, one whose input cannot be posted, and two good ones, all at once. */
async function overlappingRuns() {
  const { load, outcomeOf } = await import("/kit.js");
  const model = await load({ worker: true, threads: 1 });
  const inputs = [{ x: { data: new Float32Array(1), shape: [1, 1] } }, { x() {} }, denseInput(39), denseInput(39)];
  return { outcomes: await Promise.all(inputs.map((given) => outcomeOf(model, given))) };
}

test("a worker's errors arrive where an Error cannot be cloned", async (t) => {
  const { outcomes } = await inPage(t, overlappingRuns, () => {
    const post = postMessage;
    self.postMessage = (message, ...rest) =>
      post(Object.values(message).some((part) => part instanceof Error) ? Symbol() : message, ...rest);
  });
  assert.match(outcomes[0], /^RangeError: input "x": expected float32 of shape \[rows, 256\]/);
  assert.match(outcomes[1], /could not be cloned/);
  assert.deepEqual(outcomes.slice(2), Array(2).fill({ threads: 1, y }));
});

test("a request that the worker cannot read rejects that call alone", async (t) => {
  const { outcomes } = await inPage(t, overlappingRuns, () => {
    let requests = 0;
    addEventListener("message", (event) => {
      if (++requests !== 3) return;
      event.stopImmediatePropagation();
      dispatchEvent(new MessageEvent("messageerror"));
    });
  });
  assert.match(outcomes[2], /could not be read/);
  assert.deepEqual(outcomes[3], { threads: 1, y });
});

test("an answer that the page cannot read rejects that call alone", async (t) => {
  const { outcomes } = await inPage(t, async () => {
    const { load, outcomeOf, watch } = await import("/kit.js");
    const model = await load({ worker: true, threads: 1 });
    const [worker] = watch.workers;
    const { onmessage } = worker;
    worker.onmessage = () => Object.assign(worker, { onmessage }).dispatchEvent(new MessageEvent("messageerror"));
    return { outcomes: await Promise.all([0, 1].map(() => outcomeOf(model, denseInput(39)))) };
  });
  assert.match(outcomes[0], /could not be read/);
  assert.deepEqual(outcomes[1], { threads: 1, y });
});

test("a worker that can post nothing more rejects every call", async (t) => {
  const { outcomes } = await inPage(t, overlappingRuns, () => {
    const post = postMessage;
    self.postMessage = (message) => {
      post(message);
      if (message.state) self.postMessage = () => post(Symbol());
    };
  });
  for (const outcome of outcomes) assert.match(outcome, /could not be cloned/);
});
