/** Samples a video's frame from a copy of its pixels. Chromium takes six times as long to draw it on a canvas. */

import type { Frame } from "./frame.ts";
import type { Layout } from "./layout.ts";

interface Rect {
  x: number;
  y: number;
  width: number;
  height: number;
}

const HALF = 1 << 15;

/** Kept between calls, which a camera makes many times a second. A call takes it while it waits. */
let spare: Int32Array | undefined;

/** The part of the picture that the input shows, on the even pixels where a video's colours start. */
function partSeen({ box, toPicture: [a, b, c, d, e, f] }: Layout, { width, height }: Frame): Rect {
  const span = (across: number, down: number, start: number, size: number) => {
    const corners = [box.x, box.x + box.width].flatMap((x) =>
      [box.y, box.y + box.height].map((y) => across * x + down * y + start),
    );
    const first = Math.min(Math.max(Math.min(...corners) - 1, 0), size - 1) & ~1;
    return [first, Math.min(Math.max(Math.ceil(Math.max(...corners) / 2) * 2 + 2, first + 2), size) - first];
  };
  const [[x, partWidth], [y, partHeight]] = [span(a, c, e, width), span(b, d, f, height)];
  return { x, y, width: partWidth, height: partHeight };
}

/** Red and blue are mixed in one multiplication. `share` is of the second, in 256ths. */
function mix(first: number, second: number, share: number): number {
  const redBlue = Math.imul(first & 0xff00ff, 256 - share) + Math.imul(second & 0xff00ff, share) + 0x800080;
  const green = Math.imul(first & 0xff00, 256 - share) + Math.imul(second & 0xff00, share) + 0x8000;
  return ((redBlue >>> 8) & 0xff00ff) | ((green >>> 8) & 0xff00);
}

/**
 * Fills `row` from a line that starts at (x, y) of the copy and advances by (across, down). All four are in 65,536ths of a
 * pixel, from the first one's centre. Short calls let the engine switch to optimised code early.
 */
function sampleRow(row: Int32Array, copy: Int32Array, width: number, height: number, line: Int32Array): void {
  let x = line[0];
  let y = line[1];
  const across = line[2];
  const down = line[3];
  for (let at = 0; at < row.length; at++, x = (x + across) | 0, y = (y + down) | 0) {
    // Half a pixel past the outer centres, the picture ends.
    if (((x + HALF) >> 16) >>> 0 >= width || ((y + HALF) >> 16) >>> 0 >= height) continue;
    const upper = Math.imul(Math.max(y >> 16, 0), width);
    const lower = Math.imul(Math.min((y >> 16) + 1, height - 1), width);
    const left = Math.max(x >> 16, 0);
    const right = Math.min((x >> 16) + 1, width - 1);
    const share = (x >> 8) & 255;
    const above = mix(copy[upper + left], copy[upper + right], share);
    row[at] = mix(above, mix(copy[lower + left], copy[lower + right], share), (y >> 8) & 255);
  }
}

function sample(copy: Int32Array, part: Rect, { width, height, box, background, toPicture }: Layout): Int32Array {
  const [a, b, c, d, e, f] = toPicture;
  const pixels = new Int32Array(width * height).fill(background[0] | (background[1] << 8) | (background[2] << 16));
  const [left, right] = [Math.max(box.x, 0), Math.min(box.x + box.width, width)];
  const line = new Int32Array(4);
  for (let y = Math.max(box.y, 0); y < Math.min(box.y + box.height, height); y++) {
    const start = [
      a * (left + 0.5) + c * (y + 0.5) + e - part.x - 0.5,
      b * (left + 0.5) + d * (y + 0.5) + f - part.y - 0.5,
    ];
    line.set([...start, a, b].map((value) => Math.round(value * 2 * HALF)));
    sampleRow(pixels.subarray(y * width + left, y * width + right), copy, part.width, part.height, line);
  }
  return pixels;
}

/** A region so far off would overflow `sampleRow`'s numbers. */
const isNear = ({ width, height, toPicture: [a, b, c, d, e, f] }: Layout) =>
  Math.hypot(a, b) * width + Math.hypot(c, d) * height + Math.hypot(e, f) < HALF / 2;

/** Opaque, upright, and with square pixels. */
function isPlain(video: VideoFrame & { rotation?: number; flip?: boolean }, { width, height }: Frame): boolean {
  const { format, visibleRect, rotation, flip } = video;
  return (
    /^[^A]+$/.test(format ?? "") && !rotation && !flip && visibleRect?.width === width && visibleRect.height === height
  );
}

/** Gives nothing where the browser cannot copy this frame as RGB. */
export async function sampleVideo(video: VideoFrame, frame: Frame, layout: Layout): Promise<Int32Array | undefined> {
  if (!isPlain(video, frame) || !isNear(layout)) return;
  const part = partSeen(layout, frame);
  const { x, y } = video.visibleRect as DOMRectReadOnly;
  const settings = { format: "RGBX", rect: { ...part, x: x + part.x, y: y + part.y } } as const;
  const count = part.width * part.height;
  const copy = spare && spare.length >= count ? spare : new Int32Array(count);
  spare = undefined;
  const planes = await video.copyTo(copy, settings).catch(() => []);
  spare = copy;
  // A browser that does not know `format` gives the frame's own planes.
  const isConverted = planes.length === 1 && planes[0].stride === 4 * part.width && !video.format?.startsWith("BGR");
  return isConverted ? sample(copy, part, layout) : undefined;
}
