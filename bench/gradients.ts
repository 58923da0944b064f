/** Times the gradient of a 3-D convolution's filter on one thread of wasm, in turns with TensorFlow.js's wasm backend. */

import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import "@tensorflow/tfjs-backend-wasm";
import * as tf from "@tensorflow/tfjs-core";
import type { LoadOptions, Model, Tensor } from "../runtime/src/api.ts";
import { startTable } from "./host/table.ts";
import { worstError } from "./page/tensors.ts";

const ROOT = join(import.meta.dirname, "..");
const RUNS = 5;
const TOLERANCE = 1e-4;
const WINDOW = [3, 3, 3];

/** A cube's side, and its channels before and after: the first, a middle and a late layer of a small network. */
const LAYERS = [
  { batch: 2, side: 32, channels: 1, filters: 16 },
  { batch: 2, side: 16, channels: 16, filters: 32 },
  { batch: 2, side: 8, channels: 64, filters: 64 },
];

/** The model takes and gives TensorFlow's channels-last tensors, so it pays for turning them. */
async function loadGradient(name: string, x: number[], dy: number[], filter: number[]): Promise<Model> {
  const folder = join(ROOT, "build/bundles/gradients", name);
  const text = `<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>
    g (float[${x}] x, float[${dy}] dy) => (float[${filter}] dw) {
      planes = Transpose<perm = [0, 4, 1, 2, 3]>(x)
      slopes = Transpose<perm = [0, 4, 1, 2, 3]>(dy)
      shape = Constant<value = int64[5] {${dy[4]}, ${x[4]}, ${WINDOW}}>()
      w = ConstantOfShape(shape)
      unused, turned = com.microsoft.ConvGrad<pads = [1, 1, 1, 1, 1, 1]>(slopes, planes, w)
      dw = Transpose<perm = [2, 3, 4, 1, 0]>(turned)
    }`;
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "model.onnxtxt"), text);
  const program = process.env.WEBKILN ?? join(ROOT, "scripts/webkiln");
  execFileSync(program, ["compile", "model.onnxtxt", "-o", "bundle", "--backend", "wasm"], { cwd: folder });
  const bundle: { load(options: LoadOptions): Promise<Model> } = await import(
    pathToFileURL(join(folder, "bundle/index.js")).href
  );
  return bundle.load({ backend: "wasm", threads: 1 });
}

const seeded = (shape: number[], seed: number) => tf.randomUniform(shape, -1, 1, "float32", seed);

async function measure({ batch, side, channels, filters }: (typeof LAYERS)[number], name: string) {
  const x = seeded([batch, side, side, side, channels], 1);
  const dy = seeded([batch, side, side, side, filters], 2);
  const filterShape = [...WINDOW, channels, filters];
  const model = await loadGradient(name, x.shape, dy.shape, filterShape);
  const inputs = { x: x.dataSync<"float32">(), dy: dy.dataSync<"float32">() };
  const contenders = [
    async () => (await model.run(inputs)).dw,
    async (): Promise<Tensor> => {
      const settings = { strides: [1, 1, 1], pad: "same", filterShape };
      const dw = tf.engine().runKernel<tf.Tensor>(tf.Conv3DBackpropFilterV2, { x, dy }, settings);
      const data = dw.dataSync<"float32">();
      dw.dispose();
      return { data, shape: filterShape, dtype: "float32" };
    },
  ];
  const best = [Infinity, Infinity];
  const results: Tensor[] = [];
  for (let run = 0; run < RUNS; run++) {
    for (const [at, contender] of contenders.entries()) {
      const start = performance.now();
      results[at] = await contender();
      best[at] = Math.min(best[at], performance.now() - start);
    }
  }
  model.dispose();
  return { best, error: worstError({ dw: results[0] }, { dw: results[1] }) };
}

tf.enableProdMode();
if (!(await tf.setBackend("wasm"))) throw new Error("TensorFlow.js could not start its wasm backend");
console.log(`${cpus()[0].model}; Node ${process.version}; TensorFlow.js ${tf.version_core}; best of ${RUNS}`);
const names = LAYERS.map(({ batch, side, channels, filters }) => `${batch}x${side}^3, ${channels} to ${filters}`);
const printRow = startTable(names, ["webkiln ms", "peer ms", "ratio", "difference"]);
for (const [at, layer] of LAYERS.entries()) {
  const { best, error } = await measure(layer, `layer${at}`);
  printRow(names[at], [
    ...best.map((ms) => ms.toFixed(1)),
    `${(best[1] / best[0]).toFixed(1)}x`,
    error.toExponential(0),
  ]);
  if (!(error <= TOLERANCE)) process.exitCode = 1;
}
