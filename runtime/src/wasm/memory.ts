import { MOST_PAGES } from "./heap.ts";

export function createMemory(module: WebAssembly.Module, shared: boolean): WebAssembly.Memory {
  // What its data and stack take, as `codegen/wasm/memory_import.h` notes it.
  const initial = Number(new TextDecoder().decode(WebAssembly.Module.customSections(module, "pages")[0]));
  if (!shared) return new WebAssembly.Memory({ initial });
  // Shared memory reserves its maximum at once, which phones may refuse.
  for (let maximum = MOST_PAGES; ; maximum /= 2) {
    try {
      return new WebAssembly.Memory({ initial, maximum, shared });
    } catch (error) {
      if (maximum <= MOST_PAGES / 16) throw error;
    }
  }
}
