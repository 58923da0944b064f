// The WebGPU device in a page: choosing it, sharing it, losing it, running out of room, and leaving nothing behind.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { compileTo, denseInput, scratch } from "../runtime/support/models.mjs";
import { Site } from "../runtime/support/site.mjs";
import { tabulate } from "../support/tensors.mjs";

const newVisitor = await launchChromium();
// A product would do as well, but SwiftShader takes seconds to compile one.
const scales = tabulate(256, (at) => (at % 5) + 1);
compileTo(
  "model",
  `scale (float[rows, 256] x) => (float[rows, 256] y) <float[256] w = {${scales}}> { scaled = Mul(x, w)  y = Relu(scaled) }`,
  "--backend",
  "webgpu,js",
);
const outputFor = (rows, seed) =>
  Array.from(denseInput(rows, seed).x.data, (x, at) => Math.max(x * scales[at % 256], 0));
compileTo(
  "signs",
  "signs (float[rows, 256] x) => (float[rows, 256] y, float[rows, 256] same) { y = Neg(x)  same = Abs(x) }",
  "--backend",
  "webgpu",
);
const y = outputFor(3);
const negated = y.map((value) => 0 - value);

/** Runs in the page, before the bundle. Counts calls by name, and keeps the buffers and devices that are alive. */
function watchWebGpu() {
  const watch = { calls: {}, alive: new Set() };
  const observe = ({ prototype }, name, see) => {
    const original = prototype[name];
    prototype[name] = function (...words) {
      watch.calls[name] = (watch.calls[name] ?? 0) + 1;
      const result = original.apply(this, words);
      see?.(result, this);
      return result;
    };
  };
  for (const name of Object.keys(GPUDevice.prototype).filter((key) => key.startsWith("create"))) {
    observe(GPUDevice, name, (made, device) => name === "createBuffer" && watch.alive.add(made).add(device));
  }
  for (const kind of [GPUBuffer, GPUDevice]) observe(kind, "destroy", (_, object) => watch.alive.delete(object));
  observe(GPUQueue, "submit");
  return watch;
}

writeFileSync(
  join(scratch, "kit.js"),
  `export { load } from "/model/index.js";
  export const loadSigns = async (options) => (await import("/signs/index.js")).load(options);
  export const watch = (${watchWebGpu})();
  export const newDevice = async () =>
    ((await navigator.gpu.requestAdapter()) ?? (await navigator.gpu.requestAdapter())).requestDevice();
  export const outcomeOf = (run) => run.then(({ y }) => [...y.data], (error) => error.message);`,
);

async function inPage(t, scenario) {
  const site = await Site.start(t, scratch);
  const { value, error, unhandled } = await site.run(await newVisitor(t), scenario);
  assert.deepEqual({ error, unhandled }, { error: undefined, unhandled: [] });
  return value;
}

test("two models on one device take overlapping runs, and neither hears the other's errors", async (t) => {
  const { backends, outputs, broken } = await inPage(t, async () => {
    const { load, newDevice, outcomeOf } = await import("/kit.js");
    const device = await newDevice();
    const models = await Promise.all([load({ device }), load({ device })]);
    const gone = device.createBuffer({ size: 1024, usage: GPUBufferUsage.COPY_SRC });
    gone.destroy();
    const broken = outcomeOf(models[1].run({ x: { data: gone, shape: [1, 256] } }));
    const runs = models.flatMap((model) => [2, 9, 1].map((rows) => outcomeOf(model.run(denseInput(rows, rows)))));
    return { backends: models.map(({ backend }) => backend), outputs: await Promise.all(runs), broken: await broken };
  });
  const expected = [2, 9, 1].map((rows) => outputFor(rows, rows));
  assert.deepEqual(backends, ["webgpu", "webgpu"]);
  assert.deepEqual(outputs, [...expected, ...expected]);
  assert.match(broken, /the GPU refused the work: .*destroyed/s);
});

test("a steady run is one submit and one encoder, gives fresh values, and may be followed by another size", async (t) => {
  const { calls, grown, outputs } = await inPage(t, async () => {
    const { load, outcomeOf, watch } = await import("/kit.js");
    const model = await load({ backend: "webgpu" });
    for (let run = 0; run < 3; run++) await model.run(denseInput(3));
    const bytes = model.memoryBytes;
    watch.calls = {};
    for (let run = 0; run < 199; run++) await model.run(denseInput(3, run));
    const outputs = [await outcomeOf(model.run(denseInput(3, 5)))];
    const [calls, grown] = [{ ...watch.calls }, model.memoryBytes - bytes];
    for (const rows of [2, 2, 2, 3, 40]) outputs.push(await outcomeOf(model.run(denseInput(rows, 1))));
    return { calls, grown, outputs };
  });
  assert.deepEqual({ calls, grown }, { calls: { submit: 200, createCommandEncoder: 200 }, grown: 0 });
  assert.deepEqual(outputs, [outputFor(3, 5), ...[2, 2, 2, 3, 40].map((rows) => outputFor(rows, 1))]);
});

