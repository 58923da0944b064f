/** The native backend: the wasm backend's memory, device and threads, around kernels that are machine code. */

import type { CreateDevice } from "../device.ts";
import { nodeProcess } from "../platform.ts";
import { createKernelDevice } from "../wasm/device.ts";
import { MOST_PAGES } from "../wasm/heap.ts";
import { instantiateAddon } from "../wasm/instance.ts";
import { importThreading } from "../wasm/threading.ts";

const createDevice: CreateDevice = async (context) => {
  const { fileURLToPath } = await context.importModule<{ fileURLToPath(url: string): string }>("node:url");
  const memory = new WebAssembly.Memory({ initial: 1, maximum: MOST_PAGES, shared: true });
  const names = context.descriptor.kernels.map(({ name }) => name);
  const threading = await importThreading(context, context.probe.threads);
  const widestFirst = nodeProcess().arch === "x64" ? (["avx512", "avx2"] as const) : (["neon"] as const);
  for (const variant of widestFirst) {
    const url = context.url(variant);
    if (!url.startsWith("file:")) throw new Error(`an addon must be a file on this machine, and ${url} is not`);
    // Fetching verifies the file. Loading a damaged one could crash the process.
    await context.fetch(variant);
    const code = { addon: fileURLToPath(url), memory, names };
    const instance = instantiateAddon(code.addon, code);
    if (instance) return createKernelDevice(context, code, instance, variant, threading);
  }
  throw new Error("this processor lacks AVX2 and FMA");
};

export default createDevice;
