// The model of `denseInput` and `denseOutput`, as files of each format that has more than one.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { denseWeights } from "../runtime/support/models.mjs";

const weights = new Uint8Array(denseWeights().buffer);

function writeFiles(folder, files) {
  mkdirSync(folder, { recursive: true });
  for (const [name, contents] of Object.entries(files)) writeFileSync(join(folder, name), contents);
  return Object.keys(files).map((name) => join(folder, name));
}

/** Writes dense.onnxtxt and its external data, and gives their paths. */
export function writeOnnxDense(folder) {
  const model = `<ir_version: 10, opset_import: ["" : 21]>
    dense (float[rows, 256] x) => (float[rows, 256] y) <float[256, 256] w = ["location": "dense.data"]> {
      product = MatMul(x, w)
      y = Relu(product)
    }`;
  return writeFiles(folder, { "dense.onnxtxt": model, "dense.data": weights });
}

/** Writes model.json and two shards, and gives their paths. `input` names the input. */
export function writeTfjsDense(folder, input = "x") {
  const shape = { shape: { dim: [{ size: "-1" }, { size: "256" }] } };
  const node = [
    { name: input, op: "Placeholder", attr: { dtype: { type: "DT_FLOAT" }, shape } },
    { name: "w", op: "Const" },
    { name: "product", op: "MatMul", input: [input, "w"] },
    { name: "y", op: "Relu", input: ["product"] },
  ];
  const shards = { "shard1.bin": weights.subarray(0, 100_000), "shard2.bin": weights.subarray(100_000) };
  const entry = { name: "w", dtype: "float32", shape: [256, 256] };
  const model = {
    format: "graph-model",
    modelTopology: { node, versions: {} },
    weightsManifest: [{ paths: Object.keys(shards), weights: [entry] }],
  };
  return writeFiles(folder, { "model.json": JSON.stringify(model), ...shards });
}
