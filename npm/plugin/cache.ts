// The folder of compiled models, which several builds may use at once and any of them may be killed in.
//
// An entry is a bundle's folder, named REQUEST-SOURCES. REQUEST is a hash of all that is known before compiling. The
// other files that the compiler reads are known only afterwards, so the entry's record lists them, and SOURCES is their
// hash. An entry comes and goes by one rename and never changes, so nothing needs a lock.

import { randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import type { Bundle } from "../api.ts";
import { hashOf, hashOfFile } from "./hashes.ts";

const RECORD = "entry.json";
/** Eviction leaves all other names alone, because `cacheDir` may be a folder that holds other things. */
const ENTRY_NAME = /^[\da-f]{20}-[\da-f]{20}$/;
const SCRAP_PREFIX = "webkiln-scrap-";

const MINUTE_MS = 60_000;
/** A build may still be about to read what it found this long ago. */
const IN_USE_MS = 10 * MINUTE_MS;
const MOST_IDLE_MS = 30 * 24 * 60 * MINUTE_MS;
const MOST_BYTES = 2 ** 31;

interface EntryRecord {
  /** The hash of each source, by its path from the model's folder, so that a project may move. */
  sources: [path: string, hash: string | null][];
  sizes: Record<string, number>;
  warnings: string[];
}

export interface Entry {
  folder: string;
  files: string[];
  /** Absolute paths. */
  sources: string[];
  warnings: string[];
}

const namesIn = (folder: string) => readdir(folder).catch((): string[] => []);
const newScrap = (cache: string) => join(cache, SCRAP_PREFIX + randomUUID());

function entryOf(folder: string, { sources, sizes, warnings }: EntryRecord, base: string): Entry {
  return { folder, files: Object.keys(sizes), sources: sources.map(([path]) => resolve(base, path)), warnings };
}

/** Undefined unless the entry is whole. A power cut or a cleaner of old files can leave one that is not. */
async function readRecord(folder: string): Promise<EntryRecord | undefined> {
  try {
    const record: EntryRecord = JSON.parse(await readFile(join(folder, RECORD), "utf8"));
    for (const [name, size] of Object.entries(record.sizes)) {
      if ((await stat(join(folder, name))).size !== size) return undefined;
    }
    return record;
  } catch {
    return undefined;
  }
}

async function hashSources(paths: string[], base: string): Promise<EntryRecord["sources"]> {
  const sources: EntryRecord["sources"] = [];
  for (const path of paths) sources.push([path, (await hashOfFile(resolve(base, path))) ?? null]);
  return sources;
}

/** Another build may have been faster, and Windows refuses while a file is open. The next eviction tries again. */
async function discard(cache: string, folder: string): Promise<void> {
  const scrap = newScrap(cache);
  await rename(folder, scrap)
    .then(() => rm(scrap, { recursive: true }))
    .catch(() => {});
}

/** `base` is the model's folder. */
export async function findEntry(cache: string, request: string, base: string): Promise<Entry | undefined> {
  for (const name of (await namesIn(cache)).filter((name) => name.startsWith(request))) {
    const folder = join(cache, name);
    const record = await readRecord(folder);
    if (!record) continue;
    const paths = record.sources.map(([path]) => path);
    if (hashOf(await hashSources(paths, base)) !== hashOf(record.sources)) continue;
    // A cache that is read-only still serves.
    await utimes(folder, new Date(), new Date()).catch(() => {});
    return entryOf(folder, record, base);
  }
  return undefined;
}

/** Gives undefined, and stores nothing, unless `isCurrent` still holds once the sources have been hashed. */
export async function storeEntry(
  cache: string,
  request: string,
  base: string,
  bundle: Pick<Bundle, "files" | "sources" | "warnings">,
  isCurrent: () => Promise<boolean>,
): Promise<Entry | undefined> {
  const sources = await hashSources(bundle.sources.map((path) => relative(base, path)).sort(), base);
  if (!(await isCurrent())) return undefined;
  // No page fetches the report, and it can be larger than all of the code.
  const files = [...bundle.files].filter(([name]) => name !== "report.json");
  const sizes = Object.fromEntries(files.map(([name, bytes]) => [name, bytes.length]));
  const record: EntryRecord = { sources, sizes, warnings: bundle.warnings };
  const folder = join(cache, `${request}-${hashOf(sources)}`);
  const scrap = newScrap(cache);
  try {
    await mkdir(scrap, { recursive: true });
    for (const [name, bytes] of files) await writeFile(join(scrap, name), bytes);
    await writeFile(join(scrap, RECORD), JSON.stringify(record));
    await publish(cache, scrap, folder);
  } finally {
    await rm(scrap, { recursive: true, force: true });
  }
  await evict(cache);
  return entryOf(folder, record, base);
}

/** A whole entry of the same name has the same bytes, and another build may be reading it. */
async function publish(cache: string, scrap: string, folder: string): Promise<void> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await rename(scrap, folder);
    } catch (error) {
      if (await readRecord(folder)) return;
      if (attempt === 6) throw error;
      await discard(cache, folder);
      // On Windows a virus scanner holds new files for a moment.
      await new Promise((done) => setTimeout(done, 50 << attempt));
    }
  }
}

/** Removes what killed builds left, what has long been unused, and the least recently used of what does not fit. */
export async function evict(cache: string, mostBytes = MOST_BYTES): Promise<void> {
  const found = [];
  for (const name of (await namesIn(cache)).filter((name) => ENTRY_NAME.test(name) || name.startsWith(SCRAP_PREFIX))) {
    const folder = join(cache, name);
    const status = await stat(folder).catch(() => undefined);
    const record = ENTRY_NAME.test(name) ? await readRecord(folder) : undefined;
    if (status) found.push({ folder, record, idle: Date.now() - status.mtimeMs });
  }
  let room = mostBytes;
  for (const { folder, record, idle } of found.sort((a, b) => a.idle - b.idle)) {
    for (const size of Object.values(record?.sizes ?? {})) room -= size;
    if (idle > IN_USE_MS && (!record || room < 0 || idle > MOST_IDLE_MS)) await discard(cache, folder);
  }
}
