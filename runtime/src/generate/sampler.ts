/** From logits to a token, in transformers' order: the penalty, the temperature, top-k, top-p and a draw. */

import type { Sampling } from "./settings.ts";

/** It may change `logits`. `history` is the prompt and the answer so far. */
export type Sampler = (logits: Float32Array, history: readonly number[]) => number;

/** MurmurHash3's finaliser. */
function scramble(word: number): number {
  const first = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return (second ^ (second >>> 16)) >>> 0;
}

/** Numbers from 0 up to 1: a counter that steps by the golden ratio, scrambled. */
function uniformDraws(seed: number): () => number {
  let counter = scramble(seed);
  return () => {
    counter = (counter + 0x9e3779b9) >>> 0;
    return scramble(counter) / 2 ** 32;
  };
}

function likeliest(logits: Float32Array): number {
  let best = 0;
  let highest = -Infinity;
  for (let id = 0; id < logits.length; id++) {
    if (logits[id] <= highest) continue;
    best = id;
    highest = logits[id];
    if (Number.isNaN(highest)) break;
  }
  if (!Number.isFinite(highest)) throw new Error(`the model gave the logit ${highest}, so no token can be chosen`);
  return best;
}

/** The sort is stable, so of equal logits the lower id stays first. */
const bestFirst = (ids: number[], logits: Float32Array) => ids.sort((a, b) => logits[b] - logits[a]);

/** A vocabulary is too long to sort for each token, so this sorts a shortlist whenever that has doubled. */
function topTokens(logits: Float32Array, count: number): number[] {
  const shortlist: number[] = [];
  let bar = -Infinity;
  for (let id = 0; id < logits.length; id++) {
    if (logits[id] > bar && shortlist.push(id) === 2 * count) {
      bestFirst(shortlist, logits).length = count;
      bar = logits[shortlist[count - 1]];
    }
  }
  return bestFirst(shortlist, logits).slice(0, count);
}

/** `draw` is from 0 up to 1. */
function sample(logits: Float32Array, highest: number, { temperature, topK, topP }: Sampling, draw: number): number {
  const weightOf = (id: number) => Math.exp((logits[id] - highest) / temperature);
  // With no list, every token is a candidate.
  let ids = topK && topK < logits.length ? topTokens(logits, topK) : undefined;
  let weights = new Float64Array(ids?.length ?? logits.length);
  let total = 0;
  for (let at = 0; at < weights.length; at++) {
    weights[at] = weightOf(ids ? ids[at] : at);
    total += weights[at];
  }
  if (topP < 1) {
    if (!ids) {
      // All the tokens below this weigh less together than top-p leaves out.
      const least = Math.min(((1 - topP) * total) / weights.length, 1);
      ids = [];
      for (let id = 0; id < weights.length; id++) if (weights[id] >= least) ids.push(id);
      weights = Float64Array.from(bestFirst(ids, logits), weightOf);
    }
    const enough = topP * total;
    let count = 0;
    total = 0;
    do total += weights[count++];
    while (total < enough && count < weights.length);
    weights = weights.subarray(0, count);
  }
  const target = draw * total;
  let at = 0;
  for (let sum = weights[0]; sum <= target && at + 1 < weights.length; sum += weights[at]) at++;
  return ids ? ids[at] : at;
}

export function createSampler(sampling: Sampling): Sampler {
  const { temperature, repetitionPenalty, seed } = sampling;
  const nextDraw = uniformDraws(seed);
  return (logits, history) => {
    if (repetitionPenalty !== 1) {
      for (const id of new Set(history)) logits[id] *= logits[id] < 0 ? repetitionPenalty : 1 / repetitionPenalty;
    }
    const best = likeliest(logits);
    return temperature ? sample(logits, logits[best], sampling, nextDraw()) : best;
  };
}
