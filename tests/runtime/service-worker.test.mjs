// A bundle where there is neither import() nor eval: in a site's service worker, and in an extension's.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as vite from "vite";
import { operator, ops, withDomain } from "../custom/manifests.mjs";
import { newFolder } from "../support/program.mjs";
import { launchChromium, launchExtension } from "./support/browsers.mjs";
import { compileTo, scratch } from "./support/models.mjs";
import { ISOLATED, Site } from "./support/site.mjs";

const BACKENDS = ["webgpu", "webgl", "wasm", "js"];
const root = join(scratch, "app");
mkdirSync(root);

// Between them, its nodes need every kind of module: kernels, CPU steps on a GPU, a routine and a user's operator.
compileTo(
  "app/model",
  withDomain(`g (float[1, 3, 1, 2] x, double[1] d) => (float[1, 3, 1, 2] y, double[1] e) <float[2] w = {2, 3}, int64 axis = {1}> {
    scaled = Mul(x, w)
    summed = CumSum(scaled, axis)
    y = my.Op(summed)
    e = Neg(d)
  }`),
  ...ops([operator("Op", { kernels: { js: "op.js" } })], {
    "op.js": "export default ({ inputs: [x], outputs: [y] }) => y.data.set(x.data.map((value) => value + 1));",
  }),
);

/** Runs in the service worker. */
async function runOn(load, options, hasPictures) {
  try {
    const model = await load(options);
    const picture = new ImageData(Uint8ClampedArray.of(1, 2, 3, 255, 4, 5, 6, 255), 2);
    const x = hasPictures ? await model.image(picture, { scale: 1 }) : Float32Array.of(1, 4, 2, 5, 3, 6);
    const { y, e } = await model.run({ x, d: 7 });
    model.dispose();
    return { backend: model.backend, threads: model.threads, values: [...y.data, ...e.data] };
  } catch (error) {
    return error.message;
  }
}

// The channels are [1, 4], [2, 5] and [3, 6]; times [2, 3]; summed so far; plus one.
const ranOn = (backend) => ({ backend, threads: 1, values: [3, 13, 7, 28, 13, 46, -7] });

for (const [script, entry] of Object.entries({ "worker.js": "index.service-worker.js", "usual.js": "index.js" })) {
  writeFileSync(
    join(root, script),
    `import { load } from "./model/${entry}";
    globalThis.runWith = (options) => (${runOn})(load, options, ${entry !== "index.js"});
    onmessage = (event) => event.waitUntil(runWith(event.data).then((result) => event.source.postMessage(result)));`,
  );
}

async function askServiceWorker({ script, settings }) {
  const { installing: worker } = await navigator.serviceWorker.register(script, { type: "module" });
  const results = [];
  for (const options of settings) {
    worker.postMessage(options);
    const { data } = await new Promise((resolve) => {
      navigator.serviceWorker.onmessage = resolve;
    });
    results.push(data);
  }
  return results;
}

const newVisitor = await launchChromium();
const POLICY = { ...ISOLATED, "Content-Security-Policy": "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'" };
const EVERY_BACKEND = BACKENDS.map((backend) => ({ backend, threads: 2 }));

test("in a module service worker, index.js runs on the CPU, and says how to get a GPU", async (t) => {
  const site = await Site.start(t, root, POLICY);
  const settings = [{}, { backend: "js" }, { backend: ["webgpu", "wasm"] }, { backend: "webgpu" }];
  const { value, error } = await site.run(await newVisitor(t), askServiceWorker, { script: "/usual.js", settings });
  assert.ifError(error);
  assert.match(value.pop(), /index\.service-worker\.js in place of its index\.js/);
  assert.deepEqual(value, ["wasm", "js", "wasm"].map(ranOn));
});

test("with index.service-worker.js it runs every backend", async (t) => {
  const site = await Site.start(t, root, POLICY);
  const settings = [...EVERY_BACKEND, {}, { worker: true }];
  const { value, error } = await site.run(await newVisitor(t), askServiceWorker, { script: "/worker.js", settings });
  assert.ifError(error);
  assert.match(value.pop(), /worker: there is no Worker here/);
  assert.deepEqual(value, [...BACKENDS, "wasm"].map(ranOn));
});

test("so does one that Vite has built", async (t) => {
  const outDir = newFolder();
  const rollupOptions = { input: join(root, "worker.js"), output: { entryFileNames: "built.js" } };
  await vite.build({ root, configFile: false, logLevel: "error", build: { outDir, rollupOptions } });
  const site = await Site.start(t, outDir, POLICY);
  const argument = { script: "/built.js", settings: EVERY_BACKEND };
  const { value, error } = await site.run(await newVisitor(t), askServiceWorker, argument);
  assert.deepEqual(value, BACKENDS.map(ranOn), error);
});

async function inExtension(t, manifest, settings) {
  const background = { service_worker: "worker.js", type: "module" };
  const contents = { manifest_version: 3, name: "test", version: "1", background, ...manifest };
  writeFileSync(join(root, "manifest.json"), JSON.stringify(contents));
  const worker = await launchExtension(t, root);
  return worker.evaluate(async (settings) => {
    while (!globalThis.runWith) await new Promise((resolve) => setTimeout(resolve, 10));
    return Promise.all(settings.map(runWith));
  }, settings);
}

test("a Manifest V3 extension's background runs every backend", async (t) => {
  const manifest = { content_security_policy: { extension_pages: "script-src 'self' 'wasm-unsafe-eval'" } };
  assert.deepEqual(await inExtension(t, manifest, EVERY_BACKEND), BACKENDS.map(ranOn));
});

test("an extension whose policy is the default, which forbids wasm, gets js", async (t) => {
  const background = { service_worker: "usual.js", type: "module" };
  assert.deepEqual(await inExtension(t, { background }, [{}]), [ranOn("js")]);
});
