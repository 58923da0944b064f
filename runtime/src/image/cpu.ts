/** Resizes and normalises a picture in JavaScript. A pixel is a word, with red in its low byte. */

import { readDrawing } from "./canvas.ts";
import type { Layout } from "./layout.ts";
import { type Axis, type Passes, type Taps, WEIGHT_BITS } from "./taps.ts";

/** A photograph is read in bands of this many pixels, since phones limit a canvas's area. */
const BAND_PIXELS = 1 << 22;
const HALF = 1 << (WEIGHT_BITS - 1);

const toByte = (sum: number) => Math.min(Math.max(sum >> WEIGHT_BITS, 0), 255);

/** A row or a column of pixels. */
interface Line {
  pixels: Int32Array;
  start: number;
  step: number;
}

const lineOf = (pixels: Int32Array, width: number, axis: Axis, index: number): Line =>
  axis ? { pixels, start: index, step: width } : { pixels, start: index * width, step: 1 };

function filterLine({ pixels, start, step }: Line, taps: Taps, to: Line, blank: number): void {
  const { table, stride } = taps;
  for (let row = 0, at = to.start; row < table.length; row += stride, at += to.step) {
    let red = HALF;
    let green = HALF;
    let blue = HALF;
    const count = table[row + 1];
    for (let source = start + table[row] * step, tap = row + 2, end = tap + count; tap < end; tap++, source += step) {
      const pixel = pixels[source];
      const weight = table[tap];
      red = (red + Math.imul(pixel & 255, weight)) | 0;
      green = (green + Math.imul((pixel >> 8) & 255, weight)) | 0;
      blue = (blue + Math.imul((pixel >> 16) & 255, weight)) | 0;
    }
    to.pixels[at] = count ? toByte(red) | (toByte(green) << 8) | (toByte(blue) << 16) : blank;
  }
}

function resize(bitmap: ImageBitmap, layout: Layout, [first, second]: Passes): Int32Array {
  const [red, green, blue] = layout.background;
  const blank = red | (green << 8) | (blue << 16);
  const [length, lines] = first.axis ? [bitmap.height, bitmap.width] : [bitmap.width, bitmap.height];
  const between = new Int32Array(first.width * first.height);
  const bandLines = Math.ceil(BAND_PIXELS / length);
  for (let done = 0; done < lines; done += bandLines) {
    const count = Math.min(bandLines, lines - done);
    const [x, y, width, height] = first.axis ? [done, 0, count, length] : [0, done, length, count];
    const band = readDrawing(width, height, layout.background, (pen) => pen.drawImage(bitmap, -x, -y));
    for (let line = 0; line < count; line++) {
      const to = lineOf(between, first.width, first.axis, done + line);
      filterLine(lineOf(band, width, first.axis, line), first, to, blank);
    }
  }
  const { axis, width, height } = second;
  const pixels = new Int32Array(width * height);
  for (let line = 0; line < (axis ? width : height); line++) {
    filterLine(lineOf(between, first.width, axis, line), second, lineOf(pixels, width, axis, line), blank);
  }
  return pixels;
}

export function normalise(
  pixels: Int32Array,
  { mixes, pixelStride, channelStride }: Layout,
): Float32Array<ArrayBuffer> {
  const values = new Float32Array(pixels.length * mixes.length);
  if (mixes.length === 1) {
    const [red, green, blue, constant] = mixes[0];
    for (let at = 0; at < pixels.length; at++) {
      const pixel = pixels[at];
      values[at] = (pixel & 255) * red + ((pixel >> 8) & 255) * green + ((pixel >> 16) & 255) * blue + constant;
    }
    return values;
  }
  // Each channel is one colour, and so has one of 256 values.
  for (const [channel, [red, green, blue, constant]] of mixes.entries()) {
    const table = Float32Array.from({ length: 256 }, (_, byte) => byte * (red + green + blue) + constant);
    lookUp(pixels, green ? 8 : blue ? 16 : 0, table, values.subarray(channel * channelStride), pixelStride);
  }
  return values;
}

function lookUp(pixels: Int32Array, shift: number, table: Float32Array, values: Float32Array, stride: number): void {
  for (let from = 0, to = 0; from < pixels.length; from++, to += stride)
    values[to] = table[(pixels[from] >> shift) & 255];
}

export const convertOnCpu = (bitmap: ImageBitmap, layout: Layout, passes: Passes): Float32Array<ArrayBuffer> =>
  normalise(resize(bitmap, layout, passes), layout);
