/** Times webkiln beside its peers in one browser, and checks each against native ONNX Runtime. */

import { existsSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import type { BackendName } from "../runtime/src/api.ts";
import { messageOf } from "../runtime/src/platform.ts";
import { runTask, versionOf } from "./host/browser.ts";
import {
  bundleFolder,
  type CachedModel,
  compile,
  convertToLiteRt,
  expandNames,
  faultOf,
  isTensorFlow,
  isTflite,
  openModel,
  shapeOptions,
} from "./host/models.ts";
import { startTable } from "./host/table.ts";
import type { Contender, Measurement } from "./protocol.ts";

const USAGE = `Usage: scripts/bench [MODEL...] [options]

Times webkiln and ONNX Runtime Web in turns, and prints the best run of each. A ratio above 1 favours webkiln.
The default models are the group "suite"; scripts/models --help lists the rest. A decoder is timed in tokens a second.
For TensorFlow.js models, such as the group "human-suite", the peer is TensorFlow.js's wasm backend.
For TFLite models, such as the group "mediapipe", it is LiteRT.js.

  --runs N        timed runs of each (default 10, or 3 for a start)
  --threads N     for both (default 1)
  --rest MS       wait this long before each run, as between a camera's frames, and print the median run
  --plain-simd    keep webkiln off relaxed SIMD, as in Safari
  --int8          compile with --precision int8; outputs must then have a cosine of 0.99 with the reference
  --shapes LIST   of dynamic (as published; the default) and pinned
  --cold          time from import to first result, in a new browser each run
  --returning     time the same in one browser that has run both before, and may cache every file
  --memory        compare the WebAssembly memory after the runs
  --backend NAME  webkiln's backend (default wasm)
  --firefox       use Firefox in place of Chromium
  --webkit        use WebKitGTK, which has Safari's JavaScriptCore (Debian and Ubuntu only)
  --node          run in Node, with onnxruntime-node as the peer, as --backend native does
  --litert        make LiteRT.js the peer (image classifiers only)
  --against FILE  make another build of webkiln the peer, with the first of --shapes; the ratio is then the median
                  over turns, which resolves a few percent on a noisy machine
  --alone         leave the peer out
  --no-compile    use the bundles of the last run, in build/bundles

WEBKILN names the program to use in place of scripts/webkiln.`;

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    runs: { type: "string" },
    threads: { type: "string", default: "1" },
    "plain-simd": { type: "boolean" },
    shapes: { type: "string", default: "dynamic" },
    rest: { type: "string" },
    int8: { type: "boolean" },
    returning: { type: "boolean" },
    webkit: { type: "boolean" },
    cold: { type: "boolean" },
    memory: { type: "boolean" },
    backend: { type: "string", default: "wasm" },
    firefox: { type: "boolean" },
    node: { type: "boolean" },
    litert: { type: "boolean" },
    against: { type: "string" },
    alone: { type: "boolean" },
    "no-compile": { type: "boolean" },
    help: { type: "boolean" },
  },
});
const inNode = options.node || options.backend === "native";
const browser = inNode ? "node" : options.firefox ? "firefox" : options.webkit ? "webkit" : "chromium";
const timesStart = options.cold || options.returning;
const threads = Number(options.threads);
const runs = Number(options.runs ?? (timesStart ? 3 : 10));
const shapes = options.shapes.split(",");
const models = expandNames(positionals.length > 0 ? positionals : ["suite"]);
const onnxPeer = options.litert || models.every(isTflite) ? "LiteRT.js" : `onnxruntime-${inNode ? "node" : "web"}`;
const usualPeer = models.every(isTensorFlow) ? "TensorFlow.js" : onnxPeer;
const peer = options.against ? "other build" : usualPeer;
const labels = [...shapes.map((shape) => `webkiln ${shape}`), ...(options.alone ? [] : [peer])];
const GEOMETRIC_MEAN = "geometric mean";
/** A new browser is busy with its own start for about this long. */
const BROWSER_START_MS = 1500;
/** Idle workers spin for a while, on the cores that the next contender needs. */
const WORKER_SPIN_MS = 50;
const EXTERNAL_DATA = "model.onnx.data";
const LEAST_COSINE = 0.99;

function preparePeer(model: CachedModel): Contender {
  if (isTensorFlow(model.name)) return { engine: "tfjs", url: "/model/model.json", threads };
  if (inNode) return { engine: "onnxruntime-node", url: join(model.folder, "model.onnx"), threads };
  const isConverted = !isTflite(model.name);
  const external = existsSync(join(model.folder, EXTERNAL_DATA)) && { externalData: EXTERNAL_DATA };
  if (isConverted && !options.litert) return { engine: "onnxruntime", url: "/model/model.onnx", threads, ...external };
  if (isConverted) convertToLiteRt(model);
  const accelerator = options.backend === "webgpu" ? "webgpu" : "wasm";
  return { engine: "litert", url: "/model/model.tflite", threads, accelerator, isConverted };
}

