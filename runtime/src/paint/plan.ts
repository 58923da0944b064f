import type { DType, PaintOptions } from "../api.ts";

/** Every WebGL device has room for this many beside the other uniforms. */
export const MOST_COLORS = 192;
/** An automatic range is that of a grid of pixels, with this many a side. */
export const RANGE_SAMPLES = 32;

export const Mode = { Picture: 0, Channel: 1, Largest: 2 } as const;

/** How a tensor's elements become pixels. */
export interface Plan {
  width: number;
  height: number;
  channels: number;
  pixelStride: number;
  channelStride: number;
  mode: number;
  channel: number;
  isFloat: boolean;
  /** Left out, it is found from the elements. */
  range: readonly [number, number] | undefined;
  /** Red, green, blue and alpha of each, from 0 to 1. The first three have been multiplied by alpha. */
  colors: Float32Array<ArrayBuffer>;
}

const GREYS = [
  [0, 0, 0],
  [255, 255, 255],
];
const CLEAR_TO_BLACK = [
  [0, 0, 0, 0],
  [0, 0, 0],
];

function premultiplied(colors: readonly (readonly number[])[]): Plan["colors"] {
  const isColor = (color: readonly number[]) =>
    (color.length === 3 || color.length === 4) && color.every(Number.isFinite);
  if (
    colors.length < 2 ||
    colors.length > MOST_COLORS ||
    !colors.every((color) => Array.isArray(color) && isColor(color))
  ) {
    throw new RangeError(`colors: expected 2 to ${MOST_COLORS} of [red, green, blue] or [red, green, blue, alpha]`);
  }
  return Float32Array.from(
    colors.flatMap(([red, green, blue, alpha = 255]) =>
      [red, green, blue, 255].map((part) => (part * alpha) / 255 ** 2),
    ),
  );
}

export function planFor(shape: readonly number[], dtype: DType, options: PaintOptions): Plan {
  const refuse = (why: string) => new TypeError(`a tensor of shape [${shape.join(", ")}] ${why}`);
  if (shape.length < 2 || shape.includes(0) || shape.slice(0, -3).some((extent) => extent !== 1)) {
    throw refuse("does not hold one picture");
  }
  const [first, second, third] = [1, ...shape].slice(-3);
  const isPlanar = options.layout ? options.layout === "nchw" : first === 1 || (third !== 1 && first < third);
  const [channels, height, width] = isPlanar ? [first, second, third] : [third, first, second];
  const isPicture = options.channel === undefined && channels === 3 && !options.colors && !options.mask;
  const { channel = channels === 1 || isPicture ? 0 : undefined } = options;
  if (
    channel !== "max" &&
    !(channel !== undefined && Number.isInteger(channel) && channel >= 0 && channel < channels)
  ) {
    throw refuse(`has ${channels} channels, so channel must be "max" or a number below that`);
  }
  const colors = premultiplied(options.colors ?? (options.mask ? CLEAR_TO_BLACK : GREYS));
  const isFloat = dtype.startsWith("float");
  const holdsLabels = !isFloat && options.colors && dtype !== "uint8" && dtype !== "int8";
  const whole: Plan["range"] = dtype === "int8" ? [-128, 127] : [0, holdsLabels ? colors.length / 4 - 1 : 255];
  const { range = isFloat || dtype === "bool" ? [0, 1] : whole } = options;
  if (range !== "auto" && !(range.length === 2 && range.every(Number.isFinite))) {
    throw new RangeError(`range: expected "auto" or [low, high], got ${range}`);
  }
  return {
    width,
    height,
    channels,
    pixelStride: isPlanar ? 1 : channels,
    channelStride: isPlanar ? width * height : 1,
    mode: channel === "max" ? Mode.Largest : isPicture ? Mode.Picture : Mode.Channel,
    channel: channel === "max" ? 0 : channel,
    isFloat,
    range: range === "auto" ? undefined : range,
    colors,
  };
}

/**
 * What both GPUs' shaders are told, as vectors of four: 0, the width, height, channels and mode; 1, the two strides,
 * the channel and the last colour's position; 2, the range, whether to find it instead, and whether elements are floats.
 * The colours follow.
 */
export function formOf(plan: Plan): Float32Array<ArrayBuffer> {
  const { range, colors } = plan;
  const form = new Float32Array(4 * (3 + MOST_COLORS));
  form.set([plan.width, plan.height, plan.channels, plan.mode]);
  form.set([plan.pixelStride, plan.channelStride, plan.channel, colors.length / 4 - 1], 4);
  form.set([...(range ?? [0, 0]), Number(!range), Number(plan.isFloat)], 8);
  form.set(colors, 12);
  return form;
}
