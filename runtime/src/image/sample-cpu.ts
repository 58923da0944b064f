import { readDrawing } from "./canvas.ts";
import { normalise } from "./cpu.ts";
import { type Frame, isVideo } from "./frame.ts";
import type { Layout } from "./layout.ts";
import { sampleVideo } from "./sample-frame.ts";

/** The browser's own drawing does the sampling. */
function draw(source: CanvasImageSource, { width, height, background, box, toPicture }: Layout): Int32Array {
  return readDrawing(width, height, background, (pen) => {
    pen.beginPath();
    pen.rect(box.x, box.y, box.width, box.height);
    pen.clip();
    pen.setTransform(new DOMMatrix(toPicture).inverse());
    pen.drawImage(source, 0, 0);
  });
}

export async function sampleOnCpu(frame: Frame, layout: Layout): Promise<Float32Array<ArrayBuffer>> {
  const { source } = frame;
  if (!isVideo(source) || !globalThis.VideoFrame) return normalise(draw(source, layout), layout);
  // The video moves on during the copy, and the caller may close a frame.
  const held = new VideoFrame(source);
  try {
    return normalise((await sampleVideo(held, frame, layout)) ?? draw(held, layout), layout);
  } finally {
    held.close();
  }
}
