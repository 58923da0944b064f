/** Keeps verified weight files in Cache Storage, by content. A store that is missing, forbidden, full or stalled is ignored. */

import type { BundleFile } from "../manifest.ts";
import { chunksOf } from "./files.ts";
import { noteUses } from "./store-eviction.ts";

const CACHE_NAME = "webkiln";
/** Long enough for a caller to start its first run, which then has the processor to itself. */
const POSTPONEMENT_MS = 100;
/** A store that takes longer than this over one file has stalled, and must not hold up a load. */
const PATIENCE_MS = 10_000;

export interface Entry {
  file: BundleFile;
  contents(): Uint8Array;
}

/** Writes that are waiting for a quieter moment. */
const postponed: (() => Promise<void>)[] = [];

const finishPostponed = () => Promise.all(postponed.splice(0).map((write) => write()));

/** Cache Storage wants an HTTP address. Nothing is ever requested from it. */
const keyOf = (file: BundleFile) => `https://webkiln.invalid/${file.hash}-${file.bytes}`;

function orNothing<Result>(work: () => Promise<Result>): Promise<Result | undefined> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, PATIENCE_MS);
    (async () => work())()
      .then(resolve, () => resolve(undefined))
      .finally(() => clearTimeout(timer));
  });
}

function put(cache: Cache, { file, contents }: Entry): Promise<void> {
  return orNothing(() => {
    const data = contents();
    // A Response refuses shared memory.
    const body = data.buffer instanceof ArrayBuffer ? (data as Uint8Array<ArrayBuffer>) : data.slice();
    return cache.put(keyOf(file), new Response(body));
  });
}

/** Null if the store lacks the file, and undefined if there is no store. */
export async function recall(file: BundleFile): Promise<AsyncIterable<Uint8Array> | null | undefined> {
  await finishPostponed();
  return orNothing(async () => {
    const response = await caches.match(keyOf(file), { cacheName: CACHE_NAME });
    return response ? chunksOf(file, response, PATIENCE_MS) : null;
  });
}

/** Marks a model's weights as in use, and evicts what they have replaced. */
export function claim(weights: BundleFile[], urlOf: (file: BundleFile) => string): Promise<void> {
  const uses = weights.map((file) => ({ key: keyOf(file), url: urlOf(file), time: Date.now() }));
  return orNothing(async () => noteUses(await caches.open(CACHE_NAME), uses));
}

export function remember(entry: Entry): Promise<void> {
  return orNothing(async () => put(await caches.open(CACHE_NAME), entry));
}

/**
 * In a page: writes the entries soon, a file a task so that the page stays responsive, or all at once if the visitor
 * leaves. Storing a file costs about as much as downloading it over a fast link, so doing both would double a cold start.
 */
export async function rememberLater(entries: Entry[]): Promise<void> {
  const cache = entries.length && (await orNothing(() => caches.open(CACHE_NAME)));
  if (!cache) return;
  postponed.push(...entries.map((entry) => () => put(cache, entry)));
  addEventListener("pagehide", finishPostponed, { once: true });
  const writeNext = () => {
    if (postponed.shift()?.()) setTimeout(writeNext);
  };
  setTimeout(writeNext, POSTPONEMENT_MS);
}
