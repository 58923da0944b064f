import { readDrawing } from "./canvas.ts";
import { normalise } from "./cpu.ts";
import type { Frame } from "./frame.ts";
import type { Layout } from "./layout.ts";

/** The browser's own drawing does the sampling. */
export function sampleOnCpu({ source }: Frame, layout: Layout): Float32Array<ArrayBuffer> {
  const { width, height, background, box, toPicture } = layout;
  const pixels = readDrawing(width, height, background, (pen) => {
    pen.beginPath();
    pen.rect(box.x, box.y, box.width, box.height);
    pen.clip();
    pen.setTransform(new DOMMatrix(toPicture).inverse());
    pen.drawImage(source, 0, 0);
  });
  return normalise(pixels, layout);
}
