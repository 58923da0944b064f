// The slower cases of `compile` and `bundle.load` in a page.

import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import webpack from "webpack";
import {
  assertOutcome,
  assertRuns,
  compileAndRun,
  ENTRY,
  furnish,
  JS,
  newVisitor,
  policy,
  THREADS,
} from "../package/in_browsers.mjs";
import { Site } from "../runtime/support/site.mjs";
import { newProject } from "../support/package.mjs";
import { ROOT } from "../support/program.mjs";

const project = furnish(await newProject({ files: { "app.js": 'export { compile } from "webkiln";' } }));
cpSync(join(ROOT, "examples/custom-operators"), join(project, "custom"), { recursive: true });

test("a bundle in memory runs on the GPU backends", (t) => {
  const ways = ["webgpu", "webgl"].map((backend) => ({ backend, threads: 1 }));
  return assertRuns(t, project, compileAndRun, { kind: "bytes", ways });
});

test("the package works once webpack has bundled it", async (t) => {
  const result = await promisify(webpack)({
    context: project,
    entry: "./app.js",
    mode: "production",
    optimization: { minimize: false },
    performance: false,
    experiments: { outputModule: true },
    output: { path: join(project, "packed"), filename: "app.js", library: { type: "module" } },
  });
  assert.deepEqual([...result.compilation.errors, ...result.compilation.warnings], []);
  await assertRuns(t, project, compileAndRun, {
    kind: "bytes",
    ways: [JS, { ...THREADS, worker: true }],
    entry: "/packed/app.js",
  });
});

test("a loaded bundle has its custom kernels, and reads pictures", async (t) => {
  const site = await Site.start(t, project, policy());
  const scenario = async (entry) => {
    const { compile } = await import(entry);
    const text = `<ir_version: 10, opset_import: ["" : 21, "com.example" : 1]>
      g (float[1, 3, 1, 1] picture) => (float[1, 1] y) { row = Flatten(picture) y = com.example.RowMedian(row) }`;
    const { ops } = await (await fetch("/custom/ops.json")).json();
    const files = {
      "ops.json": new Blob([JSON.stringify({ ops: ops.filter(({ name }) => name === "RowMedian") })]),
      "row_median.js": await (await fetch("/custom/row_median.js")).blob(),
    };
    const bundle = await compile(new Blob([text]), { files, ops: "ops.json", backend: "wasm" });
    const medians = [];
    for (const worker of [false, true]) {
      const model = await bundle.load({ worker });
      const picture = await model.image(new ImageData(Uint8ClampedArray.of(200, 10, 70, 255), 1), { scale: 1 });
      medians.push([model.backend, ...(await model.run({ picture })).y.data]);
    }
    return medians;
  };
  await assertOutcome(site.run(await newVisitor(t), scenario, ENTRY), [
    ["wasm", 70],
    ["wasm", 70],
  ]);
});

test("weights of many files arrive whole", async (t) => {
  const site = await Site.start(t, project, policy());
  const scenario = async (entry) => {
    const { compile } = await import(entry);
    const table = new Int32Array(20_000_000);
    const positions = [0, 2_500_000, 11_000_001, table.length - 1];
    // Equal parts would share a file.
    for (let at = 1; at < table.length; at += 100_000) table[at] = at;
    for (const [index, position] of positions.entries()) table[position] = index + 1;
    const text = `<ir_version: 10, opset_import: ["" : 21]>
      g (int32[4] at) => (int32[4] y) <int32[${table.length}] table = ["location": "table"]> { y = Gather(table, at) }`;
    const bundle = await compile(new Blob([text]), { files: { table }, backend: "wasm" });
    // A stall in reading them shows only now and then.
    for (let load = 0; load < 4; load++) (await bundle.load()).dispose();
    const model = await bundle.load();
    const { y } = await model.run({ at: Int32Array.from(positions) });
    return [model.backend, bundle.summary.weights.fileCount, ...y.data];
  };
  await assertOutcome(site.run(await newVisitor(t), scenario, ENTRY), ["wasm", 10, 1, 2, 3, 4]);
});
