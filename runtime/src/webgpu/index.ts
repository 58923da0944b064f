/** The webgpu backend. Each slot is a GPUBuffer, and each weight a range of one. */

import type { Tensor } from "../descriptor.ts";
import type { CreateDevice, Device, DeviceContext } from "../device.ts";
import { fromWords, toWords, WORD_BYTES, wordsOf } from "../words.ts";
import { headFirst } from "./commands.ts";
import { Gpu } from "./gpu.ts";
import { Kernels } from "./kernels.ts";
import { Queue } from "./queue.ts";
import { timeOnGpu } from "./stopwatch.ts";
import { COPY_SRC } from "./usage.ts";
import { Weights } from "./weights.ts";

/** With this, another piece can add commands of its own to a run. */
export interface Extension {
  gpu: Gpu;
  queue: Queue;
  bufferOf(tensor: Tensor): GPUBuffer;
}

function deviceOn(gpu: Gpu, { descriptor }: DeviceContext): Device {
  const { device } = gpu;
  // A decoder's step stays one pass. What keeps its GPU busy is having the next step queued.
  const queue = new Queue(gpu, descriptor.remember ? (commands) => [commands] : headFirst);
  const slots: GPUBuffer[] = [];
  const weights = new Weights(gpu, descriptor);
  const bindingsOf = (tensor: Tensor) =>
    "slot" in tensor ? [{ buffer: slots[tensor.slot] }] : weights.bindings[tensor.weight];
  const kernels = new Kernels(device, descriptor, (step) =>
    step.operands.flatMap((id) => bindingsOf(descriptor.tensors[id])),
  );
  // Only kernels read weights.
  const bufferOf = (tensor: Tensor) => bindingsOf(tensor)[0].buffer;
  const copy = (from: GPUBuffer, to: GPUBuffer, at: number, count: number) => {
    if (count) queue.add([from, 0, to, at * WORD_BYTES, count * WORD_BYTES]);
  };
  /** The outputs of this run that are to stay on the GPU. */
  const promised: GPUBuffer[] = [];
  /** The next run may begin before this one's verdict has come. */
  const flushed = () => {
    try {
      queue.flush();
      return gpu.check();
    } finally {
      gpu.forgetErrors();
    }
  };
  const { vendor, architecture, description } = device.adapterInfo ?? {};

  return {
    variant:
      ([vendor, architecture, description].filter(Boolean).join(" ") || "webgpu") + (kernels.useF16 ? ", f16" : ""),
    gpu: device,
    ready: kernels.ready,
    memoryBytes: () => gpu.memoryBytes(),
    mostSlotBytes: gpu.mostTensorBytes,
    receiveWeights: (offset, data) => weights.receive(offset, data),
    allocate(slot, bytes, keep) {
      const old = slots[slot];
      slots[slot] = gpu.createTensor(bytes, "a tensor");
      copy(old, slots[slot], 0, keep / WORD_BYTES);
      if (old) queue.retire(old);
    },
    bind: (step) => kernels.bind(step, queue),
    write: (tensor, at, data) => queue.write(bufferOf(tensor), at * WORD_BYTES, toWords(data)),
    read(tensor, count, into) {
      const words = wordsOf(into);
      const reading = queue.read(bufferOf(tensor), count * WORD_BYTES, words);
      return reading.then((read) => (words && into) ?? fromWords(read, tensor.dtype));
    },
    copy: (from, to, at, count) => copy(bufferOf(from), bufferOf(to), at, count),
    writeBuffer(tensor, buffer, count) {
      if (!("usage" in buffer && buffer.usage & COPY_SRC))
        throw new TypeError("a GPUBuffer that is an input needs the usage COPY_SRC");
      copy(buffer, bufferOf(tensor), 0, count);
    },
    readBuffer(tensor, count) {
      const buffer = gpu.createTensor(count * WORD_BYTES, "an output");
      promised.push(buffer);
      copy(bufferOf(tensor), buffer, 0, count);
      return buffer;
    },
    extension: { gpu, queue, bufferOf } satisfies Extension,
    begin: () => queue.numbers(),
    async finish() {
      const outputs = promised.splice(0);
      try {
        await flushed();
        for (const buffer of outputs) gpu.disown(buffer);
      } catch (error) {
        for (const buffer of outputs) gpu.destroy(buffer);
        throw error;
      }
    },
    idle() {
      queue.submit();
      return gpu.waitFor(device.queue.onSubmittedWorkDone());
    },
    ...(device.features.has("timestamp-query") && { time: (start) => timeOnGpu(gpu, queue, start) }),
    dispose: () => gpu.dispose(),
  };
}

const createDevice: CreateDevice = async (context) => {
  const gpu = await Gpu.open(context);
  try {
    return deviceOn(gpu, context);
  } catch (error) {
    gpu.dispose();
    throw error;
  }
};

export default createDevice;
