// An application that imports a model of each kind, with an entry for a page and one for a server.

import { newProject } from "../../support/package.mjs";
import { CUSTOM, floats, scaleAsTensorFlow, scaleWithExternalData } from "./models.mjs";

const RUN = `export async function run({ load }, options) {
  const model = await load(options);
  const { y } = await model.run({ x: { data: Float32Array.of(1, 10), shape: [1, 2] } });
  const result = [model.backend, model.threads, ...y.data];
  model.dispose();
  return result;
}`;
const MODELS = `import * as binary from "./modèles 模型/a b.onnx";
import * as custom from "./custom/scale.onnxtxt";
import * as tensorFlow from "./tf/model.json?webkiln&backend=js&shape=x:1x2";
import { run } from "./run.js";
export const runAll = async () => [
  await run(binary, { backend: "js" }),
  await run(binary, { threads: 2 }),
  await run(binary, { threads: 2, worker: true }),
  await run(custom, { threads: 1 }),
  await run(tensorFlow),
];`;
/** The backend, the threads and the output of each run. */
export const EXPECTED = [
  ["js", 1, 2, 30],
  ["wasm", 2, 2, 30],
  ["wasm", 2, 2, 30],
  ["wasm", 1, 7, 70],
  ["js", 1, 4, 50],
];
const page = (worker) => `globalThis.results = import("./models.js").then(async ({ runAll }) => {
  const worker = ${worker};
  const answer = new Promise((resolve, reject) => Object.assign(worker, { onmessage: resolve, onerror: reject }));
  return [...(await runAll()), (await answer).data];
});`;

export const options = {
  backend: ["wasm", "js"],
  models: { "src/custom/scale.onnxtxt": { ops: "src/custom/ops.json" } },
};
export const newApplication = () =>
  newProject({
    name: "my äpp",
    linked: ["vitest", "jsdom"],
    files: {
      "src/modèles 模型/a b.onnx": scaleWithExternalData("weights ü.data"),
      "src/modèles 模型/weights ü.data": floats(2, 3),
      "src/custom/scale.onnxtxt": CUSTOM.model,
      "src/custom/ops.json": CUSTOM.manifest,
      "src/custom/kernel.js": CUSTOM.kernel(7),
      "src/tf/model.json": scaleAsTensorFlow("shard.bin"),
      "src/tf/shard.bin": floats(4, 5),
      "src/run.js": RUN,
      "src/models.js": MODELS,
      "src/worker.js": `import * as binary from "./modèles 模型/a b.onnx";
      import { run } from "./run.js";
      run(binary, { threads: 2 }).then(postMessage, (error) => postMessage(String(error)));`,
      "src/page.js": page('new Worker(new URL("./worker.js", import.meta.url), { type: "module" })'),
      "src/page-with-built-worker.js": page('new Worker("/out/worker/main.js", { type: "module" })'),
      "src/server.js": `import { runAll } from "./models.js";
      runAll().then((results) => console.log(JSON.stringify(results)));`,
      "index.html": '<!doctype html><script type="module" src="/src/page.js"></script>',
    },
  });
