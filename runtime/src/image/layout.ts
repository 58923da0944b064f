import type { ImageInput, ImageOptions, PortInfo } from "../api.ts";
import { FILTERS, type Taps, tapsFor } from "./taps.ts";

type Size = { width: number; height: number };

/** 0 runs across, and 1 down. */
export type Axis = 0 | 1;

/** Resizes one axis, which leaves a picture of this width and height. */
export interface Pass extends Taps {
  axis: Axis;
  width: number;
  height: number;
}

/** How a picture's bytes become an input's elements. */
export interface Layout {
  width: number;
  height: number;
  shape: number[];
  box: ImageInput["box"];
  passes: [Pass, Pass];
  /** Red, green and blue. */
  background: Uint8ClampedArray;
  pixelStride: number;
  channelStride: number;
  /** For each channel: the weights of red, green and blue (from 0 to 255), then a constant. */
  mixes: number[][];
}

const LUMA = [0.299, 0.587, 0.114];
const RGB = [
  [1, 0, 0],
  [0, 1, 0],
  [0, 0, 1],
];

function mixesFor(port: PortInfo, channels: number, options: ImageOptions): number[][] {
  const { scale = port.dtype.startsWith("float") ? 1 / 255 : 1, mean = 0, std = 1, channels: order = "rgb" } = options;
  if (order !== "rgb" && order !== "bgr") throw new TypeError(`channels: expected rgb or bgr, got ${order}`);
  const perChannel = (name: string, given: number | readonly number[]) => {
    const values = typeof given === "number" ? Array<number>(channels).fill(given) : given;
    if (values.length === channels) return values;
    throw new RangeError(`${name}: expected one number or ${channels}, got ${values.length}`);
  };
  const means = perChannel("mean", mean);
  const deviations = perChannel("std", std);
  const sources = channels === 1 ? [LUMA] : order === "bgr" ? RGB.toReversed() : RGB;
  return sources.map((weights, at) =>
    [...weights.map((weight) => weight * scale), -means[at]].map((term) => term / deviations[at]),
  );
}

function boxFor(fit: string, picture: Size, width: number, height: number): Layout["box"] {
  if (fit === "fill") return { x: 0, y: 0, width, height };
  if (fit !== "cover" && fit !== "contain") throw new TypeError(`fit: expected fill, cover or contain, got ${fit}`);
  const zoom = (fit === "cover" ? Math.max : Math.min)(width / picture.width, height / picture.height);
  const size = { width: Math.round(picture.width * zoom) || 1, height: Math.round(picture.height * zoom) || 1 };
  return { x: Math.floor((width - size.width) / 2), y: Math.floor((height - size.height) / 2), ...size };
}

/** It rounds down, as transformers and torchvision do. */
function resized(picture: Size, resize: number | Size): Size {
  const shorter = Math.min(picture.width, picture.height);
  const side = (name: keyof Size) =>
    typeof resize === "number" ? Math.floor((resize * picture[name]) / shorter) : resize[name];
  const size = { width: side("width"), height: side("height") };
  if (Object.values(size).every((extent) => Number.isInteger(extent) && extent > 0)) return size;
  throw new RangeError(`resize: expected a number of pixels or { width, height }, got ${JSON.stringify(resize)}`);
}

const centred = (size: Size, width: number, height: number): Layout["box"] => ({
  x: ((width - size.width) / 2) | 0,
  y: ((height - size.height) / 2) | 0,
  ...size,
});

export function layOut(port: PortInfo, picture: Size, options: ImageOptions): Layout {
  const refuse = (why: string) =>
    new TypeError(`input ${JSON.stringify(port.name)} of shape [${port.shape.join(", ")}] ${why}`);
  const leading = port.shape.slice(0, -3);
  const extents = port.shape.slice(-3);
  if (extents.length < 3 || leading.some((extent) => typeof extent === "number" && extent !== 1)) {
    throw refuse("does not hold one picture");
  }
  const isChannels = (extent: number | string) => extent === 1 || extent === 3;
  const planar = options.layout ? options.layout === "nchw" : isChannels(extents[0]) || !isChannels(extents[2]);
  const [depth, rows, columns] = planar ? extents : [extents[2], extents[0], extents[1]];
  const channels = typeof depth === "number" ? depth : 3;
  if (!isChannels(channels)) throw refuse("has neither one channel nor three");
  const size = options.resize === undefined ? undefined : resized(picture, options.resize);
  if (size && options.fit) throw new TypeError("resize cannot be combined with fit");
  const extentFor = (name: "width" | "height", fixed: number | string) => {
    const extent = options[name] ?? (typeof fixed === "number" ? fixed : (size ?? picture)[name]);
    if (typeof fixed === "number" ? extent === fixed : Number.isInteger(extent) && extent > 0) return extent;
    throw refuse(`cannot have a ${name} of ${extent}`);
  };
  const width = extentFor("width", columns);
  const height = extentFor("height", rows);
  const { fit = "fill", filter = "bicubic", background = [0, 0, 0] } = options;
  if (!Object.hasOwn(FILTERS, filter)) throw new TypeError(`filter: expected bicubic or bilinear, got ${filter}`);
  if (background.length !== 3) throw new RangeError(`background: expected red, green and blue, got ${background}`);
  const box = size ? centred(size, width, height) : boxFor(fit, picture, width, height);
  const across = {
    ...tapsFor(FILTERS[filter], picture.width, box.width, box.x, width),
    axis: 0 as Axis,
    width,
    height,
  };
  const down = {
    ...tapsFor(FILTERS[filter], picture.height, box.height, box.y, height),
    axis: 1 as Axis,
    width,
    height,
  };
  // The first pass clips the cubic's overshoot, so the order shows in the result. This is the order of Pillow 13.
  const isDownFirst = picture.height - box.height > Math.max(2 * (picture.width - box.width), 0);
  return {
    width,
    height,
    shape: [...leading.map(() => 1), ...(planar ? [channels, height, width] : [height, width, channels])],
    box,
    passes: isDownFirst ? [{ ...down, width: picture.width }, across] : [{ ...across, height: picture.height }, down],
    background: Uint8ClampedArray.from(background),
    pixelStride: planar ? 1 : channels,
    channelStride: planar ? width * height : 1,
    mixes: mixesFor(port, channels, options),
  };
}
