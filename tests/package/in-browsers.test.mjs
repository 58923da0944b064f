// `compile` and `bundle.load` in pages and workers.

import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import webpack from "webpack";
import { firefox, launchChromium } from "../runtime/support/browsers.mjs";
import { denseInput, denseOutput } from "../runtime/support/models.mjs";
import { ISOLATED, Site } from "../runtime/support/site.mjs";
import { newProject } from "../support/package.mjs";
import { ROOT } from "../support/program.mjs";
import { writeOnnxDense, writeTfjsDense } from "./dense-files.mjs";

const ENTRY = "/node_modules/webkiln/dist/browser.js";
const ROWS = 40;

/** Runs in a page or a worker. It compiles the dense model from one kind of source, and runs it in each of the `ways`. */
async function compileAndRun({ entry, kind, ways, rows }) {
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

function inWorker(settings) {
  const worker = new Worker("/worker.js", { type: "module" });
  worker.postMessage(settings);
  return new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => (data instanceof Error ? reject(data) : resolve(data));
    worker.onerror = ({ message }) => reject(new Error(message));
  });
}

const project = await newProject({
  files: {
    "worker.js": `${denseInput}\nonmessage = ({ data }) => (${compileAndRun})(data).then(postMessage, postMessage);`,
    "app.js": 'export { compile } from "webkiln";',
  },
});
writeOnnxDense(join(project, "onnx"));
writeTfjsDense(join(project, "tfjs"));
cpSync(join(ROOT, "examples/custom-operators"), join(project, "custom"), { recursive: true });
const newVisitor = await launchChromium();

const JS = { backend: "js", threads: 1 };
const THREADS = { backend: "wasm", threads: 2 };
const ON_CPU = [JS, { backend: "wasm", threads: 1 }, THREADS, { ...THREADS, worker: true }, { ...JS, worker: true }];
const ON_GPU = [
  { backend: "webgpu", threads: 1 },
  { backend: "webgl", threads: 1 },
];

/** The policy that the docs state. `from` is the package's origin, if that is another. */
const policy = (from = "") => ({
  ...ISOLATED,
  "Content-Security-Policy": `default-src 'self' ${from}; script-src 'self' blob: 'wasm-unsafe-eval' ${from}`,
});

async function assertOutcome(outcome, value) {
  assert.deepEqual(await outcome, { value, warnings: [], violations: [], unhandled: [] });
}

async function assertRuns(t, scenario, { kind, ways, entry = ENTRY, browser, from }) {
  const site = await Site.start(t, project, policy(from));
  const y = denseOutput(ROWS);
  await assertOutcome(site.run(browser ?? (await newVisitor(t)), scenario, { entry, kind, ways, rows: ROWS }), {
    runs: ways.map(({ backend, threads }) => ({ backend, threads, y })),
    refusal: "cannot use native: the bundle was compiled without it",
    liveUrls: 0,
    caches: [],
  });
}

test("a page compiles bytes and runs them on every backend, and leaves no address or cache behind", (t) =>
  assertRuns(t, compileAndRun, { kind: "bytes", ways: [...ON_CPU, ...ON_GPU] }));

test("a page compiles a Blob, with its shards as Files", (t) =>
  assertRuns(t, compileAndRun, { kind: "Blob", ways: [JS] }));

test("a worker compiles a URL, and finds the external data beside it", (t) =>
  assertRuns(t, inWorker, { kind: "ONNX URL", ways: ON_CPU }));

test("Firefox compiles a URL, and finds the shards beside it", (t) =>
  assertRuns(t, compileAndRun, { kind: "TensorFlow.js URL", ways: ON_CPU, browser: firefox }));

test("the package works from another origin", async (t) => {
  const { origin } = await Site.start(t, project, { "Access-Control-Allow-Origin": "*" });
  const ways = [{ ...THREADS, worker: true }];
  await assertRuns(t, compileAndRun, { kind: "TensorFlow.js URL", ways, entry: origin + ENTRY, from: origin });
});

