// Compiles a model, unless the cache has it.

import { existsSync } from "node:fs";
import { stat } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { compileInNode } from "../compile-in-node.ts";
import type { ModelOptions, Options } from "./api.ts";
import { type Entry, findEntry, storeEntry } from "./cache.ts";
import { hashOf, hashOfFile } from "./hashes.ts";
import { mapPaths } from "./options.ts";

/** This code is bundled into a file beside the compiler. */
const OWN_FILES = [
  import.meta.filename,
  ...["webkiln.wasm", "node-worker.js"].map((name) => join(import.meta.dirname, name)),
];
const MOST_ATTEMPTS = 5;

export function cacheFolder({ cacheDir }: Options, root: string): string {
  if (cacheDir) return resolve(root, cacheDir);
  let folder = root;
  while (!existsSync(join(folder, "package.json")) && folder !== dirname(folder)) folder = dirname(folder);
  return join(existsSync(join(folder, "package.json")) ? folder : root, "node_modules", ".cache", "webkiln");
}

async function requestHash(file: string, flags: ModelOptions): Promise<string> {
  const portable = mapPaths(flags, (path) => relative(dirname(file), path));
  const contents = await Promise.all([file, ...OWN_FILES].map(hashOfFile));
  // The native backend is built for the machine, and warnings may name the file.
  return hashOf([contents, Object.entries(portable).sort(), basename(file), process.platform, process.arch]);
}

/** A time in the future comes from another machine's clock, and says nothing. */
async function hasChangedSince(start: number, paths: string[]): Promise<boolean> {
  const statuses = await Promise.all(paths.map((path) => stat(path).catch(() => undefined)));
  return statuses.some((status) => status && status.ctimeMs > start + 1 && status.ctimeMs <= Date.now());
}

async function findOrCompile(file: string, flags: ModelOptions, cache: string): Promise<Entry> {
  const base = dirname(file);
  for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
    const start = Date.now();
    const request = await requestHash(file, flags);
    // Only the compiler fills the folders of these two flags.
    const found = !flags.emitSource && !flags.dumpIr && (await findEntry(cache, request, base));
    if (found) return found;
    const bundle = await compileInNode(file, { ...flags, noMeasure: true });
    // A bundle from a file that was saved meanwhile must not be stored under the hash of what was saved.
    const isCurrent = async () =>
      (await requestHash(file, flags)) === request && !(await hasChangedSince(start, bundle.sources));
    const stored = await storeEntry(cache, request, base, bundle, isCurrent);
    if (stored) return stored;
  }
  throw new Error(`${file} or a file that it needs keeps changing; build again once they are written`);
}

const turns = new Map<string, Promise<unknown>>();

/** A framework's builds for the client and the server ask at once. They take turns, so the second finds the entry. */
export function compileCached(file: string, flags: ModelOptions, cache: string): Promise<Entry> {
  const entry = Promise.resolve(turns.get(file)).then(() => findOrCompile(file, flags, cache));
  turns.set(
    file,
    entry.catch(() => {}),
  );
  return entry;
}
