/** Fetches one task of decoding, times its contenders in turn, and posts the answer. */

import type { Answer, Contender, DecodingTask, DecodingTimes, RecordedPrompt } from "../protocol.ts";
import { loadEngine } from "./engines.ts";
import { generate, row } from "./generate.ts";
import { askHost } from "./host.ts";
import { fetchTensors } from "./tensors.ts";

const task: DecodingTask = await (await askHost("/task")).json();
/** Idle workers spin for a while, on the cores that the next contender needs. */
const WORKER_SPIN_MS = 100;
/** The first comes with the prompt. */
const TOKENS = 17;

/** Throws unless it continues the prompt as recorded. */
type Decoder = (recorded: RecordedPrompt) => Promise<DecodingTimes>;

async function loadDecoder(contender: Contender): Promise<Decoder> {
  const engine = await loadEngine(contender);
  const emptyCache = await fetchTensors(task.inputs);
  return async ({ prompt, tokens }) => {
    const inputs = { ...emptyCache, input_ids: row(prompt), attention_mask: row(prompt.map(() => 1)) };
    const times = [performance.now()];
    const found = await generate(engine, inputs, TOKENS, () => times.push(performance.now()));
    if (`${found.slice(0, tokens.length)}` !== `${tokens}`)
      throw new Error(`${engine.path} gave the tokens ${found}, and not ${tokens}`);
    return { promptMs: times[1] - times[0], tokenMs: (times[TOKENS] - times[1]) / (TOKENS - 1) };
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
    const request = { prompt: promptText, max_tokens: TOKENS, temperature: 0, cache_prompt: false };
    const { choices, timings } = await wllama.createCompletion(request);
    if (!choices[0].text.startsWith(text)) throw new Error(`wllama gave "${choices[0].text}", and not "${text}"`);
    if (timings?.prompt_n !== prompt.length) throw new Error("wllama did not read the whole prompt");
    return { promptMs: timings.prompt_ms, tokenMs: timings.predicted_ms / (timings.predicted_n - 1) };
  };
}

async function measure(): Promise<DecodingTimes[][]> {
  const entrants = [];
  for (const contender of task.contenders) {
    const decode =
      contender.engine === "wllama" ? await loadWllama(contender.url, contender.threads) : await loadDecoder(contender);
    // This gives the browser time to optimise the code.
    await decode(task.prompts[0]);
    entrants.push({ decode, best: task.prompts.map(() => ({ promptMs: Infinity, tokenMs: Infinity })) });
  }
  for (let run = 0; run < task.runs; run++) {
    for (const [index, prompt] of task.prompts.entries()) {
      for (const { decode, best } of entrants) {
        await new Promise((resolve) => setTimeout(resolve, WORKER_SPIN_MS));
        const { promptMs, tokenMs } = await decode(prompt);
        best[index].promptMs = Math.min(best[index].promptMs, promptMs);
        best[index].tokenMs = Math.min(best[index].tokenMs, tokenMs);
      }
    }
  }
  return entrants.map(({ best }) => best);
}

const answer: Answer<DecodingTimes[]> = await measure().then(
  (measurements) => ({ measurements }),
  (error) => ({ failure: String(error) }),
);
await askHost("/answer", { method: "POST", body: JSON.stringify(answer) });
