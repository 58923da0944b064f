/** Compiles a model that the plugin has not, and keeps the bundle in the browser. Only then is this file fetched. */

import { compile } from "../browser.ts";
import { loadBundle } from "../load/browser.ts";
import { compileRequest, whenRanked } from "./compile-request.ts";
import type { Request } from "./find-model.ts";
import type { Load } from "./registry.ts";

/** npm/build.ts defines it. A bundle in memory runs only with the package that made it. */
declare const BUILD_ID: string;

const PREFIX = "webkiln-ort-";

type Files = Map<string, Uint8Array>;

async function recall(cache: Cache, key: string): Promise<Files | undefined> {
  const form = await (await cache.match(key))?.formData();
  const read = async (file: File) => [file.name, new Uint8Array(await file.arrayBuffer())] as const;
  return form && new Map(await Promise.all((form.getAll("file") as File[]).map(read)));
}

/** As one response, so that it is there whole or not at all. */
async function keep(cache: Cache, key: string, files: Files): Promise<void> {
  const form = new FormData();
  for (const [name, bytes] of files) form.append("file", new Blob([bytes as Uint8Array<ArrayBuffer>]), name);
  for (const name of await caches.keys())
    if (name.startsWith(PREFIX) && name !== PREFIX + BUILD_ID) await caches.delete(name);
  await cache.put(key, new Response(form));
}

/** A browser may refuse storage, or have none left. That costs only a compile at the next visit. */
const unlessRefused = () => undefined;

async function recallOrCompile(request: Request): Promise<Load> {
  const { hashes, files: data, backend, dim, shape } = request;
  const query = new URLSearchParams({ bundle: JSON.stringify([hashes, Object.keys(data), backend, dim, shape]) });
  // Nothing is ever fetched from there.
  const key = `https://webkiln.invalid/?${query}`;
  const cache = hashes && (await (async () => caches.open(PREFIX + BUILD_ID))().catch(unlessRefused));
  const kept = cache && (await recall(cache, key).catch(unlessRefused));
  const files = kept ?? (await compileRequest(compile, request)).files;
  if (cache && !kept) await keep(cache, key, files).catch(unlessRefused);
  return (options) => loadBundle(files, options);
}

export const compileInPage = (request: Request) => whenRanked(request, recallOrCompile);
