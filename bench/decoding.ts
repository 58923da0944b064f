/** Times a language model's prompt and its tokens: on wasm beside ONNX Runtime Web and wllama, or on a GPU. */

import { readFileSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { runTask, versionOf } from "./host/browser.ts";
import { bundleFolder, compileSource, modelFolder, openModel } from "./host/models.ts";
import { startTable } from "./host/table.ts";
import type { DecodingContender, DecodingFigures, DecodingTask, RecordedPrompt } from "./protocol.ts";

const USAGE = `Usage: scripts/bench-decoding [MODEL] [options] [-- OPTIONS OF COMPILE]

Times a language model through generate(): reading a prompt, and each token after it. Each answer must start as native
ONNX Runtime's does. The figures are the best run's, in ms. MODEL is smollm2-q4, the default, gpu-llama-135m or
gpu-llama-1b.

On wasm, ONNX Runtime Web and wllama (llama.cpp) take turns with webkiln on the same codes of smollm2-q4. A ratio is
against the faster peer, and above 1 favours webkiln. ONNX Runtime Web computes the logits of every position of the
prompt, as the file asks, and the others only those of the last. wllama's times are its own, and leave out the messages
to its worker. On webgpu, webkiln runs alone, on a device with WebGPU's default limits.

  --backend B      wasm (default) or webgpu
  --lengths LIST   of the prompts (default 64,1024 on wasm and 128,2048 on webgpu)
  --threads LIST   on wasm (default 1,2)
  --runs N         timed runs of each (default 2)
  --sampling JSON  options of generate(), in place of greedy tokens, which then go unchecked
  --worker         load with worker: true
  --node           run in Node, with Dawn for a GPU, and not in Chromium
  --alone          leave the peers out
  --no-compile     use the bundle of the last run, in build/bundles

WEBKILN names the program to use in place of scripts/webkiln, and WEBKILN_CHROMIUM_FLAGS adds to Chromium's.`;

const words = process.argv.slice(2);
const compileWords = words.includes("--") ? words.splice(words.indexOf("--")).slice(1) : [];
const { values: options, positionals } = parseArgs({
  args: words,
  allowPositionals: true,
  options: {
    backend: { type: "string", default: "wasm" },
    lengths: { type: "string" },
    threads: { type: "string", default: "1,2" },
    runs: { type: "string", default: "2" },
    sampling: { type: "string", default: '{ "temperature": 0 }' },
    worker: { type: "boolean", default: false },
    node: { type: "boolean" },
    alone: { type: "boolean" },
    "no-compile": { type: "boolean" },
    help: { type: "boolean" },
  },
});
const [name = "smollm2-q4"] = positionals;
const backend = options.backend === "webgpu" ? "webgpu" : "wasm";
const isGpu = backend === "webgpu";
const lengths = (options.lengths ?? (isGpu ? "128,2048" : "64,1024")).split(",").map(Number);
const threadCounts = isGpu ? [1] : options.threads.split(",").map(Number);
const runs = Number(options.runs);
const browser = options.node ? "node" : "chromium";
const bundle = bundleFolder({ name }, `${backend}-decoding`);
const OURS = isGpu ? ["webkiln"] : ["webkiln", "plain SIMD"];
const PEERS = options.alone || options.node || isGpu || name !== "smollm2-q4" ? [] : ["onnxruntime-web", "wllama"];
const TOKENS = isGpu ? 64 : 16;

function contendersOn(threads: number): DecodingContender[] {
  const ours = OURS.map(
    (_, at): DecodingContender => ({
      engine: "webkiln",
      url: options.node ? pathToFileURL(join(bundle, "index.js")).href : "/bundle/index.js",
      options: { backend, threads, relaxedSimd: at === 0, worker: options.worker },
    }),
  );
  if (!PEERS.length) return ours;
  return [
    ...ours,
    { engine: "onnxruntime", url: "/model/model.onnx", threads },
    { engine: "wllama", url: "/model/model.gguf", threads },
  ];
}

function cellsOf(times: number[]): string[] {
  const fasterPeer = Math.min(...times.slice(OURS.length));
  const ratios = PEERS.length ? times.slice(0, OURS.length).map((ms) => `${(fasterPeer / ms).toFixed(2)}x`) : [];
  return [...times.map((ms) => ms.toFixed(ms < 10 ? 2 : ms < 100 ? 1 : 0)), ...ratios];
}

/** The cache is counted in float32, and without the room that it has to grow. */
function describe({ variant, memoryBytes = 0, dispatches, passes }: DecodingFigures, length: number, folder: string) {
  const read = (...path: string[]) => JSON.parse(readFileSync(join(...path), "utf8"));
  const megabytes = (bytes: number) => `${(bytes / 1e6).toFixed(1)} MB`;
  const memory = `after ${length} tokens on ${variant}: ${megabytes(memoryBytes)}`;
  if (isGpu) return dispatches ? `${memory}; a token is ${dispatches} dispatches in ${passes} pass` : memory;
  const config = read(folder, "config.json");
  const row = (config.hidden_size / config.num_attention_heads) * config.num_key_value_heads;
  const cache = 2 * config.num_hidden_layers * row * (length + TOKENS) * 4;
  const rest = memoryBytes - read(bundle, "report.json").weight_bytes - cache;
  return `${memory}, which is ${megabytes(rest)} over the weights and the cache`;
}

async function main(): Promise<void> {
  const folder = modelFolder(name);
  const recorded: RecordedPrompt[] = JSON.parse(readFileSync(join(folder, "prompts.json"), "utf8"));
  const prompts = lengths.map((length) => {
    const found = recorded.find(({ prompt }) => prompt.length === length);
    if (!found) throw new Error(`${name} has prompts of ${recorded.map(({ prompt }) => prompt.length)} tokens only`);
    return found;
  });
  if (!options["no-compile"])
    compileSource(folder, bundle, ["--backend", backend, "--task", "generate", ...compileWords]);
  if (isGpu && options.node) process.env.NODE_OPTIONS = `--import ${new URL("gpu/dawn.ts", import.meta.url)}`;

  console.log(`${name}; ${cpus()[0].model}, ${cpus().length} cores; ${versionOf(browser)}; best of ${runs}`);
  const nameOf = (what: string, length: number, threads: number) => `${what} ${length}${isGpu ? "" : `, x${threads}`}`;
  const printRow = startTable(
    [nameOf("a token after", Math.max(...lengths), Math.max(...threadCounts))],
    [...OURS, ...PEERS, ...(PEERS.length ? ["ratio", "plain ratio"] : [])],
  );
  const notes: string[] = [];
  for (const threads of threadCounts) {
    const task: DecodingTask = {
      contenders: contendersOn(threads),
      inputs: PEERS.length ? openModel(name).sets[0].inputs : [],
      prompts,
      tokens: TOKENS,
      sampling: JSON.parse(options.sampling),
      runs,
    };
    const folders = { ...(PEERS.length && { model: folder }), ...(!options.node && { bundle }) };
    const figures = await runTask<DecodingFigures[]>(browser, task, folders, "decoding.ts");
    for (const [index, length] of lengths.entries()) {
      printRow(nameOf("a prompt of", length, threads), cellsOf(figures.map((own) => own[index].promptMs)));
      printRow(nameOf("a token after", length, threads), cellsOf(figures.map((own) => own[index].tokenMs)));
      notes.push(describe(figures[0][index], length, folder));
    }
  }
  console.log(notes.join("\n"));
}

if (options.help || options.backend !== backend || ![runs, ...threadCounts].every((count) => count >= 1)) {
  console.log(USAGE);
  process.exitCode = options.help ? 0 : 2;
} else {
  await main();
}
