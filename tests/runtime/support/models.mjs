// Small models for the runtime's tests, compiled on demand.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { newFile, newFolder, PROGRAM, writeModel } from "../../support/program.mjs";
import { toNpy } from "../../support/tensors.mjs";

/** Holds a test file's bundles, at the paths by which its pages ask for them. */
export const scratch = newFolder();

/** Compiles a graph in ONNX's text syntax to the folder `name`, and returns its path. */
export function compileTo(name, graph, ...options) {
  const folder = join(scratch, name);
  execFileSync(PROGRAM, ["compile", writeModel(graph), "-o", folder, ...options], { stdio: "pipe" });
  return folder;
}

export const importBundle = (folder) => import(pathToFileURL(join(folder, "index.js")));

const DEPTH = 256;

// Small whole numbers, so that every backend's sums are exact.
const weightAt = (k, column) => ((k * 7 + column * 3 + (column >> 5)) % 11) - 5;

export const denseWeights = (columns = 256) =>
  Float32Array.from({ length: DEPTH * columns }, (_, at) => weightAt(Math.floor(at / columns), at % columns));

/** y = relu(x w), for any number of rows. Its weights take `columns` KiB. */
export function compileDense(name, { columns = 256, backends = "wasm,js" } = {}) {
  const file = newFile("w.npy", toNpy({ dtype: "float32", shape: [DEPTH, columns], data: denseWeights(columns) }));
  const graph = `dense (float[rows, ${DEPTH}] x, float[${DEPTH}, ${columns}] w) => (float[rows, ${columns}] y) {
    product = MatMul(x, w)
    y = Relu(product)
  }`;
  return compileTo(name, graph, "--const", `w=${file}`, "--backend", backends);
}

/** This function's source is also sent to pages, so it refers to nothing outside itself. */
export function denseInput(rows, seed = 0) {
  return {
    x: { data: Float32Array.from({ length: rows * 256 }, (_, at) => ((at * 5 + seed) % 13) - 6), shape: [rows, 256] },
  };
}

export function denseOutput(rows, seed = 0, columns = 256) {
  const x = denseInput(rows, seed).x.data;
  return Array.from({ length: rows * columns }, (_, at) => {
    let sum = 0;
    for (let k = 0; k < DEPTH; k++) sum += x[Math.floor(at / columns) * DEPTH + k] * weightAt(k, at % columns);
    return Math.max(sum, 0);
  });
}
