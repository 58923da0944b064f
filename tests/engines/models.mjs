// The models that every engine runs. Each has a `name`, the `backends` that it is meant for, `compile(backends, options)`,
// and `check(bundle, backend, settings)`, which asserts on what `runOn` gives with those settings.

import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { join } from "node:path";
import { allCases, coveringSample, dataSetsOf } from "../conformance/cases.mjs";
import { complaint, judge } from "../conformance/sweep.mjs";
import { product, shaped } from "../kernels/reference.mjs";
import { BACKENDS, runOn } from "../support/backends.mjs";
import { assertRuns, compileGraph, graphsOf } from "../support/graphs.mjs";
import { newFolder, ROOT, webkilnJson } from "../support/program.mjs";
import { tensor } from "../support/tensors.mjs";

/** The faults, and the tuned kernels, which small models do not reach. */
const GRAPH_FILES = ["tests/faults/*.test.mjs", "tests/kernels/{fast-math,integers,math,rounding,templates}.test.mjs"];

const ofGraph = (graph) => ({
  name: graph.name,
  // The native backend is built from wasm's kernels.
  backends: graph.backends.includes("wasm") ? [...graph.backends, "native"] : graph.backends,
  compile: (backends, options) => compileGraph({ ...graph, options: [...(graph.options ?? []), ...options] }, backends),
  check: (bundle, backend, settings) =>
    assertRuns(graph, bundle, (feeds) => runOn(bundle.folder, backend, feeds, { ...settings, ...graph })),
});

const ofCase = (testCase) => ({
  name: testCase.name,
  backends: [...BACKENDS, "native"],
  async compile(backends, options) {
    const folder = newFolder();
    await webkilnJson(["compile", testCase.model, "-o", folder, "--backend", backends.join(), ...options]);
    return { folder };
  },
  async check({ folder }, backend, settings) {
    const sets = dataSetsOf(testCase);
    const feeds = sets.map(({ inputs }) => inputs);
    const result = judge(testCase, sets, await runOn(folder, backend, feeds, settings));
    assert.equal(complaint(testCase, backend, result), undefined);
  },
});

/** A case that refusals.txt lists for every backend has no bundle. */
const compiles = (testCase) => BACKENDS.some((backend) => complaint(testCase, backend, { verdict: "refused" }));

/** Large enough for threads to share. The second run grows the memory, and the third is rejected. */
function inWorker(threads) {
  const w = shaped([64, 48], 2);
  const run = (rows) => ({ inputs: { x: shaped([rows, 64], 1) }, outputs: { y: product(shaped([rows, 64], 1), w) } });
  return {
    name: `a model in a worker, on ${threads} threads, outlives a rejected run`,
    model: "g (float[m,64] x, float[64,48] w) => (float[m,48] y) { y = MatMul(x, w) }",
    backends: threads > 1 ? ["wasm"] : ["js", "wasm"],
    constants: { w: tensor("float32", w.shape, w.data) },
    runs: [run(3), run(5000), { inputs: { x: shaped([2, 63], 1) }, error: /64.*63/ }, run(2)],
    worker: true,
    threads,
  };
}

export async function allModels() {
  const graphs = await graphsOf(globSync(GRAPH_FILES.map((pattern) => join(ROOT, pattern))).sort());
  return [
    ...[...graphs, inWorker(1), inWorker(2)].map(ofGraph),
    ...coveringSample(allCases().filter(compiles)).map(ofCase),
  ];
}
