// MediaPipe's two face models. Points and regions are in the picture's pixels.

const DETECTOR_SIDE = 128;
/** The detector guesses from each cell of two grids: twice on the fine one, and then six times on the coarse one. */
const ANCHORS = [
  [16, 2],
  [8, 6],
].flatMap(([cells, guesses]) =>
  Array.from({ length: cells * cells * guesses }, (_, n) => {
    const cell = Math.floor(n / guesses);
    return [cell % cells, Math.floor(cell / cells)].map((step) => ((step + 0.5) * DETECTOR_SIDE) / cells);
  }),
);
/** A guess is a centre, a size and six points, of which the eyes come first. */
const GUESS_LENGTH = 16;
/** The mesh was trained on upright faces, with a quarter of their size to spare on each side. */
const MARGIN = 1.5;
const OUTER_EYE_CORNERS = [33, 263];

/** The outputs in the model's order, and a function from a point of its input to the picture. */
async function runOn(model, picture, options) {
  const input = await model.image(picture, options);
  const outputs = await model.run({ [model.inputs[0].name]: input }).finally(() => input.data.destroy?.());
  const matrix = new DOMMatrix(input.toPicture);
  return [...model.outputs.map(({ name }) => outputs[name].data), (x, y) => matrix.transformPoint({ x, y })];
}

/** A square that stands upright between the eyes. */
function regionOf({ x, y }, side, [right, left]) {
  return { x, y, width: side * MARGIN, height: side * MARGIN, angle: Math.atan2(left.y - right.y, left.x - right.x) };
}

/** The region of the likeliest face, if there is one. */
export async function detectFace(detector, picture) {
  const [guesses, logits, place] = await runOn(detector, picture, { fit: "contain", mean: 0.5, std: 0.5 });
  const best = logits.indexOf(Math.max(...logits));
  if (!(logits[best] > 0)) return undefined;
  const [x, y] = ANCHORS[best];
  const guess = guesses.subarray(best * GUESS_LENGTH);
  const point = (at) => place(x + guess[at], y + guess[at + 1]);
  return regionOf(point(0), place(guess[2], 0).x - place(0, 0).x, [point(4), point(6)]);
}

/** 468 points, unless the face has left the region. */
export async function findLandmarks(mesh, picture, region) {
  const [points, [logit], place] = await runOn(mesh, picture, { region });
  if (!(logit > 0)) return undefined;
  return Array.from({ length: points.length / 3 }, (_, n) => place(points[3 * n], points[3 * n + 1]));
}

export function regionAround(points) {
  const [across, down] = ["x", "y"].map((axis) => {
    const values = points.map((point) => point[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return { middle: (low + high) / 2, size: high - low };
  });
  const eyes = OUTER_EYE_CORNERS.map((index) => points[index]);
  return regionOf({ x: across.middle, y: down.middle }, Math.max(across.size, down.size), eyes);
}
