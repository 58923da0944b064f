// Tests that state a graph in ONNX text, and the values that it must give on every backend.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { BACKENDS, closeBrowser, runOn } from "./backends.mjs";
import { compile, newFile } from "./program.mjs";
import { mismatch, tensor, toNpy } from "./tensors.mjs";

after(closeBrowser);

/** Types each value after its port. A bare list fills a static shape, or the one axis of a dynamic vector. */
function tensorsFor(ports, values) {
  const entries = Object.entries(values).map(([name, value]) => {
    const port = ports.find((candidate) => candidate.name === name);
    assert.ok(port, `the model has no ${name}`);
    const shape = value.shape ?? port.shape.map((extent) => (typeof extent === "number" ? extent : value.length));
    return [name, tensor(port.dtype, shape, value.data ?? value)];
  });
  return Object.fromEntries(entries);
}

export async function compileGraph({ model, opset, constants = {}, options = [], inspect }, backends) {
  const weights = Object.entries(constants).map(
    ([input, value]) => `--const=${input}=${newFile("w.npy", toNpy(value))}`,
  );
  const bundle = await compile(model, { backends, opset, options: [...options, ...weights] });
  await inspect?.(bundle);
  return bundle;
}

/** `run` takes the inputs of every run, and answers as `runOn` does. */
export async function assertRuns(graph, bundle, run) {
  const runs = graph.runs ?? [graph];
  const results = await run(runs.map(({ inputs = {} }) => tensorsFor(bundle.inputs, inputs)));
  for (const [i, { outputs, error }] of runs.entries()) {
    if (error && (results[i].error || !outputs)) {
      assert.match(results[i].error ?? "the run succeeded", error);
      continue;
    }
    assert.equal(results[i].error, undefined);
    assert.notDeepEqual(Object.keys(outputs), []);
    const problems = Object.entries(tensorsFor(bundle.outputs, outputs)).flatMap(([output, expected]) => {
      const problem = mismatch(results[i].outputs[output], expected, graph);
      return problem ? [`run ${i}, ${output}: ${problem}`] : [];
    });
    assert.deepEqual(problems, []);
  }
}

let collected;

/** The graphs that these test files give to `testGraph`, which meanwhile runs none. */
export async function graphsOf(files) {
  const graphs = [];
  collected = graphs;
  for (const file of files) await import(pathToFileURL(file).href);
  collected = undefined;
  return graphs;
}

/**
 * Compiles `model` once, and adds a subtest for each backend.
 *
 * - `inputs`, `outputs`: by name, a list of values or `{ shape, data }`. Or `runs`, a list of such pairs.
 * - `error`: in place of `outputs`, a pattern for the rejection. Beside them, a rejection that would also do.
 * - `constants`: tensors by name, for inputs that become weights.
 * - `opset`, `options` (words for compile), `backends`, `browser`, `threads`, `relaxedSimd`, `rtol` and `atol` (1e-4).
 * - `inspect(bundle)` may assert on what compile reported.
 */
export function testGraph(name, model, settings) {
  const graph = { name, model, ...settings, backends: settings.backends ?? BACKENDS };
  if (collected) return void collected.push(graph);
  test(name, async (context) => {
    const bundle = await compileGraph(graph, graph.backends);
    for (const backend of graph.backends) {
      const run = (feeds) => runOn(bundle.folder, backend, feeds, graph);
      await context.test(backend, () => assertRuns(graph, bundle, run));
    }
  });
}