test("the package works once webpack has bundled it", async (t) => {
  const result = await promisify(webpack)({
    context: project,
    entry: "./app.js",
    mode: "production",
    optimization: { minimize: false },
    performance: false,
    experiments: { outputModule: true },
    output: { path: join(project, "packed"), filename: "app.js", library: { type: "module" } },
  });
  assert.deepEqual([...result.compilation.errors, ...result.compilation.warnings], []);
  await assertRuns(t, compileAndRun, {
    kind: "bytes",
    ways: [JS, { ...THREADS, worker: true }],
    entry: "/packed/app.js",
  });
});

test("an abort rejects the compile or the load, a refusal has its exit code, and the next compile works", async (t) => {
  const site = await Site.start(t, project, policy());
  const scenario = async (entry) => {
    const { compile } = await import(entry);
    const [source, backend] = ["/onnx/dense.onnxtxt", "js"];
    const reasonOf = (work) => work.then(() => "it ended well").catch((error) => error.exitCode ?? error);
    const controller = new AbortController();
    const onProgress = ({ stage }) => stage === "importing" && controller.abort("while importing");
    const reasons = [
      await reasonOf(compile(source, { signal: AbortSignal.abort("beforehand") })),
      await reasonOf(compile(source, { signal: controller.signal, onProgress })),
      await reasonOf(compile(new Blob(["no model"]))),
    ];
    const bundle = await compile(source, { backend });
    const loading = new AbortController();
    const abortLoad = ({ loaded }) => loaded && loading.abort("while loading");
    reasons.push(await reasonOf(bundle.load({ signal: loading.signal, onProgress: abortLoad })));
    return { reasons, y: [...(await (await bundle.load()).run(denseInput(1))).y.data] };
  };
  await assertOutcome(site.run(await newVisitor(t), scenario, ENTRY), {
    reasons: ["beforehand", "while importing", 3, "while loading"],
    y: denseOutput(1),
  });
});

test("a loaded bundle has its custom kernels, and reads pictures", async (t) => {
  const site = await Site.start(t, project, policy());
  const scenario = async (entry) => {
    const { compile } = await import(entry);
    const text = `<ir_version: 10, opset_import: ["" : 21, "com.example" : 1]>
      g (float[1, 3, 1, 1] picture) => (float[1, 1] y) { row = Flatten(picture) y = com.example.RowMedian(row) }`;
    const { ops } = await (await fetch("/custom/ops.json")).json();
    const files = {
      "ops.json": new Blob([JSON.stringify({ ops: ops.filter(({ name }) => name === "RowMedian") })]),
      "row_median.js": await (await fetch("/custom/row_median.js")).blob(),
    };
    const bundle = await compile(new Blob([text]), { files, ops: "ops.json", backend: "wasm" });
    const medians = [];
    for (const worker of [false, true]) {
      const model = await bundle.load({ worker });
      const picture = await model.image(new ImageData(Uint8ClampedArray.of(200, 10, 70, 255), 1), { scale: 1 });
      medians.push([model.backend, ...(await model.run({ picture })).y.data]);
    }
    return medians;
  };
  await assertOutcome(site.run(await newVisitor(t), scenario, ENTRY), [
    ["wasm", 70],
    ["wasm", 70],
  ]);
});

test("weights of many files arrive whole", async (t) => {
  const site = await Site.start(t, project, policy());
  const scenario = async (entry) => {
    const { compile } = await import(entry);
    const table = new Int32Array(20_000_000);
    const positions = [0, 2_500_000, 11_000_001, table.length - 1];
    // Equal parts would share a file.
    for (let at = 1; at < table.length; at += 100_000) table[at] = at;
    for (const [index, position] of positions.entries()) table[position] = index + 1;
    const text = `<ir_version: 10, opset_import: ["" : 21]>
      g (int32[4] at) => (int32[4] y) <int32[${table.length}] table = ["location": "table"]> { y = Gather(table, at) }`;
    const bundle = await compile(new Blob([text]), { files: { table }, backend: "wasm" });
    for (let load = 0; load < 4; load++) (await bundle.load()).dispose();
    const model = await bundle.load();
    const { y } = await model.run({ at: Int32Array.from(positions) });
    return [model.backend, bundle.summary.weights.fileCount, ...y.data];
  };
  await assertOutcome(site.run(await newVisitor(t), scenario, ENTRY), ["wasm", 10, 1, 2, 3, 4]);
});
