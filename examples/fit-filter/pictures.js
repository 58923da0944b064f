export const SIDE = 128;

/** Rings and stripes under some grain. Without the grain, many filters would give nearly the same result. */
export function makePicture() {
  return Float32Array.from({ length: SIDE * SIDE }, (_, at) => {
    const [x, y] = [at % SIDE, Math.floor(at / SIDE)];
    const radius = Math.hypot(x - 52, y - 56);
    const wave = Math.sin(radius < 42 ? radius / 3 : (x + y) / 7);
    return 0.3 * Math.sign(wave) + 0.5 * (Math.random() - 0.5);
  });
}

/** Slides a 5 x 5 filter over the picture, with zeros around it. */
export function filtered(picture, filter) {
  return picture.map((_, at) =>
    filter.reduce((sum, weight, tap) => {
      const x = (at % SIDE) + (tap % 5) - 2;
      const y = Math.floor(at / SIDE) + Math.floor(tap / 5) - 2;
      return Math.min(x, y) < 0 || Math.max(x, y) >= SIDE ? sum : sum + weight * picture[y * SIDE + x];
    }, 0),
  );
}

export function draw(canvas, picture) {
  const pixels = new ImageData(SIDE, SIDE);
  for (const [at, value] of picture.entries()) {
    pixels.data.fill(128 + 220 * value, 4 * at, 4 * at + 3);
    pixels.data[4 * at + 3] = 255;
  }
  canvas.getContext("2d").putImageData(pixels, 0, 0);
}
