/**
 * Puts Human's TensorFlow.js models in the cache, each with what TensorFlow.js's CPU backend gives for a photograph,
 * and prints their folders. scripts/models starts it.
 */

import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import "@tensorflow/tfjs-backend-cpu";
import { type GraphModel, loadGraphModelSync } from "@tensorflow/tfjs-converter";
import * as tf from "@tensorflow/tfjs-core";
import type { DType } from "../../runtime/src/api.ts";
import { expandNames } from "../host/models.ts";
import type { ModelInfo, StoredTensor } from "../protocol.ts";
import { cached, photograph, publishedModels } from "./downloads.ts";
import { pictureInput, unrankedInput } from "./inputs.ts";

const TOLERANCE = 1e-3;

/** A match with such an output would prove nothing, since wrong arithmetic gives it as well. */
function degeneracyOf(output: tf.Tensor): string | undefined {
  const values = Array.from(output.dataSync());
  if (values.length === 0) return "is empty";
  if (!values.every(Number.isFinite)) return "is not finite";
  if (values.length > 1 && values.every((value) => value === values[0])) return `is ${values[0]} throughout`;
  return values.every((value) => value === 0) ? "is 0" : undefined;
}

/** As a softmax is when its input is far out of range. */
function isSaturated(output: tf.Tensor): boolean {
  const ROUNDING = 1e-6;
  return output.dataSync().every((value: number) => Math.min(Math.abs(value), Math.abs(value - 1)) < ROUNDING);
}

function store(folder: string, file: string, name: string, tensor: tf.Tensor): StoredTensor {
  // A cast from int32 to float32 keeps its Int32Array.
  writeFileSync(
    join(folder, file),
    tensor.dtype === "float32" ? Float32Array.from(tensor.dataSync()) : tensor.dataSync(),
  );
  return { name, dtype: tensor.dtype as DType, shape: tensor.shape, file, offset: 0 };
}

async function copyAndLoad(name: string, folder: string): Promise<GraphModel<tf.io.IOHandlerSync>> {
  const source = await publishedModels();
  copyFileSync(join(source, `${name}.json`), join(folder, "model.json"));
  const json: tf.io.ModelJSON = JSON.parse(readFileSync(join(folder, "model.json"), "utf8"));
  const shards = json.weightsManifest.flatMap(({ paths }) => paths);
  for (const shard of shards) copyFileSync(join(source, shard), join(folder, shard));
  const weights = Buffer.concat(shards.map((shard) => readFileSync(join(folder, shard))));
  return loadGraphModelSync([json, new Uint8Array(weights).buffer]);
}

async function record(name: string, folder: string): Promise<void> {
  const model = await copyAndLoad(name, folder);
  const picture = await photograph();
  const inputs = model.inputs.map(({ name: input, shape, dtype }) =>
    shape ? pictureInput(name, picture, shape, dtype) : unrankedInput(input),
  );
  const outputs = [await model.executeAsync(inputs)].flat();
  for (const [n, output] of outputs.entries()) {
    const degeneracy = degeneracyOf(output);
    if (degeneracy) throw new Error(`${name} needs another input: its output "${model.outputs[n].name}" ${degeneracy}`);
  }
  if (outputs.every(isSaturated)) throw new Error(`${name} needs another input: it gives nothing but 0 and 1`);
  const set = {
    inputs: inputs.map((tensor, n) => store(folder, `input_${n}.raw`, model.inputs[n].name, tensor)),
    outputs: outputs.map((tensor, n) => store(folder, `output_${n}.raw`, model.outputs[n].name, tensor)),
  };
  const unranked = model.inputs.flatMap(({ name: input, shape }) => (shape ? [] : [input]));
  const info: ModelInfo = { tolerance: TOLERANCE, sets: [set], generation: null, unranked };
  writeFileSync(join(folder, "info.json"), JSON.stringify(info));
  model.dispose();
}

tf.enableProdMode();
// It advises `execute` for each model that does not need `executeAsync`.
console.warn = () => {};
for (const name of expandNames(process.argv.slice(2))) {
  const folder =
    name === "human@photograph"
      ? await photograph()
      : await cached(`models/${name}`, (scratch) => record(name.replace("human@", ""), scratch));
  console.log(folder);
}
