import type { ImageInput, ImageOptions, PortInfo, Region } from "../api.ts";

export type Size = { width: number; height: number };

/** How a picture's bytes become an input's elements. */
export interface Layout {
  width: number;
  height: number;
  shape: number[];
  box: ImageInput["box"];
  toPicture: ImageInput["toPicture"];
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

function toPictureFor({ x, y, width, height, angle = 0 }: Region, box: Layout["box"]): Layout["toPicture"] {
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const [across, down] = [width / box.width, height / box.height];
  const [a, b, c, d] = [cos * across, sin * across, 0 - sin * down, cos * down];
  const [centreX, centreY] = [box.x + box.width / 2, box.y + box.height / 2];
  return [a, b, c, d, x - a * centreX - c * centreY, y - b * centreX - d * centreY];
}

function checkRegion({ x, y, width, height, angle = 0 }: Region): void {
  if ([x, y, width, height, angle].every(Number.isFinite) && width > 0 && height > 0) return;
  throw new RangeError(
    `region: expected a centre, a size above 0 and an angle, got ${[x, y, width, height, angle].join(", ")}`,
  );
}

export function layOut(port: PortInfo, whole: Size, options: ImageOptions): Layout {
  const { region } = options;
  if (region) checkRegion(region);
  const picture = { width: (region ?? whole).width, height: (region ?? whole).height };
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
    const extent = options[name] ?? (typeof fixed === "number" ? fixed : Math.ceil((size ?? picture)[name]));
    if (typeof fixed === "number" ? extent === fixed : Number.isInteger(extent) && extent > 0) return extent;
    throw refuse(`cannot have a ${name} of ${extent}`);
  };
  const width = extentFor("width", columns);
  const height = extentFor("height", rows);
  const { fit = "fill", background = [0, 0, 0] } = options;
  if (background.length !== 3) throw new RangeError(`background: expected red, green and blue, got ${background}`);
  const box = size ? centred(size, width, height) : boxFor(fit, picture, width, height);
  return {
    width,
    height,
    shape: [...leading.map(() => 1), ...(planar ? [channels, height, width] : [height, width, channels])],
    box,
    toPicture: toPictureFor(region ?? { x: whole.width / 2, y: whole.height / 2, ...picture }, box),
    background: Uint8ClampedArray.from(background),
    pixelStride: planar ? 1 : channels,
    channelStride: planar ? width * height : 1,
    mixes: mixesFor(port, channels, options),
  };
}
