// The plugin's options, and how they and an import's query become the flags for one model.

import { existsSync, realpathSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { ModelOptions, Options } from "./api.ts";

/** Gives a flag's value from each text that a query has for it. */
type Reader = (texts: string[], key: string) => unknown;

const last = (texts: string[]) => texts[texts.length - 1];
const commaList: Reader = (texts) => texts.flatMap((text) => text.split(","));

function wholeNumber(text: string, key: string): number {
  if (!/^\d+$/.test(text)) throw new Error(`${key} in the query needs a whole number, not "${text}"`);
  return Number(text);
}

/** The last separator counts, because TensorFlow's names have colons, as in `input:0`. */
function byName(convert: (text: string, key: string) => unknown): Reader {
  return (texts, key) => {
    const pairs = texts.map((text) => {
      const [, name, value] = /^(.+)[:=](.+)$/s.exec(text) ?? [];
      if (!name) throw new Error(`${key} in the query needs NAME:VALUE, not "${text}"`);
      return [name, convert(value, key)];
    });
    return Object.fromEntries(pairs);
  };
}

const READERS: Record<keyof ModelOptions, Reader> = {
  backend: commaList,
  task: last,
  variant: last,
  member: last,
  signature: last,
  shape: byName(String),
  dim: byName(wholeNumber),
  typical: byName(wholeNumber),
  const: byName(String),
  output: (texts) => texts,
  firstNodes: (texts, key) => wholeNumber(last(texts), key),
  weights: last,
  precision: last,
  state: (texts) => texts.map((text) => (text.includes("=") ? text : text.replace(/:(?=[^:]*$)/, "="))),
  ops: last,
  name: last,
  skipPass: commaList,
  noMeasure: () => true,
  emitSource: last,
  dumpIr: last,
  nativeArch: last,
};
const FLAGS = Object.keys(READERS);
const FLAGS_BY_NAME = ["shape", "dim", "typical", "const"] as const;
/** Keys of a query that are no flags. */
const MARKS = ["webkiln", "serviceWorker"];

function requireKnown(keys: string[], known: string[], place: string): void {
  const unknown = keys.find((key) => !known.includes(key));
  if (unknown === undefined) return;
  throw new Error(`unknown option "${unknown}" in ${place}; the options are ${known.join(", ")}`);
}

export function checkOptions(options: Options): void {
  requireKnown(Object.keys(options), [...FLAGS, "models", "cacheDir", "types"], "webkiln's options");
  for (const [path, flags] of Object.entries(options.models ?? {})) {
    requireKnown(Object.keys(flags), FLAGS, `webkiln's options for ${path}`);
  }
}

export function parseQuery(query: string): { flags: ModelOptions; forServiceWorker: boolean } {
  const texts = new Map<string, string[]>();
  // A plus belongs to a name or a number here, and stands for no space.
  for (const [written, text] of new URLSearchParams(query.replaceAll("+", "%2B"))) {
    const key = written.replace(/-([a-z])/g, (_, letter) => letter.toUpperCase());
    texts.set(key, [...(texts.get(key) ?? []), text]);
  }
  requireKnown([...texts.keys()], [...FLAGS, ...MARKS], `the query ${query}`);
  const flags = Object.entries(READERS).flatMap(([key, read]) => {
    const given = texts.get(key);
    return given ? [[key, read(given, key)]] : [];
  });
  return { flags: Object.fromEntries(flags), forServiceWorker: texts.has("serviceWorker") };
}

/** A copy of `flags` in which `change` has replaced each path. */
export function mapPaths(flags: ModelOptions, change: (path: string) => string): ModelOptions {
  const changed = { ...flags };
  for (const key of ["ops", "emitSource", "dumpIr"] as const) {
    if (typeof flags[key] === "string") changed[key] = change(flags[key]);
  }
  for (const [name, value] of Object.entries(flags.const ?? {})) {
    const isFile = typeof value === "string" && /\.(npy|pb)$/i.test(value);
    if (isFile) changed.const = { ...changed.const, [name]: change(value) };
  }
  return changed;
}

function override(base: ModelOptions, over: ModelOptions): ModelOptions {
  const merged = FLAGS_BY_NAME.filter((key) => base[key] && over[key]).map((key) => [
    key,
    { ...base[key], ...over[key] },
  ]);
  return { ...base, ...over, ...Object.fromEntries(merged) };
}

/** The query's flags override the model's, and those the plugin's. Every path in the result is absolute. */
export function flagsFor(file: string, queried: ModelOptions, options: Options, root: string): ModelOptions {
  const { models = {}, cacheDir: _cacheDir, types: _types, ...common } = options;
  let configured: ModelOptions = common;
  for (const [name, flags] of Object.entries(models)) {
    const path = resolve(root, name);
    if (!existsSync(path)) throw new Error(`webkiln's option "models" names ${name}, but there is no ${path}`);
    if (realpathSync.native(path) === realpathSync.native(file)) configured = override(configured, flags);
  }
  return override(
    mapPaths(configured, (path) => resolve(root, path)),
    mapPaths(queried, (path) => resolve(dirname(file), path)),
  );
}
