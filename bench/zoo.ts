/** Compiles real models and checks them against native ONNX Runtime, in Chromium. */

import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import type { BackendName } from "../runtime/src/api.ts";
import { messageOf } from "../runtime/src/platform.ts";
import { type BrowserName, runTask } from "./host/browser.ts";
import { bundleFolder, type CachedModel, compile, expandNames, faultOf, openModel } from "./host/models.ts";
import { startTable } from "./host/table.ts";
import type { Contender } from "./protocol.ts";

const USAGE = `Usage: scripts/zoo [MODEL...] [--backend LIST] [--browser chromium|firefox|node]

Compiles each model into build/bundles/zoo, runs all its data sets in the browser, and prints the largest error as a
share of the largest output. A decoder also generates tokens, which must be ONNX Runtime's; it has a second row, for a
bundle that keeps its cache as state. The default models are the group "zoo" (scripts/models --help lists the rest),
and the default backends are wasm,webgpu.
The group "human" is TensorFlow.js models, whose reference is TensorFlow.js's CPU backend.
The groups "mediapipe" and "keras" are TFLite models, whose reference is LiteRT's interpreter.

WEBKILN names the program to use in place of scripts/webkiln.`;

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    backend: { type: "string", default: "wasm,webgpu" },
    browser: { type: "string", default: "chromium" },
    help: { type: "boolean" },
  },
});
const backends = options.backend.split(",") as BackendName[];
const WITH_STATE = " --state";

/** Returns the error, as text, if it is small enough. */
async function check(model: CachedModel, bundle: string, backend: BackendName, keepsCache: boolean): Promise<string> {
  const url = options.browser === "node" ? pathToFileURL(join(bundle, "index.js")).href : "/bundle/index.js";
  const contender: Contender = { engine: "webkiln", url, options: { backend, cache: false } };
  const sets = keepsCache ? model.sets.slice(0, 1) : model.sets;
  const task = { contenders: [contender], sets, generation: model.generation, keepsCache, runs: 0, pauseMs: 0 };
  const [measurement] = await runTask(options.browser as BrowserName, task, { model: model.folder, bundle });
  const fault = faultOf(model, measurement);
  if (fault) throw new Error(fault);
  return measurement.error.toExponential(1);
}

const failure = (error: unknown) => `failed: ${messageOf(error)}`;

/** The time to compile, and then each backend's error. */
async function rowOf(model: CachedModel, keepsCache: boolean): Promise<string[]> {
  const bundle = bundleFolder(model, keepsCache ? "zoo-state" : "zoo");
  const start = performance.now();
  compile(model, bundle, ["--backend", options.backend, ...(keepsCache ? ["--state", "auto"] : [])]);
  const cells = [`${((performance.now() - start) / 1000).toFixed(1)} s`];
  for (const backend of backends) cells.push(await check(model, bundle, backend, keepsCache).catch(failure));
  return cells;
}

async function main(names: string[]): Promise<boolean> {
  const printRow = startTable(
    names.map((name) => name + WITH_STATE),
    ["compile", ...backends],
  );
  let [rows, failed] = [0, 0];
  const report = (name: string, cells: string[]) => {
    printRow(name, cells);
    rows++;
    if (cells.some((cell) => cell.startsWith("failed"))) failed++;
  };
  for (const name of names) {
    try {
      const model = openModel(name);
      report(name, await rowOf(model, false));
      if (model.generation) report(name + WITH_STATE, await rowOf(model, true));
    } catch (error) {
      report(name, [failure(error)]);
    }
  }
  console.log(`${rows - failed} passed, ${failed} failed`);
  return failed === 0;
}

if (options.help) {
  console.log(USAGE);
} else {
  process.exitCode = (await main(expandNames(positionals.length > 0 ? positionals : ["zoo"]))) ? 0 : 1;
}
