/** Times one library at a whole task, in a browser that has run nothing else, and posts the answer. */

import type { Answer, MethodFigures, MethodTask } from "../protocol.ts";
import { askHost } from "./host.ts";

const task: MethodTask = await (await askHost("/task")).json();

type Method = (input: string[] | Float32Array) => Promise<string | ArrayLike<number>[]>;

const importFrom = (url: string) => import(url);

async function ours(): Promise<Method> {
  const model = await (await importFrom("/bundle/index.js")).load({ backend: "wasm", threads: 1, cache: false });
  if (task.method === "embed") return (texts) => model.embed(texts);
  return async (sound) => (await model.transcribe(sound, { language: "en" })).text;
}

async function theirs(): Promise<Method> {
  const folder = "/packages/@huggingface/transformers";
  const { env, pipeline } = await importFrom(`${folder}/dist/transformers.min.js`);
  Object.assign(env, { allowLocalModels: true, allowRemoteModels: false, localModelPath: "/", useBrowserCache: false });
  const { wasm } = env.backends.onnx;
  // The builds that it would fetch from a CDN.
  for (const [kind, url] of Object.entries<string>(wasm.wasmPaths)) {
    wasm.wasmPaths[kind] = `${location.origin}${folder}/node_modules/onnxruntime-web/dist/${url.split("/").at(-1)}`;
  }
  wasm.numThreads = 1;
  const name = task.method === "embed" ? "feature-extraction" : "automatic-speech-recognition";
  const run = await pipeline(name, "model", { device: "wasm", dtype: task.isQuantized ? "q8" : "fp32" });
  if (task.method === "embed")
    return async (texts) => (await run(texts, { pooling: "mean", normalize: true })).tolist();
  return async (sound) => (await run(sound, { language: "en" })).text.trim();
}

async function recording(): Promise<Float32Array> {
  const file = await (await askHost("/recordings/short.wav")).arrayBuffer();
  return (await new OfflineAudioContext(1, 1, 16000).decodeAudioData(file)).getChannelData(0);
}

async function measure(): Promise<MethodFigures[]> {
  const input = task.method === "embed" ? task.texts : await recording();
  const start = performance.now();
  const method = await (task.library === "webkiln" ? ours() : theirs());
  let answer = await method(task.method === "embed" ? task.texts.slice(0, 1) : input);
  const firstMs = performance.now() - start;
  let runMs = Infinity;
  for (let run = 0; run < task.runs; run++) {
    const begun = performance.now();
    answer = await method(input);
    runMs = Math.min(runMs, performance.now() - begun);
  }
  return [{ firstMs, runMs, answer: typeof answer === "string" ? answer : answer.map((row) => Array.from(row)) }];
}

const answer: Answer<MethodFigures> = await measure().then(
  (measurements) => ({ measurements }),
  (error) => ({ failure: String(error) }),
);
await askHost("/answer", { method: "POST", body: JSON.stringify(answer) });
