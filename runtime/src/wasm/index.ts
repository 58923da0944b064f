/** The wasm backend. */

import type { CreateDevice } from "../device.ts";
import { createKernelDevice } from "./device.ts";
import { instantiateModule } from "./instance.ts";
import { createMemory } from "./memory.ts";
import { wasmRole } from "./role.ts";

const createDevice: CreateDevice = async (context) => {
  const { variant = "simd", threads = 1 } = context.probe;
  const module = await WebAssembly.compile(await context.fetch(wasmRole(context.probe)));
  const names = context.descriptor.kernels.map(({ name }) => name);
  const code = { module, memory: createMemory(module, threads > 1), names };
  return createKernelDevice(context, code, await instantiateModule(module, code), variant);
};

export default createDevice;
