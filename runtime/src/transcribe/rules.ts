/** Which token follows, by the rules of Whisper's greedy decoding. */

import type { Settings } from "./settings.ts";

export function likeliest(logits: Float32Array, from = 0, to = logits.length): number {
  let best = from;
  for (let at = from + 1; at < to; at++) if (logits[at] > logits[best]) best = at;
  return best;
}

/** Times come in pairs between phrases and never go back. One comes first, and whenever all together outweigh any word. */
function requireTimes(logits: Float32Array, tokens: number[], settings: Settings): void {
  const { endToken, noTimestampsToken, latestFirstTimestamp = Infinity } = settings;
  const zero = noTimestampsToken + 1;
  const forbid = (from: number, to?: number) => logits.fill(-Infinity, from, to);
  const isTime = (token: number) => token >= zero;
  const [last, beforeLast = zero] = tokens.slice(-2).reverse();
  const hasClosed = isTime(last) && !isTime(beforeLast);

  logits[noTimestampsToken] = -Infinity;
  if (hasClosed) forbid(0, endToken);
  else if (isTime(last)) forbid(zero);
  const latest = tokens.findLast(isTime);
  if (latest) forbid(zero, hasClosed ? latest : latest + 1);
  if (!tokens.length) forbid(0, zero).fill(-Infinity, zero + latestFirstTimestamp + 1);

  const bestWord = logits[likeliest(logits, 0, zero)];
  const odds = logits
    .subarray(zero)
    .reduce((sum, logit) => sum + (logit > -Infinity ? Math.exp(logit - bestWord) : 0), 0);
  if (odds > 1) forbid(0, zero);
}

/** `tokens` are those chosen so far in this window. It overwrites `logits`. */
export function nextToken(logits: Float32Array, tokens: number[], timestamps: boolean, settings: Settings): number {
  if (Number.isNaN(logits[0]))
    throw new RangeError("the model's scores are not numbers; are the samples from -1 to 1?");
  for (const token of settings.suppressed) logits[token] = -Infinity;
  if (!tokens.length) for (const token of settings.suppressedFirst) logits[token] = -Infinity;
  if (timestamps) requireTimes(logits, tokens, settings);
  return likeliest(logits);
}
