/** Puts webkiln and its peers behind one interface. */

import type { LoadOptions, Model, Tensor } from "../../runtime/src/api.ts";
import type { Contender } from "../protocol.ts";
import { loadLiteRt } from "./litert.ts";
import type { Tensors } from "./tensors.ts";
import { loadTensorFlow } from "./tfjs.ts";

export interface Engine {
  /** Which kernels run, on how many threads. */
  path: string;
  run(inputs: Tensors): Promise<Tensors>;
  /** Empties any cache that the engine keeps to itself, and leaves that out of a prompt's inputs. */
  restart?(prompt: Tensors): Tensors;
}

function mapValues<From, To>(record: Readonly<Record<string, From>>, map: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, map(value)]));
}

async function loadWebkiln(url: string, options: LoadOptions): Promise<Engine> {
  const bundle: { load(options: LoadOptions): Promise<Model> } = await import(url);
  const model = await bundle.load(options);
  if (model.backend !== options.backend) throw new Error(`asked for ${options.backend}, and got ${model.backend}`);
  return {
    path: `${model.backend} ${model.variant} x${model.threads}`,
    run: (inputs) => model.run(inputs),
    restart(prompt) {
      model.reset();
      return Object.fromEntries(model.inputs.map(({ name }) => [name, prompt[name]]));
    },
  };
}

/** Its packages for the web and for Node have one API. */
async function loadOnnxRuntime(url: string, threads: number, isNative: boolean, path?: string): Promise<Engine> {
  const library = isNative
    ? "../node/node_modules/onnxruntime-node/dist/index.js"
    : "/packages/onnxruntime-web/dist/ort.wasm.min.mjs";
  const module = await import(library);
  const ort: typeof import("onnxruntime-web") = isNative ? module.default : module;
  ort.env.wasm.numThreads = threads;
  const provider = isNative
    ? { executionProviders: ["cpu"], intraOpNumThreads: threads }
    : { executionProviders: ["wasm"] };
  const externalData = path ? [{ path, data: `/model/${path}` }] : [];
  const session = await ort.InferenceSession.create(url, { ...provider, externalData, logSeverityLevel: 3 });
  return {
    path: `${ort.env.versions.web ?? ort.env.versions.node} x${ort.env.wasm.numThreads}`,
    async run(inputs) {
      const outputs = await session.run(mapValues(inputs, (x) => new ort.Tensor(x.dtype, x.data, x.shape)));
      return mapValues(outputs, (y) => ({ data: y.data, shape: [...y.dims], dtype: y.type }) as Tensor);
    },
  };
}

export function loadEngine(contender: Contender): Promise<Engine> {
  switch (contender.engine) {
    case "webkiln":
      return loadWebkiln(contender.url, contender.options);
    case "onnxruntime":
    case "onnxruntime-node":
      return loadOnnxRuntime(
        contender.url,
        contender.threads,
        contender.engine === "onnxruntime-node",
        contender.externalData,
      );
    case "tfjs":
      return loadTensorFlow(contender.url, contender.threads);
    case "litert":
      return loadLiteRt(contender);
  }
}
