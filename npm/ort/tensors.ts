/** Between ONNX Runtime's tensors and a bundle's. They differ in float16, and on a GPU in all but 32-bit types. */

import { getFloat16, setFloat16 } from "@petamoriken/float16";
import { Tensor } from "onnxruntime-common";
import type { GpuTensor, OutputInfo, Tensor as Plain, StringTensor } from "../../runtime/src/api.ts";
import { ARRAY_TYPES, elementCount } from "../../runtime/src/dtypes.ts";

export type Output = Plain | StringTensor | GpuTensor;

export const liesAlikeOnGpu = (type: string): boolean => ["float32", "int32", "uint32"].includes(type);

function widened({ buffer, byteOffset, length }: Uint16Array): Float32Array {
  const view = new DataView(buffer, byteOffset);
  return new Float32Array(length).map((_, at) => getFloat16(view, 2 * at, true));
}

function narrowed(floats: Float32Array): Uint16Array {
  const view = new DataView(new ArrayBuffer(2 * floats.length));
  for (const [at, value] of floats.entries()) setFloat16(view, 2 * at, value, true);
  return new Uint16Array(view.buffer);
}

/** The tensor may come from another copy of onnxruntime-common. */
export async function toInput(tensor: Tensor, port: OutputInfo, isOnGpu: boolean) {
  const { type, dims, size, location } = tensor;
  if (type !== port.dtype) throw new TypeError(`input "${port.name}": expected ${port.dtype}, got ${type}`);
  // ONNX Runtime takes any shape for a scalar.
  const shape = !port.shape.length && size === 1 ? [] : dims;
  if (location === "gpu-buffer" && isOnGpu && liesAlikeOnGpu(type))
    return { data: tensor.gpuBuffer, shape, dtype: type };
  const data = await tensor.getData().catch((error) => {
    throw new TypeError(
      `input "${port.name}" is ${type} in a ${location}, which this session cannot read: ${error.message}`,
    );
  });
  return { data: type === "float16" ? widened(data as Uint16Array) : data, shape, dtype: type };
}

async function download(device: GPUDevice, { data, shape, dtype }: GpuTensor) {
  const size = 4 * elementCount(shape);
  const staging = device.createBuffer({ size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
  try {
    copy(device, data, staging, size);
    await staging.mapAsync(GPUMapMode.READ);
    return new ARRAY_TYPES[dtype](staging.getMappedRange().slice(0)) as Float32Array;
  } finally {
    staging.destroy();
  }
}

function copy(device: GPUDevice, from: GPUBuffer, to: GPUBuffer, size: number): void {
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToBuffer(from, 0, to, 0, size);
  device.queue.submit([encoder.finish()]);
}

export function fromOutput(output: Output, device: GPUDevice | undefined): Tensor {
  const { data, shape, dtype } = output;
  if (device && "mapAsync" in data) {
    const settings = { dataType: dtype as "float32", dims: shape, dispose: () => data.destroy() };
    return Tensor.fromGpuBuffer(data, { ...settings, download: () => download(device, output as GpuTensor) });
  }
  return new Tensor(
    dtype as "float32",
    (dtype === "float16" ? narrowed(data as Float32Array) : data) as Float32Array,
    shape,
  );
}

/** Moves an output into the tensor that the caller has set aside for it. */
export function fill(target: Tensor, result: Tensor, name: string, device: GPUDevice | undefined): Tensor {
  const describe = ({ type, dims, location }: Tensor) =>
    `${type} [${dims}] in ${location === "gpu-buffer" ? "a GPUBuffer" : "an array"}`;
  try {
    if (describe(target) !== describe(result)) {
      throw new TypeError(
        `output "${name}" is ${describe(result)}, but the tensor given for it is ${describe(target)}`,
      );
    }
    if (device && target.location === "gpu-buffer") copy(device, result.gpuBuffer, target.gpuBuffer, 4 * result.size);
    else if (Array.isArray(target.data)) Object.assign(target.data, result.data);
    else (target.data as Float32Array).set(result.data as Float32Array);
    return target;
  } finally {
    result.dispose();
  }
}
