// For graphs that are too long to work out by hand.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { elementCount } from "../../runtime/src/dtypes.ts";
import { newFile, writeModel } from "./program.mjs";
import { noise } from "./tensors.mjs";

let seed = 0;

export const random = (...shape) => ({ shape, data: noise(elementCount(shape), ++seed) });

/** Initializers in ONNX text, by name and shape: noise of this size, or any bytes. */
export function weights(shapes, { size = 0.25, type = "float" } = {}) {
  const element = (x) => (type === "uint8" ? Math.floor((x + 1) * 128) : (x * size).toFixed(4));
  const entries = Object.entries(shapes);
  return entries.map(([name, shape]) => `${type}[${shape}] ${name} = {${random(...shape).data.map(element)}}`).join();
}

/** The `runs` of `testGraph`, with ONNX Runtime's outputs for each set of inputs. The first set has any empty state. */
export function recordedRuns(model, inputSets) {
  const files = [writeModel(model), newFile("inputs.json", JSON.stringify(inputSets))];
  const script = join(import.meta.dirname, "onnx_runtime.py");
  return JSON.parse(execFileSync("python", ["-B", script, ...files], { maxBuffer: 1 << 28 }));
}
