// Runs `compile` and `bundle.load` in pages and workers.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { denseInput, denseOutput } from "../runtime/support/models.mjs";
import { ISOLATED, Site } from "../runtime/support/site.mjs";
import { writeOnnxDense, writeTfjsDense } from "./dense_files.mjs";

export const ENTRY = "/node_modules/webkiln/dist/browser.js";
const ROWS = 40;

/** Runs in a page or a worker. It compiles the dense model from one kind of source, and runs it in each of the `ways`. */
export async function compileAndRun({ entry, kind, ways, rows }) {
  const { compile } = await import(entry);
  const fetchFile = async (path) => new File([await (await fetch(path)).blob()], path.split("/").at(-1));
  const fetchBytes = async (path) => (await fetch(path)).arrayBuffer();
  const sources = {
    bytes: async () => [
      await fetchBytes("/onnx/dense.onnxtxt"),
      { "dense.data": await fetchBytes("/onnx/dense.data") },
    ],
    Blob: async () => [
      new Blob([await fetchBytes("/tfjs/model.json")]),
      [await fetchFile("/tfjs/shard1.bin"), await fetchFile("/tfjs/shard2.bin")],
    ],
    "ONNX URL": () => [new URL("/onnx/dense.onnxtxt", location.href)],
    "TensorFlow.js URL": () => ["tfjs/model.json"],
  };
  const [source, files] = await sources[kind]();
  const bundle = await compile(source, { files, backend: [...new Set(ways.map(({ backend }) => backend))] });

  const liveUrls = new Set();
  const { createObjectURL, revokeObjectURL } = URL;
  URL.createObjectURL = (blob) => [...liveUrls.add(createObjectURL(blob))].at(-1);
  URL.revokeObjectURL = (url) => liveUrls.delete(url) && revokeObjectURL(url);
  const runs = [];
  for (const way of ways) {
    const model = await bundle.load(way);
    const [{ backend, threads }, running] = [model, model.run(denseInput(rows))];
    model.dispose();
    runs.push({ backend, threads, y: [...(await running).y.data] });
  }
  // The bundle lacks this backend.
  const refusal = await bundle.load({ backend: "native" }).catch(({ message }) => message.split(";")[0]);
  return { runs, refusal, liveUrls: liveUrls.size, caches: await caches.keys() };
}

export function inWorker(settings) {
  const worker = new Worker("/worker.js", { type: "module" });
  worker.postMessage(settings);
  return new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => (data instanceof Error ? reject(data) : resolve(data));
    worker.onerror = ({ message }) => reject(new Error(message));
  });
}

/** Adds the models and the worker's script to a project that has the package installed. */
export function furnish(project) {
  const script = `${denseInput}\nonmessage = ({ data }) => (${compileAndRun})(data).then(postMessage, postMessage);`;
  writeFileSync(join(project, "worker.js"), script);
  writeOnnxDense(join(project, "onnx"));
  writeTfjsDense(join(project, "tfjs"));
  return project;
}

export const newVisitor = await launchChromium();

export const JS = { backend: "js", threads: 1 };
export const THREADS = { backend: "wasm", threads: 2 };
export const ON_CPU = [
  JS,
  { backend: "wasm", threads: 1 },
  THREADS,
  { ...THREADS, worker: true },
  { ...JS, worker: true },
];

/** The policy that the docs state. `from` is the package's origin, if that is another. */
export const policy = (from = "") => ({
  ...ISOLATED,
  "Content-Security-Policy": `default-src 'self' ${from}; script-src 'self' blob: 'wasm-unsafe-eval' ${from}`,
});

export async function assertOutcome(outcome, value) {
  assert.deepEqual(await outcome, { value, warnings: [], violations: [], unhandled: [] });
}

export async function assertRuns(t, project, scenario, { kind, ways, entry = ENTRY, browser, from }) {
  const site = await Site.start(t, project, policy(from));
  const y = denseOutput(ROWS);
  await assertOutcome(site.run(browser ?? (await newVisitor(t)), scenario, { entry, kind, ways, rows: ROWS }), {
    runs: ways.map(({ backend, threads }) => ({ backend, threads, y })),
    refusal: "cannot use native: the bundle was compiled without it",
    liveUrls: 0,
    caches: [],
  });
}
