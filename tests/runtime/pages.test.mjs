// The kinds of page that a bundle must work in.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { firefox, launchChromium } from "./support/browsers.mjs";
import { compileDense, denseInput, denseOutput, scratch } from "./support/models.mjs";
import { ISOLATED, Site } from "./support/site.mjs";

const newVisitor = await launchChromium();
compileDense("deep/model");
const y = denseOutput(40);

/** Loads a model with each of the settings, so that all are alive together, and then runs them. */
async function runModels({ from = "/deep/model/index.js", settings }) {
  const { load } = await import(from);
  const models = await Promise.all(settings.map(load));
  const outputs = await Promise.all(models.map((model) => model.run(denseInput(40))));
  for (const model of models) model.dispose();
  return models.map(({ backend, threads }, at) => ({ backend, threads, y: [...outputs[at].y.data] }));
}

const EVERY_WAY = [
  { backend: "js", threads: 1 },
  { backend: "wasm", threads: 1 },
  { backend: "wasm", threads: 2 },
  { backend: "wasm", threads: 2, worker: true },
];

function assertRanAsAsked({ value, error, ...complaints }, settings) {
  assert.deepEqual(
    value,
    settings.map(({ backend, threads }) => ({ backend, threads, y })),
    error,
  );
  assert.deepEqual(complaints, { warnings: [], violations: [], unhandled: [] });
}

const policy = (scripts) => ({ ...ISOLATED, "Content-Security-Policy": `default-src 'self'; script-src ${scripts}` });

for (const name of ["Chromium", "Firefox"]) {
  test(`${name}: js, wasm, threads and a worker, under a strict Content-Security-Policy`, async (t) => {
    const site = await Site.start(t, scratch, policy("'self' 'wasm-unsafe-eval'"));
    const browser = name === "Firefox" ? firefox : await newVisitor(t);
    assertRanAsAsked(await site.run(browser, runModels, { settings: EVERY_WAY }), EVERY_WAY);
  });
}

test("where the policy forbids wasm, js takes over and says why", async (t) => {
  const site = await Site.start(t, scratch, policy("'self'"));
  const { value, warnings } = await site.run(await newVisitor(t), runModels, { settings: [{}] });
  assert.deepEqual(value, [{ backend: "js", threads: 1, y }]);
  assert.match(warnings.join(), /not using wasm: .*Content Security/i);
  assert.ok(!site.requests.some((path) => path.endsWith(".wasm")));
});

test("the GPU backends need no more than script-src 'self'", async (t) => {
  compileDense("gpu", { backends: "webgpu,webgl" });
  const site = await Site.start(t, scratch, policy("'self'"));
  const settings = ["webgpu", "webgl"].map((backend) => ({ backend, threads: 1 }));
  assertRanAsAsked(await site.run(await newVisitor(t), runModels, { from: "/gpu/index.js", settings }), settings);
});

test("without isolation there is one thread, and one message", async (t) => {
  const site = await Site.start(t, scratch);
  const { value, warnings } = await site.run(await newVisitor(t), runModels, {
    settings: [{ threads: 2 }, { threads: 4 }],
  });
  assert.deepEqual(value, Array(2).fill({ backend: "wasm", threads: 1, y }));
  assert.equal(warnings.length, 1);
  assert.match(warnings[0], /one thread.*Cross-Origin-Opener-Policy/);
});

test("where workers are forbidden there is one thread, and one message", async (t) => {
  const site = await Site.start(t, scratch, { ...ISOLATED, "Content-Security-Policy": "worker-src 'none'" });
  const { value, warnings } = await site.run(await newVisitor(t), runModels, { settings: [{ threads: 3 }] });
  assert.deepEqual(value, [{ backend: "wasm", threads: 1, y }]);
  assert.equal(warnings.length, 1);
  assert.match(warnings[0], /worker failed to start/);
});

test("from another origin, imported there or through baseUrl", async (t) => {
  const cdn = await Site.start(t, scratch, { "Access-Control-Allow-Origin": "*" });
  const site = await Site.start(t, scratch, ISOLATED);
  const from = `${cdn.origin}/deep/model/index.js`;
  assertRanAsAsked(await site.run(await newVisitor(t), runModels, { from, settings: EVERY_WAY }), EVERY_WAY);
  const settings = EVERY_WAY.map((options) => ({ ...options, baseUrl: `${cdn.origin}/deep/model` }));
  assertRanAsAsked(await site.run(await newVisitor(t), runModels, { settings }), settings);
  assert.deepEqual(site.requests, ["/deep/model/index.js"]);
});

test("in the page's own module worker, with threads", async (t) => {
  mkdirSync(join(scratch, "own"));
  const call = `(${runModels})({ settings: [{ threads: 2 }] }).then(postMessage, (error) => postMessage(error.message))`;
  writeFileSync(join(scratch, "own/worker.js"), `${denseInput}\n${call}`);
  const site = await Site.start(t, scratch, ISOLATED);
  const outcome = await site.run(
    await newVisitor(t),
    () =>
      new Promise((resolve) => {
        new Worker("/own/worker.js", { type: "module" }).onmessage = (event) => resolve(event.data);
      }),
  );
  assertRanAsAsked(outcome, [{ backend: "wasm", threads: 2 }]);
});

test("with worker: true, the page's thread touches no wasm", async (t) => {
  const [site, visitor] = await Promise.all([Site.start(t, scratch, ISOLATED), newVisitor(t)]);
  await visitor.context.addInitScript(() => delete globalThis.WebAssembly);
  const settings = [{ backend: "wasm", threads: 1, worker: true }];
  assertRanAsAsked(await site.run(visitor, runModels, { settings }), settings);
});

test("capabilities reports the browser without fetching anything", async (t) => {
  const site = await Site.start(t, scratch);
  const { value } = await site.run(await newVisitor(t), async () =>
    (await import("/deep/model/index.js")).capabilities(),
  );
  assert.deepEqual([value.simd, value.relaxedSimd, value.threads], [true, true, 1]);
  assert.ok(value.webgl.maxTextureSize >= 2048 && value.webgpu.maxBufferBytes >= 2 ** 27);
  assert.deepEqual(site.requests, ["/deep/model/index.js"]);
});
