/** The tiles that WebGPU's matrix product can take, and the compiler's formula for their time. */

/** The members of `Tile` in codegen/webgpu/tile.h, in order. */
export type Tile = number[];

export interface Product {
  rows: number;
  columns: number;
  depth: number;
}

const WORKGROUP_QUADS = 1024;
const DISPATCH_US = 3;
const CHOICES = [
  [4, 8, 16],
  [4, 8, 16],
  [1, 2, 4, 8, 16],
  [2, 4, 5, 6, 8],
  [1, 2],
  [4, 8, 16, 32],
  [1, 4],
];

function fitsLimits([across, down, slices, rows, quads, stage, unrolled]: Tile): boolean {
  const threads = across * down * slices;
  const staged = stage * (down * rows + 4 * across * quads);
  return threads >= 64 && threads <= 256 && stage % (slices * unrolled) === 0 && staged <= WORKGROUP_QUADS;
}

export const allTiles = (): Tile[] =>
  CHOICES.reduce<Tile[]>(
    (tiles, values) => tiles.flatMap((tile) => values.map((value) => [...tile, value])),
    [[]],
  ).filter(fitsLimits);

/** As `time_of` in codegen/webgpu/gemm_tiles.cpp. */
function timeOf(
  [across, down, , rows, quads, stage]: Tile,
  [wait, step, finish]: number[],
  product: Product,
  cores: number,
) {
  const groups = Math.ceil(product.rows / (down * rows)) * Math.ceil(product.columns / (4 * across * quads));
  const eachCore = Math.ceil(groups / cores);
  return DISPATCH_US + Math.ceil(product.depth / 4 / stage) * Math.hypot(wait, eachCore * step) + eachCore * finish;
}

/** Scales one figure at a time by ever smaller factors, for the least error in the logarithms of the times. */
export function fit(tile: Tile, products: Product[], times: number[], cores: number) {
  const errorOf = (figures: number[]) =>
    Math.hypot(...products.map((product, at) => Math.log(timeOf(tile, figures, product, cores) / times[at]))) /
    Math.sqrt(times.length);
  let figures = [1, 1, 1];
  for (let factor = 4; factor > 1.001; factor **= 0.9) {
    for (const at of figures.keys()) {
      const trials = [1, factor, 1 / factor].map((by) => figures.with(at, figures[at] * by));
      [figures] = trials.sort((a, b) => errorOf(a) - errorOf(b));
    }
  }
  return { figures, error: errorOf(figures) };
}
