/** `model.image`: the browser decodes the picture, which is then resized and normalised on the CPU or on the model's GPU. */

import type { ImageInput, ImageOptions, ImageSource, PortInfo } from "../api.ts";
import { ARRAY_TYPES, type TypedArray } from "../dtypes.ts";
import { messageOf } from "../platform.ts";
import { convertOnCpu } from "./cpu.ts";
import { convertOnGpu } from "./gpu.ts";
import { layOut } from "./layout.ts";

export type ImageToInput = typeof imageToInput;

function asTypeOf(port: PortInfo, values: Float32Array): TypedArray {
  const type = ARRAY_TYPES[port.dtype];
  if (port.dtype.startsWith("float")) return port.dtype === "float64" ? new type(values) : values;
  const whole = values.map(Math.round);
  return new type(type.BYTES_PER_ELEMENT === 8 ? Array.from(whole, BigInt) : whole);
}

async function toBitmap(source: ImageSource): Promise<ImageBitmap> {
  try {
    if ("decode" in source) await source.decode();
    return await createImageBitmap(source);
  } catch (error) {
    throw new TypeError(`cannot read the picture: ${messageOf(error)}`);
  }
}

async function imageToInput(
  source: ImageSource,
  options: ImageOptions,
  ports: readonly PortInfo[],
  device: GPUDevice | undefined,
): Promise<ImageInput> {
  if (!globalThis.OffscreenCanvas) throw new Error("model.image needs OffscreenCanvas, which is missing here");
  const port = ports.find(({ name }) => name === (options.input ?? name));
  if (!port) {
    throw new TypeError(
      `unknown input ${JSON.stringify(options.input)}: expected ${ports.map(({ name }) => JSON.stringify(name)).join(", ")}`,
    );
  }
  const bitmap = await toBitmap(source);
  try {
    const layout = layOut(port, bitmap, options);
    const gpu = port.dtype === "float32" || port.dtype === "float16" ? device : undefined;
    const data = gpu ? await convertOnGpu(gpu, bitmap, layout) : asTypeOf(port, convertOnCpu(bitmap, layout));
    return { data, shape: layout.shape, box: layout.box };
  } finally {
    bitmap.close();
  }
}

export default imageToInput;
