/** `bundle.load()` in Node. Only the native backend's addons go to the disk, since nothing else can open them. */

// Tests replace the global Blob with jsdom's, which cannot go to a worker.
import { Blob as NodeBlob } from "node:buffer";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Model } from "../../runtime/src/api.ts";
import { loadFromShelf, type MemoryLoadOptions, type Shelf } from "./in-memory.ts";

/** Those of the models that have not been disposed. */
const folders = new Set<string>();

function makeFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "webkiln-addons-"));
  if (!folders.size) process.on("exit", removeAllFolders);
  folders.add(folder);
  return folder;
}

function removeFolder(folder: string): void {
  rmSync(folder, { recursive: true, force: true });
  folders.delete(folder);
  if (!folders.size) process.off("exit", removeAllFolders);
}

function removeAllFolders(): void {
  for (const folder of folders) removeFolder(folder);
}

/** Node never unloads a module, but loads equal ones only once. The comment keeps the address out of stack traces. */
function moduleUrl(name: string, bytes: Uint8Array): string {
  const source = Buffer.concat([bytes, Buffer.from(`\n//# sourceURL=${name}\n`)]);
  return `data:text/javascript;base64,${source.toString("base64")}`;
}

export function loadBundle(files: Map<string, Uint8Array>, options?: MemoryLoadOptions): Promise<Model> {
  let folder: string | undefined;
  const shelf: Shelf = {
    put(name, bytes) {
      if (name.endsWith(".js")) return moduleUrl(name, bytes);
      if (!name.endsWith(".node")) return new NodeBlob([bytes]) as Blob;
      folder ??= makeFolder();
      writeFileSync(join(folder, name), bytes);
      return pathToFileURL(join(folder, name)).href;
    },
    clear() {
      if (folder) removeFolder(folder);
      folder = undefined;
    },
  };
  return loadFromShelf(shelf, files, options);
}