test("large inputs, which go through a mapped buffer, are fresh in every run", async (t) => {
  const { ends, made } = await inPage(t, async () => {
    const { loadSigns, watch } = await import("/kit.js");
    const model = await loadSigns({ backend: "webgpu" });
    const ends = [];
    for (const [run, rows] of [300, 300, 900, 900, 900, 400, 900].entries()) {
      if (run === 3) watch.calls = {};
      const { y } = await model.run({ x: { data: new Float32Array(rows * 256).fill(run + 1), shape: [rows, 256] } });
      ends.push(y.data[0] + y.data.at(-1));
    }
    return { ends, made: watch.calls.createBuffer ?? 0 };
  });
  assert.deepEqual({ ends, made }, { ends: [-2, -4, -6, -8, -10, -12, -14], made: 0 });
});

test("20 loads leave no buffer and no device, except the caller's own", async (t) => {
  const { outputs, left } = await inPage(t, async () => {
    const { loadSigns, newDevice, watch } = await import("/kit.js");
    const own = await newDevice();
    const outputs = [];
    for (let round = 0; round < 20; round++) {
      const model = await loadSigns({ backend: "webgpu", device: round % 4 ? own : undefined });
      outputs.push(
        (await model.run({ x: { data: new Float32Array(256).fill(round + 1), shape: [1, 256] } })).y.data[9],
      );
      model.dispose();
    }
    return { outputs, left: [...watch.alive].map((object) => object === own) };
  });
  assert.deepEqual(
    outputs,
    Array.from({ length: 20 }, (_, round) => -round - 1),
  );
  assert.deepEqual(left, [true]);
});

test("models chain through GPUBuffers, which outlive the model that made them", async (t) => {
  const value = await inPage(t, async () => {
    const { load, loadSigns, outcomeOf } = await import("/kit.js");
    const second = await loadSigns({ backend: "webgpu" });
    const first = await load({ device: second.device });
    const { y: hidden } = await first.run(denseInput(3), { output: "gpu" });
    await first.run(denseInput(3, 1));
    first.dispose();
    const { y, same } = await second.run({ x: hidden }, { output: ["same"] });
    const unreadable = second.device.createBuffer({ size: 1024, usage: GPUBufferUsage.STORAGE });
    return {
      y: [...y.data],
      kinds: [hidden.data, same.data].map((data) => data.constructor.name),
      again: await outcomeOf(second.run({ x: same })),
      refusals: [
        await outcomeOf(second.run({ x: { data: unreadable, shape: [1, 256] } })),
        await outcomeOf(second.run({ x: same }, { output: ["z"] })),
      ],
    };
  });
  assert.deepEqual([value.y, value.again, value.kinds], [negated, negated, ["GPUBuffer", "GPUBuffer"]]);
  assert.match(value.refusals[0], /needs the usage COPY_SRC/);
  assert.match(value.refusals[1], /a list of \["y","same"\], got \["z"\]/);
});

test("a lost device rejects the run in flight, and the next run has a new one or falls back", async (t) => {
  const { inFlight, ...later } = await inPage(t, async () => {
    const { load, outcomeOf } = await import("/kit.js");
    let model = await load({ backend: ["webgpu", "js"] });
    const run = async () => ({ y: await outcomeOf(model.run(denseInput(3))), backend: model.backend });
    const interrupted = () => {
      const doomed = outcomeOf(model.run(denseInput(3)));
      model.device.destroy();
      return doomed;
    };
    const inFlight = await interrupted();
    const recovered = await run();
    model = await load({ backend: ["webgpu", "js"] });
    await interrupted();
    GPU.prototype.requestAdapter = async () => null;
    return { inFlight, recovered, withoutAdapter: await run() };
  });
  assert.match(inFlight, /webgpu device was lost/);
  assert.deepEqual(later, { recovered: { y, backend: "webgpu" }, withoutAdapter: { y, backend: "js" } });
});

