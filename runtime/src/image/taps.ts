/** The resampling filters, as whole-number weights, so that every processor and GPU gives the same bytes. */

import type { Layout, Size } from "./layout.ts";

/** The weights of one output add up to 2 to this power. A sum of bytes times weights then fits 32 bits. */
export const WEIGHT_BITS = 22;

export const FILTERS = {
  bilinear: { radius: 1, at: (x: number) => 1 - x },
  // Keys' cubic with a = -1/2.
  bicubic: { radius: 2, at: (x: number) => (x < 1 ? (1.5 * x - 2.5) * x * x + 1 : ((2.5 - 0.5 * x) * x - 4) * x + 2) },
};

export type Filter = (typeof FILTERS)["bicubic"];

/** How the input's pixels along one axis come from the picture's. */
export interface Taps {
  /** A row for each pixel of the input: the first pixel that it reads, how many (none in a letterbox), and their weights. */
  table: Int32Array<ArrayBuffer>;
  stride: number;
}

/** The picture's `from` pixels become `size` pixels, which start at `offset` of the input's `extent`. */
function tapsFor(filter: Filter, from: number, size: number, offset: number, extent: number): Taps {
  const step = from / size;
  // To shrink without aliasing, the filter widens with the step.
  const width = Math.max(step, 1);
  const reach = filter.radius * width;
  const stride = 3 + Math.min(from, Math.ceil(2 * reach));
  const table = new Int32Array(extent * stride);
  for (let to = Math.max(offset, 0); to < Math.min(offset + size, extent); to++) {
    const centre = (to - offset + 0.5) * step;
    const first = Math.max(Math.round(centre - reach), 0);
    const end = Math.min(Math.round(centre + reach), from);
    const weightAt = (pixel: number) => filter.at(Math.abs(pixel + 0.5 - centre) / width);
    let sum = 0;
    for (let pixel = first; pixel < end; pixel++) sum += weightAt(pixel);
    let at = to * stride;
    table[at++] = first;
    table[at++] = end - first;
    for (let pixel = first; pixel < end; pixel++)
      table[at++] = Math.round((weightAt(pixel) / sum) * (1 << WEIGHT_BITS));
  }
  return { table, stride };
}

/** 0 runs across, and 1 down. */
export type Axis = 0 | 1;

/** Resizes one axis, which leaves a picture of this width and height. */
export interface Pass extends Taps {
  axis: Axis;
  width: number;
  height: number;
}

export type Passes = [Pass, Pass];

export function passesFor(filter: Filter, picture: Size, { box, width, height }: Layout): Passes {
  const across = {
    ...tapsFor(filter, picture.width, box.width, box.x, width),
    axis: 0 as Axis,
    width,
    height,
  };
  const down = {
    ...tapsFor(filter, picture.height, box.height, box.y, height),
    axis: 1 as Axis,
    width,
    height,
  };
  // The first pass clips the cubic's overshoot, so the order shows in the result. This is the order of Pillow 13.
  const isDownFirst = picture.height - box.height > Math.max(2 * (picture.width - box.width), 0);
  return isDownFirst ? [{ ...down, width: picture.width }, across] : [{ ...across, height: picture.height }, down];
}
