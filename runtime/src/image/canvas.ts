/** Kept between calls, which a camera makes many times a second. */
let canvas: OffscreenCanvas | undefined;

/** The pixels that `draw` leaves over the background. */
export function readDrawing(
  width: number,
  height: number,
  background: Uint8ClampedArray,
  draw: (pen: OffscreenCanvasRenderingContext2D) => void,
): Int32Array {
  if (!canvas || canvas.width < width || canvas.height < height) canvas = new OffscreenCanvas(width, height);
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  if (!pen) throw new Error(`cannot make a canvas of ${width} x ${height} pixels`);
  try {
    pen.fillStyle = `rgb(${background})`;
    pen.fillRect(0, 0, width, height);
    pen.save();
    draw(pen);
    pen.restore();
    return new Int32Array(pen.getImageData(0, 0, width, height).data.buffer);
  } catch (error) {
    // A picture from another origin taints a canvas for good.
    canvas = undefined;
    throw error;
  }
}