test("after a second lost device the model steps down, unless it has no other backend", async (t) => {
  const [preferred, demanded] = await inPage(t, async () => {
    const { load, outcomeOf } = await import("/kit.js");
    const histories = [];
    for (const backend of [["webgpu", "js"], "webgpu"]) {
      const model = await load({ backend });
      const runs = [];
      for (let loss = 0; loss < 2; loss++) {
        model.device.destroy();
        await model.device.lost;
        runs.push([await outcomeOf(model.run(denseInput(3))), model.backend, model.fallbacks]);
      }
      histories.push(runs);
    }
    return histories;
  });
  const stayed = [y, "webgpu", []];
  assert.deepEqual(preferred, [stayed, [y, "js", [{ backend: "webgpu", reason: "its device was lost twice" }]]]);
  assert.deepEqual(demanded, [stayed, stayed]);
});

test("in Firefox, which notices finished work at a submit, a run submits while it waits and no longer", async (t) => {
  const { output, later } = await inPage(t, async () => {
    const { load, outcomeOf, watch } = await import("/kit.js");
    Object.defineProperty(navigator, "userAgent", { value: "Mozilla/5.0 Gecko/20100101 Firefox/153.0" });
    // Unlike Firefox, this has no timer to fall back on.
    const finished = [];
    const [{ mapAsync }, { submit }] = [GPUBuffer.prototype, GPUQueue.prototype];
    GPUBuffer.prototype.mapAsync = function (...words) {
      return mapAsync.apply(this, words).then(() => new Promise((resolve) => finished.push(resolve)));
    };
    GPUQueue.prototype.submit = function (commands) {
      for (const resolve of finished.splice(0)) resolve();
      submit.call(this, commands);
    };
    const output = await outcomeOf((await load({ backend: "webgpu" })).run(denseInput(3)));
    watch.calls = {};
    await new Promise((resolve) => setTimeout(resolve, 30));
    return { output, later: watch.calls };
  });
  assert.deepEqual({ output, later }, { output: y, later: {} });
});

test("a first request for an adapter that gets none, as while the GPU process starts, is made again", async (t) => {
  const backend = await inPage(t, async () => {
    const { load } = await import("/kit.js");
    await navigator.gpu.requestAdapter();
    navigator.gpu.requestAdapter = async () => {
      delete navigator.gpu.requestAdapter;
      return null;
    };
    return (await load({ backend: ["webgpu", "js"] })).backend;
  });
  assert.equal(backend, "webgpu");
});

test("without navigator.gpu, a demand for it rejects, and a preference falls back with the reason", async (t) => {
  const { demanded, backend, fallbacks } = await inPage(t, async () => {
    const { load } = await import("/kit.js");
    delete Navigator.prototype.gpu;
    const demanded = await load({ backend: "webgpu" }).catch((error) => error.message);
    const { backend, fallbacks } = await load({ backend: ["webgpu", "js"] });
    return { demanded, backend, fallbacks };
  });
  assert.match(demanded, /no navigator\.gpu/);
  assert.equal(backend, "js");
  assert.match(fallbacks[0].reason, /no navigator\.gpu/);
});

test("a buffer that cannot be had, or is past the default binding, rejects the run and leaves the model usable", async (t) => {
  const { failed, past, retried } = await inPage(t, async () => {
    const { load, newDevice, outcomeOf } = await import("/kit.js");
    const model = await load({ device: await newDevice() });
    const { createBuffer } = GPUDevice.prototype;
    // As on a full GPU, the buffer is invalid and the error comes later.
    GPUDevice.prototype.createBuffer = function (wanted) {
      return createBuffer.call(this, { ...wanted, usage: 0 });
    };
    const failed = await outcomeOf(model.run(denseInput(3)));
    GPUDevice.prototype.createBuffer = createBuffer;
    const rows = 2 ** 17 + 1;
    const past = await outcomeOf(model.run({ x: { data: new Float32Array(rows * 256), shape: [rows, 256] } }));
    return { failed, past, retried: await outcomeOf(model.run(denseInput(3))) };
  });
  assert.match(failed, /the GPU refused the work/);
  assert.match(past, /134218752 bytes is past this GPU's limit of 134217728/);
  assert.deepEqual(retried, y);
});

test("a profile times each dispatch by the GPU's clock", async (t) => {
  const { steps, querySets } = await inPage(t, async () => {
    const { load, watch } = await import("/kit.js");
    const steps = await (await load({ backend: "webgpu" })).profile(denseInput(3));
    return { steps, querySets: watch.calls.createQuerySet };
  });
  assert.deepEqual(
    steps.map(({ calls }) => calls),
    [1],
  );
  assert.equal(querySets, 1);
});
