/** Splits a window's tokens at their times. */

import { TICK_FRAMES } from "./settings.ts";

export interface Phrase {
  /** In frames from the window's start. */
  start: number;
  end: number;
  tokens: number[];
}

/**
 * `zero` is the token of the time 0, and `frames` the window's length. A phrase that the window's end cuts off is left
 * out, and `heard` says where the next window is to start.
 */
export function phrasesOf(tokens: number[], zero: number, frames: number): { phrases: Phrase[]; heard: number } {
  const isTime = (at: number) => tokens[at] >= zero;
  const frameOf = (token: number) => (token - zero) * TICK_FRAMES;
  const ends = [...tokens.keys()].filter((at) => isTime(at - 1) && isTime(at));
  if (!ends.length) {
    const end = frameOf(tokens.findLast((token) => token >= zero) ?? zero) || frames;
    return { phrases: [{ start: 0, end, tokens }], heard: frames };
  }
  const endsInSilence = isTime(tokens.length - 1) && !isTime(tokens.length - 2);
  if (endsInSilence) ends.push(tokens.length);
  const phrases = ends.map((end, at) => {
    const start = ends[at - 1] ?? 0;
    return { start: frameOf(tokens[start]), end: frameOf(tokens[end - 1]), tokens: tokens.slice(start, end) };
  });
  return { phrases, heard: (!endsInSilence && phrases[phrases.length - 1].end) || frames };
}
