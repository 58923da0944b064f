/** Fetches one task of decoding, times its contenders in turn, and posts the answer. */

import type { LoadOptions, Model } from "../../runtime/src/api.ts";
import type { TaskMethods } from "../../runtime/src/generate/api.ts";
import { requestAdapter } from "../../runtime/src/platform.ts";
import type {
  Answer,
  Contender,
  DecodingContender,
  DecodingFigures,
  DecodingTask,
  RecordedPrompt,
} from "../protocol.ts";
import { countCommands } from "./commands.ts";
import { loadEngine } from "./engines.ts";
import { generate, row } from "./generate.ts";
import { askHost } from "./host.ts";
import { fetchTensors } from "./tensors.ts";

const task: DecodingTask = await (await askHost("/task")).json();
/** Idle workers spin for a while, on the cores that the next contender needs. */
const WORKER_SPIN_MS = 100;
/** The first comes with the prompt. */
const TOKENS = task.tokens + 1;

/** Throws unless it continues the prompt as recorded. */
type Decoder = (recorded: RecordedPrompt) => Promise<DecodingFigures>;

/** `times` has the start, and then the time of each token. */
function figuresOf(times: number[]): DecodingFigures {
  if (times.length <= TOKENS) throw new Error(`the answer ended after ${times.length - 1} tokens`);
  return { promptMs: times[1] - times[0], tokenMs: (times[TOKENS] - times[1]) / (TOKENS - 1) };
}

function requireStart(who: string, found: number[], tokens: number[]): void {
  if (`${found.slice(0, tokens.length)}` === `${tokens}`) return;
  throw new Error(`${who} gave the tokens ${found}, and not ${tokens}`);
}

/** A device that asks for nothing has WebGPU's default limits. */
async function plainDevice(): Promise<GPUDevice> {
  const adapter = await requestAdapter(navigator.gpu);
  if (!adapter) throw new Error("there is no GPU adapter");
  return adapter.requestDevice();
}

async function loadWebkiln(url: string, options: LoadOptions): Promise<Decoder> {
  const bundle: { load(options: LoadOptions): Promise<Model & TaskMethods> } = await import(url);
  const isOnGpu = options.backend === "webgpu" && !options.worker;
  const model = await bundle.load({ ...options, cache: false, ...(isOnGpu && { device: await plainDevice() }) });
  const answer = async (prompt: number[], maxTokens: number) => {
    const found: number[] = [];
    const times = [performance.now()];
    for await (const { id } of model.generate(prompt, { ...task.sampling, maxTokens })) {
      found.push(id);
      times.push(performance.now());
    }
    return { found, times };
  };
  return async ({ prompt, tokens }) => {
    model.reset();
    const { found, times } = await answer(prompt, TOKENS);
    if (!task.sampling.temperature) requireStart(model.backend, found, tokens);
    const { variant, memoryBytes } = model;
    // All but the last token of this prompt are in the cache.
    const commands = isOnGpu && (await countCommands(() => answer([...prompt, ...found], 1)));
    return { ...figuresOf(times), variant, memoryBytes, ...commands };
  };
}

async function loadPeer(contender: Contender): Promise<Decoder> {
  const engine = await loadEngine(contender);
  const emptyCache = await fetchTensors(task.inputs);
  return async ({ prompt, tokens }) => {
    const inputs = { ...emptyCache, input_ids: row(prompt), attention_mask: row(prompt.map(() => 1)) };
    const times = [performance.now()];
    requireStart(engine.path, await generate(engine, inputs, TOKENS, () => times.push(performance.now())), tokens);
    return figuresOf(times);
  };
}

async function loadWllama(url: string, threads: number): Promise<Decoder> {
  const library = "/packages/@wllama/wllama/esm/index.js";
  const { Wllama }: typeof import("@wllama/wllama") = await import(library);
  const wllama = new Wllama({ default: "/packages/@wllama/wllama/esm/wasm/wllama.wasm" }, { suppressNativeLog: true });
  // Its build for older browsers would come from a CDN.
  wllama.setCompat(null);
  const n_ctx = Math.max(...task.prompts.map(({ prompt }) => prompt.length + 2 * TOKENS));
  await wllama.loadModel([await (await askHost(url)).blob()], {
    n_ctx,
    n_threads: threads,
    n_gpu_layers: 0,
    n_parallel: 1,
  });
  if (wllama.getNumThreads() !== threads) throw new Error(`wllama runs on ${wllama.getNumThreads()} threads`);
  return async ({ prompt, promptText, text }) => {
    const request = { prompt: `${promptText}`, max_tokens: TOKENS, temperature: 0, cache_prompt: false };
    const { choices, timings } = await wllama.createCompletion(request);
    if (!choices[0].text.startsWith(`${text}`)) throw new Error(`wllama gave "${choices[0].text}", and not "${text}"`);
    if (timings?.prompt_n !== prompt.length) throw new Error("wllama did not read the whole prompt");
    return { promptMs: timings.prompt_ms, tokenMs: timings.predicted_ms / (timings.predicted_n - 1) };
  };
}

function loadDecoder(contender: DecodingContender): Promise<Decoder> {
  if (contender.engine === "wllama") return loadWllama(contender.url, contender.threads);
  return contender.engine === "webkiln" ? loadWebkiln(contender.url, contender.options) : loadPeer(contender);
}

async function measure(): Promise<DecodingFigures[][]> {
  const entrants = [];
  for (const contender of task.contenders) {
    const decode = await loadDecoder(contender);
    // This gives the browser time to optimise the code.
    await decode(task.prompts[0]);
    entrants.push({ decode, best: [] as DecodingFigures[] });
  }
  for (let run = 0; run < task.runs; run++) {
    for (const [index, prompt] of task.prompts.entries()) {
      for (const { decode, best } of entrants) {
        await new Promise((resolve) => setTimeout(resolve, WORKER_SPIN_MS));
        const figures = await decode(prompt);
        best[index] ??= figures;
        best[index].promptMs = Math.min(best[index].promptMs, figures.promptMs);
        best[index].tokenMs = Math.min(best[index].tokenMs, figures.tokenMs);
      }
    }
  }
  return entrants.map(({ best }) => best);
}

const answer: Answer<DecodingFigures[]> = await measure().then(
  (measurements) => ({ measurements }),
  (error) => ({ failure: String(error) }),
);
await askHost("/answer", { method: "POST", body: JSON.stringify(answer) });
