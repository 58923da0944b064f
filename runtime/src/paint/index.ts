/** `model.paint`: a tensor becomes pixels where it lies, and the browser draws those on the caller's canvas. */

import type { Paintable, PaintOptions, PaintTarget } from "../api.ts";
import { elementCount } from "../dtypes.ts";
import { classOf } from "../platform.ts";
import { type Home, isResident } from "../resident.ts";
import { paintOnCpu } from "./cpu.ts";
import { planFor } from "./plan.ts";
import { canUseCanvas, readBack } from "./read-back.ts";
import { paintOnWebGl } from "./webgl.ts";
import { paintOnWebGpu } from "./webgpu.ts";

export type Paint = typeof paint;

async function paint(tensor: Paintable, target: PaintTarget, options: PaintOptions, { device }: Home): Promise<void> {
  const isCanvas = typeof (target as HTMLCanvasElement)?.getContext === "function";
  const pen = (isCanvas ? (target as HTMLCanvasElement).getContext("2d") : target) as CanvasRenderingContext2D | null;
  if (!pen?.drawImage) {
    throw new TypeError(`expected a 2D context, or a canvas that has no other kind, got ${classOf(target)}`);
  }
  const { data, shape, dtype } = tensor ?? {};
  const count = isResident(data) ? data.size / 4 : ArrayBuffer.isView(data) ? data.length : -1;
  if (!Array.isArray(shape) || !dtype || count < elementCount(shape)) {
    throw new TypeError("expected an output of numbers, as { data, shape, dtype }");
  }
  const plan = planFor(shape, dtype, options);
  const show = (picture: CanvasImageSource) => {
    const { width, height } = pen.canvas;
    if (isCanvas) pen.clearRect(0, 0, width, height);
    pen.drawImage(picture, 0, 0, width, height);
  };
  if (!isResident(data)) return show(paintOnCpu(data as Float32Array, plan));
  if ("gl" in data) return show(paintOnWebGl(data, plan));
  if (!device) throw new TypeError("a GPUBuffer can be painted only by a model on webgpu");
  if (!canUseCanvas(device)) return show(paintOnCpu(await readBack(device, data, plan.isFloat), plan));
  return paintOnWebGpu(device, data, plan, show);
}

export default paint;
