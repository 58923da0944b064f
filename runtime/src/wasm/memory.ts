import { classOf } from "../platform.ts";

/** What the module's data and stack take, as `codegen/wasm/linker.cpp` notes it. */
export const pagesOf = (module: WebAssembly.Module): number =>
  Number(new TextDecoder().decode(WebAssembly.Module.customSections(module, "pages")[0]));

export const isShared = ({ buffer }: WebAssembly.Memory): boolean => classOf(buffer) === "SharedArrayBuffer";
