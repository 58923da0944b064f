/** `bundle.load()` in a page or a worker. */

import type { Model } from "../../runtime/src/api.ts";
import { loadFromShelf, type MemoryLoadOptions, type Shelf } from "./in-memory.ts";

export function loadBundle(files: Map<string, Uint8Array>, options?: MemoryLoadOptions): Promise<Model> {
  const urls: string[] = [];
  const shelf: Shelf = {
    put(name, bytes) {
      if (!name.endsWith(".js")) return new Blob([bytes]);
      const url = URL.createObjectURL(new Blob([bytes], { type: "text/javascript" }));
      urls.push(url);
      return url;
    },
    clear() {
      for (const url of urls.splice(0)) URL.revokeObjectURL(url);
    },
  };
  return loadFromShelf(shelf, files, options);
}
