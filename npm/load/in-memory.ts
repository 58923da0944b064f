/**
 * Loads a bundle that has no folder. Its index.js cannot be imported, since that names files relative to itself. But the
 * package was built with the runtime that index.js holds, so it needs only the manifest from there.
 */

import type { LoadOptions, Model } from "../../runtime/src/api.ts";
import { load } from "../../runtime/src/core/index.ts";
import type { ImportModule, Manifest, ModuleFile } from "../../runtime/src/manifest.ts";

export type MemoryLoadOptions = Omit<LoadOptions, "baseUrl">;

/** How one platform offers the files of one model. */
export interface Shelf {
  /** An address for a file that the platform itself must open, such as a module, or else a copy of its bytes. */
  put(name: string, bytes: Uint8Array<ArrayBuffer>): string | Blob;
  /** Frees whatever is behind the addresses. */
  clear(): void;
}

/** As in templates/bundle/index.js. The JSON that follows has one line. */
const MANIFEST_OPENING = "\nconst manifest = ";

const importModule: ImportModule = (url) => import(/* webpackIgnore: true */ /* @vite-ignore */ url);

function contentsOf(files: Map<string, Uint8Array>, name: string): Uint8Array<ArrayBuffer> {
  const bytes = files.get(name);
  if (!bytes) throw new Error(`cannot load the bundle: its files no longer include ${name}`);
  return bytes as Uint8Array<ArrayBuffer>;
}

function readManifest(files: Map<string, Uint8Array>): Manifest {
  const script = new TextDecoder().decode(contentsOf(files, "index.js"));
  const opening = script.lastIndexOf(MANIFEST_OPENING);
  if (opening < 0) throw new Error("cannot load the bundle: its index.js is not as the compiler wrote it");
  return JSON.parse(script.slice(opening + MANIFEST_OPENING.length, script.indexOf(";\n", opening)));
}

function namesIn({ backends, weights, image, paint, remote, worker, task }: Manifest): Set<string> {
  const code = Object.values(backends).flatMap((roles): ModuleFile[] => Object.values(roles));
  const ofTask = task ? [task.piece, ...Object.values(task.files)] : [];
  return new Set([...code, ...ofTask, ...weights, image, paint, remote, worker].map(({ name }) => name));
}

/** A disposed model first ends the calls that it has accepted, and those may still need a file. */
function onceFinished(model: Model, release: () => void): void {
  let unfinished = 0;
  let isDisposed = false;
  const releaseIfFinished = () => isDisposed && !unfinished && release();
  const counted =
    <Arguments extends unknown[], Result>(method: (...given: Arguments) => Promise<Result>) =>
    async (...given: Arguments) => {
      unfinished++;
      try {
        return await method(...given);
      } finally {
        unfinished--;
        releaseIfFinished();
      }
    };
  const { run, warmup, profile, truncate, image, paint, dispose } = model;
  Object.assign(model, {
    run: counted(run),
    warmup: counted(warmup),
    profile: counted(profile),
    truncate: counted(truncate),
    image: counted(image),
    paint: counted(paint),
    dispose() {
      dispose();
      isDisposed = true;
      releaseIfFinished();
    },
  });
}

export async function loadFromShelf(
  shelf: Shelf,
  files: Map<string, Uint8Array>,
  options?: MemoryLoadOptions,
): Promise<Model> {
  const urls: Record<string, string> = {};
  const blobs: Record<string, Blob> = {};
  const release = () => {
    for (const name of Object.keys(blobs)) delete blobs[name];
    shelf.clear();
  };
  try {
    const manifest = readManifest(files);
    for (const name of namesIn(manifest)) {
      const place = shelf.put(name, contentsOf(files, name));
      // The browser's store of weights takes only files whose addresses start with "http".
      urls[name] = typeof place === "string" ? place : "memory";
      if (typeof place !== "string") blobs[name] = place;
    }
    const model = await load({ manifest, urls, blobs, importModule }, { ...options, baseUrl: undefined });
    onceFinished(model, release);
    return model;
  } catch (error) {
    release();
    throw error;
  }
}
