/** The wasm backend. */

import type { CreateDevice, Device, DeviceContext } from "../device.ts";
import { messageOf } from "../platform.ts";
import { createKernelDevice } from "./device.ts";
import { instantiateModule } from "./instance.ts";
import { pagesOf } from "./memory.ts";
import { importThreading } from "./threading.ts";

async function deviceWith(context: DeviceContext, threads: number): Promise<Device> {
  const { variant = "simd" } = context.probe;
  const binary = await context.fetch(variant);
  const names = context.descriptor.kernels.map(({ name }) => name);
  const threading = await importThreading(context, threads);
  const module = await WebAssembly.compile(threading?.withSharedMemory(binary) ?? binary);
  const memory =
    threading?.createSharedMemory(module, context, threads) ?? new WebAssembly.Memory({ initial: pagesOf(module) });
  const code = { module, memory, names };
  return createKernelDevice(context, code, await instantiateModule(module, code), variant, threading);
}

const createDevice: CreateDevice = async (context) => {
  const { threads = 1 } = context.probe;
  if (threads === 1) return deviceWith(context, 1);
  try {
    return await deviceWith(context, threads);
  } catch (refusal) {
    const device = await deviceWith(context, 1);
    context.warn(`wasm runs on one thread, because it could not have shared memory: ${messageOf(refusal)}`);
    return device;
  }
};

export default createDevice;
