// Finds faces with BlazeFace, and 468 landmarks on each with Face Mesh. Points are in the picture's pixels.

import { runOn } from "./models.js";

const DETECTOR_SIDE = 256;
/** BlazeFace answers on two grids, with several guesses for each cell. */
const GRIDS = [
  { cells: 16, guesses: 2, logits: "Identity", offsets: "Identity_2" },
  { cells: 8, guesses: 6, logits: "Identity_1", offsets: "Identity_3" },
];
/** A guess is a centre, a size and six points, of which the eyes come first. */
const NUMBERS_IN_A_GUESS = 16;
/** Face Mesh was trained on upright faces, with a quarter of their size to spare on each side. */
const MESH_MARGIN = 1.5;
const LEAST_PRESENCE = 0.5;

function* guessesOn({ cells, guesses, logits, offsets }, outputs, toPicture) {
  for (const [index, logit] of outputs[logits].data.entries()) {
    if (logit <= 0) continue;
    const numbers = outputs[offsets].data.subarray(index * NUMBERS_IN_A_GUESS);
    const cell = Math.floor(index / guesses);
    const [x, y] = [cell % cells, Math.floor(cell / cells)].map((step) => ((step + 0.5) * DETECTOR_SIDE) / cells);
    const point = (at) => toPicture.transformPoint({ x: x + numbers[at], y: y + numbers[at + 1] });
    yield { logit, centre: point(0), side: numbers[2] * toPicture.a, eyes: [point(4), point(6)] };
  }
}

/** The best guess at each face, as `{ centre, side, eyes }`. */
export async function findFaces(detector, picture) {
  const { outputs, toPicture } = await runOn(detector, picture, { fit: "contain", mean: 0.5, std: 0.5 });
  const guesses = GRIDS.flatMap((grid) => [...guessesOn(grid, outputs, toPicture)]);
  const faces = [];
  for (const guess of guesses.sort((a, b) => b.logit - a.logit)) {
    const isSame = ({ centre, side }) => Math.hypot(centre.x - guess.centre.x, centre.y - guess.centre.y) < side / 2;
    if (!faces.some(isSame)) faces.push(guess);
  }
  return faces;
}

/** None, if Face Mesh sees no face there after all. */
export async function findLandmarks(mesh, picture, { centre, side, eyes: [right, left] }) {
  const angle = Math.atan2(left.y - right.y, left.x - right.x);
  const region = { x: centre.x, y: centre.y, width: side * MESH_MARGIN, height: side * MESH_MARGIN, angle };
  const { outputs, toPicture } = await runOn(mesh, picture, { region });
  const { Identity_1: presence, Identity_2: points } = outputs;
  if (presence.data[0] < LEAST_PRESENCE) return [];
  return Array.from({ length: points.data.length / 3 }, (_, n) =>
    toPicture.transformPoint({ x: points.data[3 * n], y: points.data[3 * n + 1] }),
  );
}
