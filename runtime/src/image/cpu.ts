/** Resizes and normalises a picture in JavaScript. A pixel is a word, with red in its low byte. */

import type { Axis, Layout } from "./layout.ts";
import { type Taps, WEIGHT_BITS } from "./taps.ts";

/** A photograph is read in bands of this many pixels, since phones limit a canvas's area. */
const BAND_PIXELS = 1 << 22;
const HALF = 1 << (WEIGHT_BITS - 1);

/** Kept between calls, which a camera makes many times a second. */
let canvas: OffscreenCanvas | undefined;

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

/** A rectangle of the picture over the background, pixel for pixel. */
function readBand(bitmap: ImageBitmap, [x, y, width, height]: number[], { background }: Layout): Int32Array {
  if (!canvas || canvas.width < width || canvas.height < height) canvas = new OffscreenCanvas(width, height);
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  if (!pen) throw new Error(`cannot make a canvas of ${width} x ${height} pixels`);
  try {
    pen.fillStyle = `rgb(${background})`;
    pen.fillRect(0, 0, width, height);
    pen.drawImage(bitmap, -x, -y);
    return new Int32Array(pen.getImageData(0, 0, width, height).data.buffer);
  } catch (error) {
    // A picture from another origin taints a canvas for good.
    canvas = undefined;
    throw error;
  }
}

function resize(bitmap: ImageBitmap, layout: Layout): Int32Array {
  const [first, second] = layout.passes;
  const [red, green, blue] = layout.background;
  const blank = red | (green << 8) | (blue << 16);
  const [length, lines] = first.axis ? [bitmap.height, bitmap.width] : [bitmap.width, bitmap.height];
  const between = new Int32Array(first.width * first.height);
  const bandLines = Math.ceil(BAND_PIXELS / length);
  for (let done = 0; done < lines; done += bandLines) {
    const count = Math.min(bandLines, lines - done);
    const rectangle = first.axis ? [done, 0, count, length] : [0, done, length, count];
    const band = readBand(bitmap, rectangle, layout);
    for (let line = 0; line < count; line++) {
      const to = lineOf(between, first.width, first.axis, done + line);
      filterLine(lineOf(band, rectangle[2], first.axis, line), first, to, blank);
    }
  }
  const { axis, width, height } = second;
  const pixels = new Int32Array(width * height);
  for (let line = 0; line < (axis ? width : height); line++) {
    filterLine(lineOf(between, first.width, axis, line), second, lineOf(pixels, width, axis, line), blank);
  }
  return pixels;
}

export function convertOnCpu(bitmap: ImageBitmap, layout: Layout): Float32Array<ArrayBuffer> {
  const pixels = new Uint8Array(resize(bitmap, layout).buffer);
  const values = new Float32Array(layout.width * layout.height * layout.mixes.length);
  layout.mixes.forEach(([red, green, blue, constant], channel) => {
    for (let from = 0, to = channel * layout.channelStride; from < pixels.length; from += 4, to += layout.pixelStride) {
      values[to] = pixels[from] * red + pixels[from + 1] * green + pixels[from + 2] * blue + constant;
    }
  });
  return values;
}
