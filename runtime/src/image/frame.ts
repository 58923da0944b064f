/** A picture for the "fast" filter, which takes one bilinear sample for each pixel of the input. */

import type { ImageSource } from "../api.ts";
import { classOf, messageOf } from "../platform.ts";

export interface Frame {
  source: HTMLVideoElement | VideoFrame | ImageBitmap;
  width: number;
  height: number;
}

export const isVideo = (source: unknown): source is HTMLVideoElement | VideoFrame =>
  ["HTMLVideoElement", "VideoFrame"].includes(classOf(source));

/** A video is used where it is, since making a bitmap of it is a copy and a wait. */
export function frameOf(source: HTMLVideoElement | VideoFrame): Frame {
  const isElement = "videoWidth" in source;
  const [width, height] = isElement
    ? [source.videoWidth, source.videoHeight]
    : [source.displayWidth, source.displayHeight];
  if (width && height && (!isElement || source.readyState >= source.HAVE_CURRENT_DATA))
    return { source, width, height };
  throw new TypeError(`cannot read the picture: ${isElement ? "the video has no frame yet" : "the frame is closed"}`);
}

export async function toBitmap(source: ImageSource): Promise<ImageBitmap> {
  try {
    if ("decode" in source) await source.decode();
    return await createImageBitmap(source);
  } catch (error) {
    throw new TypeError(`cannot read the picture: ${messageOf(error)}`);
  }
}
