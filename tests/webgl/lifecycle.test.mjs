// The WebGL2 device in a page: choosing it, losing it, running out of room, and leaving nothing behind.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { compileDense, denseOutput, scratch } from "../runtime/support/models.mjs";
import { Site } from "../runtime/support/site.mjs";

const newVisitor = await launchChromium();
compileDense("model", { backends: "webgl,js" });
const y = denseOutput(3);

/** Runs in the page, before the bundle. Keeps every context, and counts the objects that are made and are alive. */
function watchWebGl() {
  const watch = { contexts: [], alive: new Set(), made: 0, prototype: WebGL2RenderingContext.prototype };
  for (const kind of ["Texture", "Framebuffer", "Buffer", "Program", "Shader", "Sync"]) {
    const makerName = kind === "Sync" ? "fenceSync" : `create${kind}`;
    const [make, remove] = [watch.prototype[makerName], watch.prototype[`delete${kind}`]];
    watch.prototype[makerName] = function (...words) {
      if (!watch.contexts.includes(this)) watch.contexts.push(this);
      if (kind !== "Sync") watch.made++;
      const object = make.apply(this, words);
      watch.alive.add(object);
      return object;
    };
    watch.prototype[`delete${kind}`] = function (object) {
      watch.alive.delete(object);
      remove.call(this, object);
    };
  }
  watch.lose = () => watch.contexts.at(-1).getExtension("WEBGL_lose_context").loseContext();
  return watch;
}

writeFileSync(
  join(scratch, "kit.js"),
  `export { load } from "/model/index.js";
  export const watch = (${watchWebGl})();
  export const outcomeOf = (run) => run.then(({ y }) => [...y.data], (error) => error.message);`,
);

async function inPage(t, scenario, argument) {
  const site = await Site.start(t, scratch);
  const { value, error, unhandled } = await site.run(await newVisitor(t), scenario, argument);
  assert.deepEqual({ error, unhandled }, { error: undefined, unhandled: [] });
  return value;
}

test("two models, one of them in a worker, take overlapping runs of different sizes", async (t) => {
  const value = await inPage(t, async () => {
    const { load, outcomeOf } = await import("/kit.js");
    const models = await Promise.all([load({ backend: "webgl" }), load({ backend: "webgl", worker: true })]);
    const runs = models.flatMap((model) => [2, 9, 1].map((rows) => outcomeOf(model.run(denseInput(rows, rows)))));
    return { backends: models.map(({ backend }) => backend), outputs: await Promise.all(runs) };
  });
  const outputs = [2, 9, 1].map((rows) => denseOutput(rows, rows));
  assert.deepEqual(value, { backends: ["webgl", "webgl"], outputs: [...outputs, ...outputs] });
});

test("200 runs make no object but fences, and 20 loads leave no object and no context", async (t) => {
  const { before, after, outputs, left } = await inPage(t, async () => {
    const { load, outcomeOf, watch } = await import("/kit.js");
    const model = await load({ backend: "webgl" });
    const census = () => ({ made: watch.made, alive: watch.alive.size, bytes: model.memoryBytes });
    await model.run(denseInput(3));
    const before = census();
    for (let run = 0; run < 200; run++) await model.run(denseInput(1 + (run % 3)));
    const after = census();
    model.dispose();
    const outputs = [];
    for (let round = 0; round < 20; round++) {
      const again = await load({ backend: "webgl" });
      outputs.push(await outcomeOf(again.run(denseInput(3))));
      again.dispose();
    }
    const left = { objects: watch.alive.size, contexts: watch.contexts.filter((gl) => !gl.isContextLost()).length };
    return { before, after, outputs, left };
  });
  assert.ok(before.alive > 0 && before.bytes >= 256 << 10);
  assert.deepEqual(after, before);
  assert.deepEqual(outputs, Array(20).fill(y));
  assert.deepEqual(left, { objects: 0, contexts: 0 });
});

test("a lost context rejects the run in flight, and the next run has a new one or falls back", async (t) => {
  const { inFlight, ...later } = await inPage(t, async () => {
    const { load, outcomeOf, watch } = await import("/kit.js");
    let model = await load({ backend: ["webgl", "js"] });
    const run = async () => ({ y: await outcomeOf(model.run(denseInput(3))), backend: model.backend });
    const interrupted = () => {
      const doomed = outcomeOf(model.run(denseInput(3)));
      watch.lose();
      return doomed;
    };
    const inFlight = await interrupted();
    const recovered = await run();
    await interrupted();
    const lostTwice = await run();
    model = await load({ backend: ["webgl", "js"] });
    await interrupted();
    HTMLCanvasElement.prototype.getContext = () => null;
    return { inFlight, recovered, lostTwice, withoutWebGl: await run() };
  });
  assert.match(inFlight, /webgl device was lost/);
  assert.deepEqual(later, {
    recovered: { y, backend: "webgl" },
    lostTwice: { y, backend: "js" },
    withoutWebGl: { y, backend: "js" },
  });
});

test("without WebGL, a demand for it rejects, and a preference falls back with the reason", async (t) => {
  const { demanded, ...preferred } = await inPage(t, async () => {
    const { load } = await import("/kit.js");
    HTMLCanvasElement.prototype.getContext = () => null;
    const demanded = await load({ backend: "webgl" }).catch((error) => error.message);
    const { backend, fallbacks } = await load({ backend: ["webgl", "js"] });
    return { demanded, backend, fallbacks };
  });
  assert.match(demanded, /WebGL2 is not available/);
  assert.deepEqual(preferred, { backend: "js", fallbacks: [{ backend: "webgl", reason: "WebGL2 is not available" }] });
});

test("a texture that cannot be had rejects the run, and the model stays usable", async (t) => {
  const { failed, retried } = await inPage(t, async () => {
    const { load, outcomeOf, watch } = await import("/kit.js");
    const model = await load({ backend: "webgl" });
    const { texStorage2D, getError } = watch.prototype;
    const errors = [];
    // As a full GPU does: no storage, and a flag.
    watch.prototype.texStorage2D = () => errors.push(watch.prototype.OUT_OF_MEMORY);
    watch.prototype.getError = function () {
      return errors.pop() ?? getError.call(this);
    };
    const failed = await outcomeOf(model.run(denseInput(3)));
    Object.assign(watch.prototype, { texStorage2D, getError });
    return { failed, retried: await outcomeOf(model.run(denseInput(3))) };
  });
  assert.match(failed, /out of memory/);
  assert.deepEqual(retried, y);
});

test("tensors fill the largest texture, and past it are refused", async (t) => {
  const { weights, full, past } = await inPage(t, async () => {
    const { load, outcomeOf, watch } = await import("/kit.js");
    const { getParameter } = watch.prototype;
    const loadWithin = (side) => {
      watch.prototype.getParameter = function (name) {
        return name === this.MAX_TEXTURE_SIZE ? side : getParameter.call(this, name);
      };
      return load({ backend: "webgl" });
    };
    const weights = await loadWithin(64).catch((error) => error.message);
    const model = await loadWithin(128);
    // The second run would like spare room, which the limit does not allow.
    await model.run(denseInput(250));
    const full = await outcomeOf(model.run(denseInput(256)));
    return { weights, full, past: await outcomeOf(model.run(denseInput(257))) };
  });
  assert.match(weights, /262144 bytes is past this device's texture limit of 65536/);
  assert.deepEqual(full, denseOutput(256));
  assert.match(past, /past this device's texture limit/);
});
