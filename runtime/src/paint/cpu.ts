import type { TypedArray } from "../dtypes.ts";
import { Mode, type Plan, RANGE_SAMPLES } from "./plan.ts";

type Numbers = Exclude<TypedArray, BigInt64Array | BigUint64Array>;

/** A colour is looked up among this many steps, or among more that every colour given is one of. */
const LEAST_STEPS = 1020;

let canvas: OffscreenCanvas | undefined;
let image: ImageData | undefined;

function sampledRange(data: Numbers, plan: Plan): [number, number] {
  const spread = (step: number, extent: number) => Math.floor((step * (extent - 1)) / (RANGE_SAMPLES - 1));
  let [low, high] = [Infinity, -Infinity];
  for (let n = 0; n < RANGE_SAMPLES ** 2; n++) {
    const pixel =
      spread(Math.floor(n / RANGE_SAMPLES), plan.height) * plan.width + spread(n % RANGE_SAMPLES, plan.width);
    const value =
      data[pixel * plan.pixelStride + (plan.mode === Mode.Picture ? n % 3 : plan.channel) * plan.channelStride];
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return [low, high];
}

/** The pixels from the first colour to the last, with `between` steps from each to the next. */
function gradient(colors: Float32Array, between: number): Int32Array {
  const last = colors.length / 4 - 1;
  const bytes = new Uint8ClampedArray(4 * (last * between + 1));
  for (let step = 0; step <= last * between; step++) {
    const from = Math.min(Math.floor(step / between), last - 1);
    const share = step / between - from;
    const mixed = (part: number) => colors[4 * from + part] * (1 - share) + colors[4 * from + 4 + part] * share;
    const alpha = mixed(3);
    for (let part = 0; part < 4; part++) bytes[4 * step + part] = 255 * (part < 3 ? mixed(part) / alpha : alpha);
  }
  return new Int32Array(bytes.buffer);
}

function fillPicture(bytes: Uint8ClampedArray, data: Numbers, plan: Plan, low: number, scale: number): void {
  const { pixelStride, channelStride } = plan;
  for (let to = 0, from = 0; to < bytes.length; to += 4, from += pixelStride) {
    for (let part = 0; part < 3; part++) bytes[to + part] = (data[from + part * channelStride] - low) * scale;
    bytes[to + 3] = 255;
  }
}

function fillChannel(pixels: Int32Array, data: Numbers, plan: Plan, low: number, scale: number): void {
  const table = gradient(plan.colors, Math.ceil(LEAST_STEPS / (plan.colors.length / 4 - 1)));
  const last = table.length - 1;
  const { pixelStride } = plan;
  for (let to = 0, from = plan.channel * plan.channelStride; to < pixels.length; to++, from += pixelStride) {
    const step = (data[from] - low) * scale * last + 0.5;
    pixels[to] = table[step > 0 ? (step < last ? step | 0 : last) : 0];
  }
}

function fillLargest(pixels: Int32Array, data: Numbers, { colors, channels, pixelStride, channelStride }: Plan): void {
  const table = gradient(colors, 1);
  for (let to = 0, from = 0; to < pixels.length; to++, from += pixelStride) {
    let best = 0;
    for (let channel = 1; channel < channels; channel++) {
      if (data[from + channel * channelStride] > data[from + best * channelStride]) best = channel;
    }
    pixels[to] = table[Math.min(best, table.length - 1)];
  }
}

export function paintOnCpu(elements: TypedArray, plan: Plan): OffscreenCanvas {
  const { width, height } = plan;
  if (!canvas || !image || image.width !== width || image.height !== height) {
    canvas = new OffscreenCanvas(width, height);
    image = new ImageData(width, height);
  }
  const data =
    typeof elements[0] === "bigint" ? Float64Array.from(elements as BigInt64Array, Number) : (elements as Numbers);
  const [low, high] = plan.range ?? sampledRange(data, plan);
  const scale = high === low ? 0 : 1 / (high - low);
  if (plan.mode === Mode.Picture) fillPicture(image.data, data, plan, low, 255 * scale);
  else if (plan.mode === Mode.Channel) fillChannel(new Int32Array(image.data.buffer), data, plan, low, scale);
  else fillLargest(new Int32Array(image.data.buffer), data, plan);
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}
