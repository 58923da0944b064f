/** `model.image`: the browser decodes the picture, which is then resized and normalised on the CPU or on the model's GPU. */

import type { ImageInput, ImageOptions, ImageSource, PortInfo } from "../api.ts";
import { ARRAY_TYPES, type TypedArray } from "../dtypes.ts";
import { CONTEXT, type Home } from "../resident.ts";
import { longestSide } from "../webgl/texture.ts";
import { convertOnCpu } from "./cpu.ts";
import { type Frame, frameOf, isVideo, toBitmap } from "./frame.ts";
import { convertOnGpu } from "./gpu.ts";
import { type Layout, layOut } from "./layout.ts";
import { sampleOnCpu } from "./sample-cpu.ts";
import { sampleOnWebGl } from "./sample-webgl.ts";
import { sampleOnWebGpu } from "./sample-webgpu.ts";
import { FILTERS, passesFor } from "./taps.ts";

export type ImageToInput = typeof imageToInput;

const isFloat = ({ dtype }: PortInfo) => dtype === "float32" || dtype === "float16";

function asTypeOf(port: PortInfo, values: Float32Array): TypedArray {
  const type = ARRAY_TYPES[port.dtype];
  if (port.dtype.startsWith("float")) return isFloat(port) ? values : new type(values);
  for (let at = 0; at < values.length; at++) values[at] = Math.floor(values[at] + 0.5);
  return new type(type.BYTES_PER_ELEMENT === 8 ? Array.from(values, BigInt) : values);
}

function filterFor(source: ImageSource, { filter, region, resize }: ImageOptions): NonNullable<ImageOptions["filter"]> {
  const chosen = filter ?? (region || (isVideo(source) && resize === undefined) ? "fast" : "bicubic");
  if (chosen === "fast") return chosen;
  if (!Object.hasOwn(FILTERS, chosen)) throw new TypeError(`filter: expected bicubic, bilinear or fast, got ${chosen}`);
  if (region) throw new TypeError(`region: it takes only the filter fast, not ${chosen}`);
  return chosen;
}

async function sample(frame: Frame, layout: Layout, port: PortInfo, { device, [CONTEXT]: gl }: Home) {
  const isWhole = ["uint8", "int8", "int32"].includes(port.dtype);
  const fits = (longest: number) => (isWhole || isFloat(port)) && Math.max(frame.width, frame.height) <= longest;
  if (device && fits(device.limits.maxTextureDimension2D)) return sampleOnWebGpu(device, frame, layout, isWhole);
  if (gl && !gl.isContextLost() && fits(longestSide(gl))) return sampleOnWebGl(gl, frame, layout, isWhole);
  return asTypeOf(port, await sampleOnCpu(frame, layout));
}

async function imageToInput(
  source: ImageSource,
  options: ImageOptions,
  ports: readonly PortInfo[],
  home: Home,
): Promise<ImageInput> {
  if (!globalThis.OffscreenCanvas) throw new Error("model.image needs OffscreenCanvas, which is missing here");
  const port = ports.find(({ name }) => name === (options.input ?? name));
  if (!port) {
    throw new TypeError(
      `unknown input ${JSON.stringify(options.input)}: expected ${ports.map(({ name }) => JSON.stringify(name)).join(", ")}`,
    );
  }
  const filter = filterFor(source, options);
  const convert = async (frame: Frame): Promise<ImageInput> => {
    const layout = layOut(port, frame, options);
    const { shape, box, toPicture } = layout;
    if (filter === "fast") return { data: await sample(frame, layout, port, home), shape, box, toPicture };
    const bitmap = frame.source as ImageBitmap;
    const passes = passesFor(FILTERS[filter], bitmap, layout);
    const gpu = isFloat(port) ? home.device : undefined;
    const data = gpu
      ? await convertOnGpu(gpu, bitmap, layout, passes)
      : asTypeOf(port, convertOnCpu(bitmap, layout, passes));
    return { data, shape, box, toPicture };
  };
  if (filter === "fast" && isVideo(source)) return convert(frameOf(source));
  const bitmap = await toBitmap(source);
  try {
    return await convert({ source: bitmap, width: bitmap.width, height: bitmap.height });
  } finally {
    bitmap.close();
  }
}

export default imageToInput;
