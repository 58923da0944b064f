/** Times tiles of WebGPU's matrix product, and fits the figures that codegen/webgpu/gemm_tiles.cpp has for each. */

import "./gpu/dawn.ts";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import type { Model, StepTime } from "../runtime/src/api.ts";
import { messageOf } from "../runtime/src/platform.ts";
import { allTiles, fit, type Product, type Tile } from "./gpu/tile-model.ts";
import { bundleFolder, compileSource } from "./host/models.ts";

const USAGE = `Usage: scripts/tune-tiles [TILE...] [--cores N] [--every N]

Times each tile on products of common sizes, and prints a row for the table in codegen/webgpu/gemm_tiles.cpp: the tile,
its three fitted figures, and the fit's error. Rows come in the order of the time that each saves beside those above it.
A tile is ACROSS,DOWN,SLICES,THREAD_ROWS,THREAD_QUADS,STAGE,UNROLLED. The default is all that WebGPU's limits allow.

  --cores N   the GPU's cores, which no adapter tells (default 132)
  --every N   try only every Nth of the default tiles

WEBKILN names the program to use in place of scripts/webkiln.`;

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    cores: { type: "string", default: "132" },
    every: { type: "string", default: "1" },
    help: { type: "boolean" },
  },
});

const PROFILES = 3;
/** The pixels of an image's stages and the tokens of a text, by the widths that they come with, alone and in batches. */
const PRODUCTS: Product[] = [
  [49, 512],
  [128, 384],
  [196, 256],
  [197, 768],
  [784, 128],
  [1500, 384],
  [3136, 64],
  [2048, 512],
  [12544, 32],
].flatMap(([rows, width]) => [
  { rows, columns: width, depth: width },
  { rows, columns: 4 * width, depth: width },
  { rows, columns: width, depth: 4 * width },
]);

const weightOf = (at: number) => (at + 1) / 64;

function writeModel(file: string): void {
  const inputs = PRODUCTS.map(({ rows, depth }, at) => `float[${rows},${depth}] x${at}`);
  const outputs = PRODUCTS.map(({ rows, columns }, at) => `float[${rows},${columns}] y${at}`);
  const nodes = PRODUCTS.flatMap(({ columns, depth }, at) => [
    `shape${at} = Constant<value_ints = [${depth}, ${columns}]>()`,
    `w${at} = ConstantOfShape<value = float[1] {${weightOf(at)}}>(shape${at})`,
    `y${at} = MatMul(x${at}, w${at})`,
  ]);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(
    file,
    `<ir_version: 10, opset_import: ["" : 21]>\ng (${inputs}) => (${outputs}) {\n${nodes.join("\n")}\n}`,
  );
}

const ONES = Object.fromEntries(
  PRODUCTS.map(({ rows, depth }, at) => [`x${at}`, new Float32Array(rows * depth).fill(1)]),
);

/** Microseconds for each product. */
async function timesOf(tile: Tile, source: string): Promise<number[]> {
  const folder = bundleFolder({ name: "trial" }, "tiles");
  compileSource(source, folder, ["--backend", "webgpu", "--trial-tile", `${tile}`]);
  const bundle = await import(`${pathToFileURL(join(folder, "index.js"))}?${tile}`);
  const model: Model = await bundle.load({ backend: "webgpu" });
  try {
    const outputs = await model.run(ONES);
    const isRight = ({ depth }: Product, at: number) => outputs[`y${at}`].data.every((y) => y === depth * weightOf(at));
    if (!PRODUCTS.every(isRight)) throw new Error("it gives wrong sums");
    const profiles: StepTime[][] = [];
    for (let turn = 0; turn < PROFILES; turn++) profiles.push(await model.profile(ONES));
    return PRODUCTS.map((_, at) => 1000 * Math.min(...profiles.map((steps) => steps[at].milliseconds)));
  } finally {
    model.dispose();
  }
}

async function main(tiles: Tile[]): Promise<void> {
  const source = `${bundleFolder({ name: "products" }, "tiles")}.onnxtxt`;
  writeModel(source);
  const timed: { tile: Tile; times: number[] }[] = [];
  for (const tile of tiles) {
    try {
      timed.push({ tile, times: await timesOf(tile, source) });
    } catch (error) {
      console.error(`${tile} is left out: ${messageOf(error)}`);
    }
  }
  let best = PRODUCTS.map(() => Infinity);
  const meanWith = (times: number[]) =>
    Math.exp(times.reduce((sum, time, at) => sum + Math.log(Math.min(time, best[at])), 0) / times.length);
  while (timed.length > 0) {
    const [{ tile, times }] = timed.sort((a, b) => meanWith(a.times) - meanWith(b.times)).splice(0, 1);
    const { figures, error } = fit(tile, PRODUCTS, times, Number(options.cores));
    const row = `TimedTile{{${tile.join(", ")}}, ${figures.map((figure) => figure.toPrecision(3)).join(", ")}},`;
    console.log(`${row}  // off by ${(100 * error).toFixed(0)}%; a product now takes ${meanWith(times).toFixed(1)} us`);
    best = best.map((time, at) => Math.min(time, times[at]));
  }
}

const named = positionals.map((tile) => tile.split(",").map(Number));
if (
  options.help ||
  !(Number(options.cores) >= 1 && Number(options.every) >= 1) ||
  named.some(({ length }) => length !== 7)
) {
  console.log(USAGE);
  process.exit(options.help ? 0 : 2);
}
await main(named.length > 0 ? named : allTiles().filter((_, at) => at % Number(options.every) === 0));
// Dawn keeps the process alive.
process.exit();
