import type { Frame } from "./frame.ts";
import type { Layout } from "./layout.ts";

/**
 * What both GPUs' shaders are told, as vectors of four:
 * 0 to 2, each channel's mix; 3, the background and whether elements are integers; 4, the box's corners;
 * 5 and 6, the two coordinates in the picture, from 0 to 1, as functions of a pixel's (x, y, 1);
 * 7, the input's width, height and channels, and whether it is planar.
 */
export function formOf(frame: Frame, layout: Layout, isWhole: boolean): Float32Array<ArrayBuffer> {
  const { box, mixes, width, height } = layout;
  const [a, b, c, d, e, f] = layout.toPicture;
  const form = new Float32Array(32);
  form.set(mixes.flat());
  form.set([...layout.background, Number(isWhole), box.x, box.y, box.x + box.width, box.y + box.height], 12);
  form.set([a / frame.width, c / frame.width, e / frame.width], 20);
  form.set([b / frame.height, d / frame.height, f / frame.height], 24);
  form.set([width, height, mixes.length, Number(layout.pixelStride === 1)], 28);
  return form;
}
