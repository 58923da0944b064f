/**
 * From logits to a token, in transformers' order: the penalty, the temperature, top-k, top-p and a draw.
 *
 * The draw adds Gumbel noise to each logit and takes the highest sum, which picks a token with just its probability. A
 * token's noise follows from its id and the key alone, so sampler/shader.ts makes the same choice on a GPU.
 */

import { type Choice, REACH } from "../choice.ts";

const GOLDEN_RATIO = 0x9e3779b9;

/** MurmurHash3's finaliser, of the word that lies `steps` on from `start`. */
function randomWord(start: number, steps: number): number {
  const word = (start + Math.imul(steps, GOLDEN_RATIO)) | 0;
  const first = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return (second ^ (second >>> 16)) >>> 0;
}

/** For the answer's token at `position`. */
export const keyOf = (seed: number, position: number): number => randomWord(randomWord(seed, 1), position);

export function requireFinite(highest: number): void {
  if (!Number.isFinite(highest)) throw new Error(`the model gave the logit ${highest}, so no token can be chosen`);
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
  requireFinite(highest);
  return best;
}

/** The logit in place `count` from the top. A vocabulary is too long to sort, so this sorts a shortlist as it doubles. */
function logitInPlace(logits: Float32Array, count: number): number {
  const shortlist: number[] = [];
  const last = () => shortlist.sort((a, b) => b - a)[count - 1] ?? -Infinity;
  let bar = -Infinity;
  for (let id = 0; id < logits.length; id++) {
    if (logits[id] > bar && shortlist.push(logits[id]) === 2 * count) {
      bar = last();
      shortlist.length = count;
    }
  }
  return last();
}

function weightAbove(logits: Float32Array, bar: number, highest: number, temperature: number): number {
  let total = 0;
  for (let id = 0; id < logits.length; id++) {
    if (logits[id] > bar) total += Math.exp((logits[id] - highest) / temperature);
  }
  return total;
}

function drawAbove(logits: Float32Array, bar: number, highest: number, { temperature, key }: Choice): number {
  let drawn = 0;
  let best = -Infinity;
  for (let id = 0; id < logits.length; id++) {
    if (logits[id] <= bar) continue;
    const exponent = (logits[id] - highest) / temperature;
    const word = randomWord(key, id);
    // The word's leading zeros bound its noise, which spares most tokens the logarithms.
    if (exponent + (Math.clz32(word) + 1) * Math.LN2 < best) continue;
    const score = exponent - Math.log(-Math.log1p(-(word + 0.5) / 2 ** 32));
    if (score <= best) continue;
    drawn = id;
    best = score;
  }
  return drawn;
}

/** A number so little below `logit` that no other float32 lies between. */
const justBelow = (logit: number) => logit - Math.abs(logit) * 2 ** -30 - Number.MIN_VALUE;

/** It may change `logits`. */
export function sample(logits: Float32Array, choice: Choice): number {
  const { temperature, topK, topP, repetitionPenalty, history } = choice;
  for (const id of new Set(history)) logits[id] *= logits[id] < 0 ? repetitionPenalty : 1 / repetitionPenalty;
  const best = likeliest(logits);
  if (!temperature) return best;
  const highest = logits[best];
  const lowest = topK && topK < logits.length ? logitInPlace(logits, topK) : -Infinity;
  const bar = justBelow(Math.max(lowest, highest - REACH * temperature));
  let id = drawAbove(logits, bar, highest, choice);
  if (topP >= 1) return id;
  // Top-p keeps a token if the likelier ones do not weigh enough. If they do, it keeps only some of those.
  const enough = topP * weightAbove(logits, bar, highest, temperature);
  while (logits[id] < highest && weightAbove(logits, logits[id], highest, temperature) >= enough) {
    id = drawAbove(logits, logits[id], highest, choice);
  }
  return id;
}
