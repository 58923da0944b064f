/** Reads the values of options. Whatever it cannot make sense of is a usage error that shows the right form. */

import { usageError } from "../errors.ts";
import { inQuotes } from "../wording.ts";

const DECIMAL = /^-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?/i;

/** A decimal number, "nan", "inf" or "infinity". */
export function parseReal(word: string): number | undefined {
  if (/^-?nan$/i.test(word)) return Number.NaN;
  if (/^-?inf(inity)?$/i.test(word)) return word.startsWith("-") ? Number.NEGATIVE_INFINITY : Number.POSITIVE_INFINITY;
  return DECIMAL.exec(word)?.[0] === word && Number.isFinite(Number(word)) ? Number(word) : undefined;
}

const parseExtent = (word: string) => (/^\s*\d{1,18}\s*$/.test(word) ? Number(word) : undefined);

function parseShape(word: string): number[] | undefined {
  if (!word.trim()) return undefined;
  // Python writes a tuple of one as "(3,)".
  const list = word.replace(/,\)\s*$/, "").replace(/^[\s[\]()]+|[\s[\]()]+$/g, "");
  const parts = list ? list.split(/[,xX×*]/) : [];
  const shape = parts.map((part) => (["?", "-1"].includes(part.trim()) ? -1 : parseExtent(part)));
  return shape.every((extent) => extent !== undefined) ? shape : undefined;
}

export function addOnce<Value>(values: Map<string, Value>, option: string, name: string, value: Value): void {
  if (values.has(name) && String(values.get(name)) !== String(value)) {
    throw usageError(`${option} gives ${inQuotes(name)} two different values`);
  }
  values.set(name, value);
}

/** The value follows the last "=", so that a name may hold one. */
function parseEach<Value>(option: string, words: string[], parse: (word: string) => Value | undefined, form: string) {
  const values = new Map<string, Value>();
  for (const word of words) {
    const equals = word.lastIndexOf("=");
    const value = equals < 0 ? undefined : parse(word.slice(equals + 1));
    if (value === undefined) throw usageError(`cannot read ${option} ${inQuotes(word)}\n  write it as ${form}`);
    addOnce(values, option, word.slice(0, equals), value);
  }
  return [...values];
}

/** NAME=1x3x224x224, also with X, commas or brackets. An open extent, "?" or -1, becomes -1. */
export const parseShapes = (words: string[]) =>
  parseEach("--shape", words, parseShape, "NAME=1x3x224x224, with whole numbers, or ? for an open extent");

export const parseDims = (words: string[]) =>
  parseEach("--dim", words, parseExtent, "NAME=128, with a whole number that is not negative");

const UNITS = new Map(
  Object.entries({ "": 1, B: 1, KB: 1e3, MB: 1e6, GB: 1e9, KIB: 2 ** 10, MIB: 2 ** 20, GIB: 2 ** 30 }),
);

/** A number of bytes, as in 900, 60KB, 1.5MB or 1GiB. */
export function parseSize(word: string, option: string): number {
  const amount = DECIMAL.exec(word)?.[0] ?? "";
  const bytes = Number.parseFloat(amount) * (UNITS.get(word.slice(amount.length).trim().toUpperCase()) ?? Number.NaN);
  if (bytes >= 0 && bytes < 2 ** 63) return Math.round(bytes);
  throw usageError(`cannot read ${option} ${inQuotes(word)}\n  write it as 900, 60KB, 1.5MB or 1GiB`);
}
