/** Times a language model's prompt and its tokens on wasm, beside ONNX Runtime Web and wllama in one browser. */

import { readFileSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { runTask, versionOf } from "./host/browser.ts";
import { bundleFolder, compile, openModel } from "./host/models.ts";
import { startTable } from "./host/table.ts";
import type { DecodingContender, DecodingTask, DecodingTimes, RecordedPrompt } from "./protocol.ts";

const USAGE = `Usage: scripts/bench-decoding [options]

Times SmolLM2-135M with 4-bit weights: reading a prompt, and each token after it. webkiln, ONNX Runtime Web and wllama
(llama.cpp) take turns on the same codes, and each must start its answer as native ONNX Runtime does. The figures are
the best run's, in ms. A ratio is against the faster peer, and above 1 favours webkiln.

webkiln and ONNX Runtime Web compute the logits of every position of the prompt, as the file asks, and wllama only
those of the last. wllama's times are its own, and leave out the messages to its worker.

  --lengths LIST  of the prompts, from 64 and 1024 (default both)
  --threads LIST  (default 1,2)
  --runs N        timed runs of each (default 2)
  --alone         leave the peers out
  --no-compile    use the bundle of the last run, in build/bundles

WEBKILN names the program to use in place of scripts/webkiln.`;

const { values: options } = parseArgs({
  options: {
    lengths: { type: "string", default: "64,1024" },
    threads: { type: "string", default: "1,2" },
    runs: { type: "string", default: "2" },
    alone: { type: "boolean" },
    "no-compile": { type: "boolean" },
    help: { type: "boolean" },
  },
});
const lengths = options.lengths.split(",").map(Number);
const threadCounts = options.threads.split(",").map(Number);
const runs = Number(options.runs);
const OURS = ["webkiln", "plain SIMD"];
const PEERS = options.alone ? [] : ["onnxruntime-web", "wllama"];

function contendersOn(threads: number): DecodingContender[] {
  const ours = [true, false].map(
    (relaxedSimd): DecodingContender => ({
      engine: "webkiln",
      url: "/bundle/index.js",
      options: { backend: "wasm", threads, relaxedSimd },
    }),
  );
  if (options.alone) return ours;
  return [
    ...ours,
    { engine: "onnxruntime", url: "/model/model.onnx", threads },
    { engine: "wllama", url: "/model/model.gguf", threads },
  ];
}

function cellsOf(times: number[]): string[] {
  const fasterPeer = Math.min(...times.slice(OURS.length));
  const ratios = options.alone ? [] : times.slice(0, OURS.length).map((ms) => `${(fasterPeer / ms).toFixed(2)}x`);
  return [...times.map((ms) => ms.toFixed(ms < 100 ? 1 : 0)), ...ratios];
}

async function main(): Promise<void> {
  const model = openModel("smollm2-q4");
  const recorded: RecordedPrompt[] = JSON.parse(readFileSync(join(model.folder, "prompts.json"), "utf8"));
  const prompts = lengths.map((length) => {
    const found = recorded.find(({ prompt }) => prompt.length === length);
    if (!found) throw new Error(`there is no prompt of ${length} tokens; see --help`);
    return found;
  });
  const bundle = bundleFolder(model, "wasm-decoding");
  if (!options["no-compile"]) compile(model, bundle, ["--backend", "wasm", "--state", "auto"]);

  console.log(`${cpus()[0].model}, ${cpus().length} cores; ${versionOf("chromium")}; best of ${runs}`);
  const nameOf = (what: string, length: number, threads: number) => `${what} ${length}, x${threads}`;
  const printRow = startTable(
    [nameOf("a token after", Math.max(...lengths), Math.max(...threadCounts))],
    [...OURS, ...PEERS, ...(options.alone ? [] : ["ratio", "plain ratio"])],
  );
  for (const threads of threadCounts) {
    const task: DecodingTask = { contenders: contendersOn(threads), inputs: model.sets[0].inputs, prompts, runs };
    const times = await runTask<DecodingTimes[]>("chromium", task, { model: model.folder, bundle }, "decoding.ts");
    for (const [index, length] of lengths.entries()) {
      printRow(nameOf("a prompt of", length, threads), cellsOf(times.map((own) => own[index].promptMs)));
      printRow(nameOf("a token after", length, threads), cellsOf(times.map((own) => own[index].tokenMs)));
    }
  }
}

if (options.help || ![runs, ...threadCounts].every((count) => count >= 1)) {
  console.log(USAGE);
  process.exitCode = options.help ? 0 : 2;
} else {
  await main();
}
