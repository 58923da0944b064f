// Writes small TensorFlow.js graph models, and tests them against TensorFlow.js's own CPU backend.

import assert from "node:assert/strict";
import { cpSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import "@tensorflow/tfjs-backend-cpu";
import { loadGraphModelSync } from "@tensorflow/tfjs-converter";
import * as tf from "@tensorflow/tfjs-core";
import { elementCount } from "../../runtime/src/dtypes.ts";
import { BACKENDS, closeBrowser, runOn } from "../support/backends.mjs";
import { newFolder, webkilnJson } from "../support/program.mjs";
import { bytesOf, mismatch, noise, tensor } from "../support/tensors.mjs";

export { tf };

tf.enableProdMode();
// It advises `execute` for each model that does not need `executeAsync`.
console.warn = () => {};
after(closeBrowser);

/** Where tests/fuzz/seeds.py collects the models, in place of testing them. */
const SEED_FOLDER = process.env.WEBKILN_SEED_FOLDER;
const TYPES = { float32: "DT_FLOAT", int32: "DT_INT32", bool: "DT_BOOL" };

export const random = (shape, seed = 1) => tensor("float32", shape, noise(elementCount(shape), seed));
export const shapeAttribute = (shape) => ({ shape: { dim: shape.map((size) => ({ size: String(size) })) } });

function attributeOf(value) {
  if (typeof value === "boolean") return { b: value };
  if (typeof value === "number") return Number.isInteger(value) ? { i: String(value) } : { f: value };
  if (typeof value === "string") return value.startsWith("DT_") ? { type: value } : { s: btoa(value) };
  if (!Array.isArray(value)) return value;
  return { list: typeof value[0] === "string" ? { s: value.map(btoa) } : { i: value.map(String) } };
}

/** A graph under construction. Each method gives the name of the node that it adds. */
export class Graph {
  nodes = [];
  weights = [];
  functions = [];
  signature = undefined;

  /** An input is a node's name, a tensor, or integers as a number or nested lists. */
  node(op, inputs = [], attributes = {}, name = undefined) {
    const input = inputs.map((value) => (typeof value === "string" ? value : this.constant(value)));
    const attr = Object.fromEntries(Object.entries(attributes).map(([key, value]) => [key, attributeOf(value)]));
    this.nodes.push({ name: name ?? `${op}_${this.nodes.length}`, op, input, attr });
    return this.nodes.at(-1).name;
  }

  input(name, shape, dtype = "float32") {
    return this.node("Placeholder", [], { dtype: TYPES[dtype], shape: shapeAttribute(shape) }, name);
  }

  constant(value) {
    const whole = value.data ? undefined : tf.tensor(value, undefined, "int32");
    const { dtype, shape, data } = whole ? { ...whole, data: whole.dataSync() } : value;
    return this.weight({ dtype, shape }, data);
  }

  scalar(value) {
    return this.constant(tensor("float32", [], [value]));
  }

  weight(entry, data) {
    const name = this.node("Const", [], {}, `weight_${this.weights.length}`);
    this.weights.push({ entry: { name, ...entry }, bytes: bytesOf({ data }) });
    return name;
  }

  /** Adds a function, whose `build` takes a graph and gives its results. Gives the attribute that names it. */
  define(name, parameters, build) {
    const body = Object.assign(new Graph(), { weights: this.weights, functions: this.functions });
    const spelled = (edge) => (parameters.includes(edge) || edge.includes(":") ? edge : `${edge}:output:0`);
    const results = build(body).map(spelled);
    this.functions.push({
      signature: {
        name,
        inputArg: parameters.map((parameter) => ({ name: parameter, type: "DT_FLOAT" })),
        outputArg: results.map((_, n) => ({ name: `result_${n}`, type: "DT_FLOAT" })),
      },
      nodeDef: body.nodes.map((node) => ({ ...node, input: node.input.map(spelled) })),
      ret: Object.fromEntries(results.map((result, n) => [`result_${n}`, result])),
    });
    return { func: { name } };
  }

  /** Writes model.json and its shards into a new folder. */
  write(shardSize = 1 << 22) {
    const folder = newFolder();
    const bytes = Buffer.concat(this.weights.map((weight) => weight.bytes));
    const paths = Array.from({ length: Math.ceil(bytes.length / shardSize) }, (_, n) => `shard${n + 1}.bin`);
    for (const [n, path] of paths.entries()) {
      writeFileSync(join(folder, path), bytes.subarray(n * shardSize, (n + 1) * shardSize));
    }
    const json = {
      format: "graph-model",
      signature: this.signature,
      modelTopology: { node: this.nodes, library: { function: this.functions }, versions: {} },
      weightsManifest: [{ paths, weights: this.weights.map(({ entry }) => entry) }],
    };
    const path = join(folder, "model.json");
    writeFileSync(path, JSON.stringify(json, null, 1));
    return { folder, path, load: () => loadGraphModelSync([json, new Uint8Array(bytes).buffer]) };
  }
}

export async function compileModel(path, options = [], backends = ["js"]) {
  const folder = join(newFolder(), "bundle");
  return { folder, ...(await webkilnJson(["compile", path, "-o", folder, "--backend", backends.join(), ...options])) };
}

/** By the names in `model.outputs`. */
async function referenceOutputs(model, inputs) {
  const results = [await model.executeAsync(inputs)].flat();
  return Object.fromEntries(results.map((result, n) => [model.outputs[n].name, result]));
}

/**
 * Compiles the graph that `build` makes, whose outputs are the nodes that nothing reads, and runs each set of tensors
 * in `feeds` on every backend. `reference` stands in for operators that TensorFlow.js has only as functions.
 */
export function testModel(name, build, feeds, { backends = BACKENDS, reference, shardSize, inspect } = {}) {
  test(name, async (context) => {
    const graph = new Graph();
    build(graph);
    const { folder, path, load } = graph.write(shardSize);
    if (SEED_FOLDER) return cpSync(folder, mkdtempSync(join(SEED_FOLDER, "model")), { recursive: true });
    const expected = [];
    for (const feed of feeds) {
      const entries = Object.entries(feed).map(([input, x]) => [input, tf.tensor(x.data, x.shape, x.dtype)]);
      expected.push(await (reference ?? referenceOutputs.bind(null, load()))(Object.fromEntries(entries)));
    }
    const bundle = await compileModel(path, [], backends);
    assert.deepEqual(
      bundle.outputs.map((port) => port.name),
      Object.keys(expected[0]),
    );
    await inspect?.(bundle);
    for (const backend of backends) {
      await context.test(backend, async () => {
        const problems = (await runOn(bundle.folder, backend, feeds)).flatMap(({ outputs, error }, run) => {
          assert.equal(error, undefined);
          return Object.entries(expected[run]).flatMap(([output, y]) => {
            const problem = mismatch(outputs[output], tensor(y.dtype, y.shape, y.dataSync()));
            return problem ? [`run ${run}, ${output}: ${problem}`] : [];
          });
        });
        assert.deepEqual(problems, []);
      });
    }
  });
}