function prepare(model: CachedModel): { contenders: Contender[]; folders: Record<string, string> } {
  const folders: Record<string, string> = { model: model.folder };
  const build = (label: string, shape: string, program?: string): Contender => {
    const flags = shapeOptions(model, (input) => shape === "pinned" && input.shape.length > 0);
    if (options.int8) flags.push("--precision", "int8", "--no-measure");
    if (model.generation) flags.push("--state", "auto");
    folders[label] = bundleFolder(model, `${options.backend}-${label}`);
    if (!options["no-compile"]) compile(model, folders[label], ["--backend", options.backend, ...flags], program);
    const backend = options.backend as BackendName;
    const relaxedSimd = !options["plain-simd"];
    const url = inNode ? pathToFileURL(join(folders[label], "index.js")).href : `/${label}/index.js`;
    return { engine: "webkiln", url, options: { backend, threads, relaxedSimd } };
  };
  const contenders = shapes.map((shape) => build(shape, shape));
  if (options.alone) return { contenders, folders };
  contenders.push(options.against ? build("other", shapes[0], options.against) : preparePeer(model));
  return { contenders, folders };
}

async function measure(model: CachedModel): Promise<Measurement[]> {
  const { contenders, folders } = prepare(model);
  const { generation } = model;
  const task = { contenders, sets: model.sets.slice(0, 1), generation, keepsCache: Boolean(generation) };
  const pauseMs = Number(options.rest ?? (threads > 1 ? WORKER_SPIN_MS : 0));
  if (!timesStart) return runTask(browser, { ...task, runs, pauseMs }, folders);
  if (options.returning)
    return runTask(browser, { ...task, runs: 0, pauseMs: BROWSER_START_MS, visits: runs + 1 }, folders);

  const best: Measurement[] = [];
  for (let run = 0; run < runs; run++) {
    for (const [index, contender] of contenders.entries()) {
      const alone = { ...task, contenders: [contender], generation: null, runs: 0, pauseMs: BROWSER_START_MS };
      const [measurement] = await runTask(browser, alone, folders);
      if (run === 0 || measurement.coldMs < best[index].coldMs) best[index] = measurement;
    }
  }
  return best;
}

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

/** What is compared, where less is better, and how it is shown. */
function figureOf(model: CachedModel, measurement: Measurement): { cost: number; text: string } {
  const { memoryBytes, coldMs, runMs } = measurement;
  if (options.memory) return { cost: memoryBytes, text: `${(memoryBytes / 2 ** 20).toFixed(1)} MiB` };
  if (timesStart) return { cost: coldMs, text: `${coldMs.toFixed(0)} ms` };
  const cost = options.rest ? median(runMs) : Math.min(...runMs);
  const tokens = model.generation?.tokens.length;
  return {
    cost,
    text: tokens ? `${((1000 * tokens) / cost).toFixed(1)} tokens/s` : `${cost.toFixed(cost < 10 ? 2 : 1)} ms`,
  };
}

function medianRatio(ours: Measurement, theirs: Measurement): number {
  return median(ours.runMs.map((ms, turn) => theirs.runMs[turn] / ms));
}

function faultIn(model: CachedModel, measurement: Measurement, isOurs: boolean): string | undefined {
  if (!options.int8 || !isOurs) return faultOf(model, measurement);
  return measurement.cosine >= LEAST_COSINE ? undefined : `its cosine is ${measurement.cosine}`;
}

function ratioText(ratio: number): string {
  return `${ratio.toFixed(2)}x`;
}

async function main(names: string[]): Promise<boolean> {
  console.log(
    `${cpus()[0].model}, ${cpus().length} cores; ${versionOf(browser)}; ${options.rest ? "median" : "best"} of ${runs}`,
  );
  const compared = options.alone ? [] : shapes;
  const headings = [
    ...labels,
    ...compared.map((shape) => `${shape} ratio`),
    options.int8 ? "cosines" : "largest errors",
  ];
  const printRow = startTable([...names, GEOMETRIC_MEAN], headings);
  const allRatios: number[][] = [];
  const paths = new Set<string>();
  let allRight = true;
  for (const name of names) {
    try {
      const opened = openModel(name);
      const model = timesStart ? { ...opened, generation: null } : opened;
      const measurements = await measure(model);
      const figures = measurements.map((measurement) => figureOf(model, measurement));
      const last = figures.length - 1;
      const ratios = compared.map((_, index) =>
        options.against && !timesStart && !options.memory
          ? medianRatio(measurements[index], measurements[last])
          : figures[last].cost / figures[index].cost,
      );
      const errors = measurements
        .map(({ error, cosine }) => (options.int8 ? cosine.toFixed(4) : error.toExponential(0)))
        .join(" ");
      printRow(name, [...figures.map(({ text }) => text), ...ratios.map(ratioText), errors]);
      for (const [index, measurement] of measurements.entries()) {
        paths.add(`${labels[index]}: ${measurement.path}`);
        const fault = faultIn(model, measurement, index < shapes.length || Boolean(options.against));
        if (fault) throw new Error(`${labels[index]} is wrong: ${fault}`);
      }
      allRatios.push(ratios);
    } catch (error) {
      allRight = false;
      console.log(`${name} failed: ${messageOf(error)}`);
    }
  }
  if (allRight && names.length > 1 && !options.alone) {
    const means = compared.map((_, index) => allRatios.reduce((p, row) => p * row[index] ** (1 / names.length), 1));
    printRow(GEOMETRIC_MEAN, [...labels.map(() => ""), ...means.map(ratioText)]);
  }
  console.log([...paths].join("; "));
  return allRight;
}

const usable = runs >= 1 && threads >= 1 && shapes.every((shape) => shape === "dynamic" || shape === "pinned");
if (options.help || !usable) {
  console.log(USAGE);
  process.exitCode = options.help ? 0 : 2;
} else {
  process.exitCode = (await main(models)) ? 0 : 1;
}
