import type { Routine } from "./index.ts";
import { firstPositions } from "./sort.ts";

const { fround, max, min } = Math;

/** Intersection over union of the boxes at two offsets. It rounds as float32 does, which decides ties with a threshold. */
function overlap(boxes: Float32Array, a: number, b: number): number {
  const area = (height: number, width: number) => fround(fround(height) * fround(width));
  const height = min(boxes[a + 2], boxes[b + 2]) - max(boxes[a], boxes[b]);
  const width = min(boxes[a + 3], boxes[b + 3]) - max(boxes[a + 1], boxes[b + 1]);
  if (!(height > 0 && width > 0)) return 0;
  const shared = area(height, width);
  const first = area(boxes[a + 2] - boxes[a], boxes[a + 3] - boxes[a + 1]);
  const second = area(boxes[b + 2] - boxes[b], boxes[b + 3] - boxes[b + 1]);
  return fround(shared / fround(fround(first + second) - shared));
}

/** The boxes that score above the threshold, best first. Suppression mostly stops early, so it sorts in growing batches. */
function* bestFirst(scores: Float32Array, threshold: number): Generator<number> {
  for (let given = 0, count = 256; ; given = count, count *= 8) {
    const boxes = firstPositions(scores, count, true, threshold);
    for (const box of boxes.slice(given)) if (scores[box] > threshold) yield box;
    if (boxes.length < count) return;
  }
}

export const nonMaxSuppression: Routine = (inputs, outputs) => {
  const [allBoxes, allScores, limits] = inputs.map(({ data }) => data as Float32Array);
  const [selected, count] = outputs.map(({ data }) => data as Int32Array);
  const [batches, classes, length] = inputs[1].shape;
  const [mostBoxes, overlapThreshold, scoreThreshold] = limits;
  let found = 0;
  for (let batch = 0; batch < batches; batch++) {
    const boxes = allBoxes.subarray(batch * length * 4);
    for (let label = 0; label < classes; label++) {
      const start = (batch * classes + label) * length;
      const kept: number[] = [];
      for (const box of bestFirst(allScores.subarray(start, start + length), scoreThreshold)) {
        if (kept.length >= mostBoxes) break;
        if (kept.some((other) => overlap(boxes, box * 4, other * 4) > overlapThreshold)) continue;
        kept.push(box);
        selected.set([batch, label, box], 3 * found++);
      }
    }
  }
  selected.fill(0, 3 * found);
  count[0] = found;
};
