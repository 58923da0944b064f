/** webkiln and onnxruntime-web on WebGPU. A run takes and gives typed arrays, but a decoder's cache stays on the GPU. */

import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { InferenceSession, Tensor as PeerTensor } from "onnxruntime-web";
import type { LoadOptions, Model, Tensor } from "../../runtime/src/api.ts";
import { elementCount } from "../../runtime/src/dtypes.ts";
import type { Engine } from "../page/engines.ts";
import type { Tensors } from "../page/tensors.ts";
import type { StoredTensor } from "../protocol.ts";
import { type GpuTask, PEER_BUILDS, type PeerBuild } from "./protocol.ts";

type Peer = typeof import("onnxruntime-web");

const cacheNames = ({ model }: GpuTask) =>
  model.generation ? model.sets[0].outputs.map(({ name }) => name).filter((name) => name !== "logits") : [];

async function loadWebkiln(task: GpuTask): Promise<Engine> {
  const bundle: { load(options: LoadOptions): Promise<Model> } = await import(
    pathToFileURL(join(task.bundle, "index.js")).href
  );
  const model = await bundle.load({ backend: "webgpu" });
  const output = cacheNames(task);
  const reused = task.reusesOutputs ? task.model.sets[0].outputs : [];
  const into = Object.fromEntries(reused.map(({ name, shape }) => [name, new Float32Array(elementCount(shape))]));
  if (output.length === 0) return { path: model.variant, run: (inputs) => model.run(inputs, { into }) };
  return {
    path: model.variant,
    async run(inputs) {
      const outputs = await model.run(inputs, { output });
      for (const { data } of Object.values(inputs)) if (data instanceof GPUBuffer) data.destroy();
      return outputs as unknown as Tensors;
    },
  };
}

/** Graph capture, the peer's fastest mode, needs static shapes and the same GPU buffers in every run. */
function replaying(
  ort: Peer,
  session: InferenceSession,
  device: GPUDevice,
  { model, reusesOutputs }: GpuTask,
): Engine["run"] {
  const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  const bytesOf = (shape: number[]) => 4 * elementCount(shape);
  const onGpu = ({ name, dtype, shape }: StoredTensor) => {
    const buffer = device.createBuffer({
      size: Math.ceil(bytesOf(shape) / 16) * 16,
      usage: STORAGE | COPY_SRC | COPY_DST,
    });
    const tensor = ort.Tensor.fromGpuBuffer(buffer, { dataType: dtype as "float32", dims: shape });
    return { name, buffer, tensor };
  };
  const inputs = model.sets[0].inputs.map(onGpu);
  const [output] = model.sets[0].outputs;
  const bytes = bytesOf(output.shape);
  const feeds = Object.fromEntries(inputs.map(({ name, tensor }) => [name, tensor]));
  const staging = device.createBuffer({ size: bytes, usage: MAP_READ | COPY_DST });
  const kept = reusesOutputs ? new Float32Array(bytes / 4) : undefined;
  return async (given) => {
    for (const { name, buffer } of inputs) device.queue.writeBuffer(buffer, 0, given[name].data as BufferSource);
    const results = await session.run(feeds);
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(results[output.name].gpuBuffer, 0, staging, 0, bytes);
    device.queue.submit([encoder.finish()]);
    await staging.mapAsync(GPUMapMode.READ);
    const mapped = new Float32Array(staging.getMappedRange());
    kept?.set(mapped);
    const data = kept ?? mapped.slice();
    staging.unmap();
    return { [output.name]: { data, shape: output.shape, dtype: "float32" } };
  };
}

/** A growing cache cannot be captured. The peer's own tensors pass through the caller unopened. */
function decoding(ort: Peer, session: InferenceSession): Engine["run"] {
  const toPeer = (x: Tensor | PeerTensor) => ("dims" in x ? x : new ort.Tensor(x.dtype, x.data, x.shape));
  return async (inputs) => {
    const feeds = Object.fromEntries(Object.entries(inputs).map(([name, x]) => [name, toPeer(x)]));
    const { logits, ...cache } = await session.run(feeds);
    for (const tensor of Object.values(feeds)) if (tensor.location === "gpu-buffer") tensor.dispose();
    return { ...cache, logits: { data: logits.data, shape: logits.dims, dtype: "float32" } } as unknown as Tensors;
  };
}

/** JSEP hands `writeBuffer` a bare SharedArrayBuffer, which Dawn for Node takes only in a view. */
function acceptSharedMemory(): void {
  const { writeBuffer } = GPUQueue.prototype;
  GPUQueue.prototype.writeBuffer = function (this: GPUQueue, buffer, offset, data, ...range) {
    return writeBuffer.call(
      this,
      buffer,
      offset,
      (data instanceof SharedArrayBuffer ? new Uint8Array(data) : data) as BufferSource,
      ...range,
    );
  };
}

async function loadPeer(build: PeerBuild, task: GpuTask): Promise<Engine> {
  if (build === "jsep") acceptSharedMemory();
  const ort: Peer = await import(PEER_BUILDS[build]);
  const wasm = `onnxruntime-web/ort-wasm-simd-threaded.${build === "jsep" ? "jsep" : "asyncify"}.wasm`;
  ort.env.wasm.wasmBinary = await readFile(new URL(import.meta.resolve(wasm)));
  ort.env.wasm.numThreads = 1;
  const cache = cacheNames(task);
  const session = await ort.InferenceSession.create(await readFile(join(task.model.folder, "model.onnx")), {
    executionProviders: [{ name: "webgpu" }],
    logSeverityLevel: 3,
    enableGraphCapture: cache.length === 0,
    preferredOutputLocation: cache.length
      ? Object.fromEntries(cache.map((name) => [name, "gpu-buffer"]))
      : "gpu-buffer",
  });
  const device = (await ort.env.webgpu.device) as GPUDevice;
  const run = cache.length ? decoding(ort, session) : replaying(ort, session, device, task);
  return { path: device.adapterInfo.description, run };
}

export function loadEngine(task: GpuTask): Promise<Engine> {
  return task.contender === "webkiln" ? loadWebkiln(task) : loadPeer(task.contender, task);
}
