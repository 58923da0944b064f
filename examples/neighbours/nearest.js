// ResNet-18, cut short by `--output`, turns a picture into 512 numbers. Pictures of like things get like numbers.

import { load } from "./model/index.js";

const IMAGENET = { mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225] };
const VOTERS = 3;
/** Keeps the vote of an identical picture finite. */
const LEAST_DISTANCE = 1e-6;

export const model = await load();

/** At unit length, so that a dot product is a cosine. */
export async function embed(picture) {
  const x = await model.image(picture, IMAGENET);
  const [{ data }] = Object.values(await model.run({ x }));
  // On webgpu it is a buffer of ours.
  x.data.destroy?.();
  const length = Math.hypot(...data);
  return data.map((value) => value / length);
}

/** The examples nearest to `embedding`, each with its share of the votes. The nearer one is, the more it counts. */
export function nearest(examples, embedding) {
  const voters = examples
    .map((example) => {
      const distance = 1 - example.embedding.reduce((sum, value, i) => sum + value * embedding[i], 0);
      return { example, weight: Math.max(distance, LEAST_DISTANCE) ** -2 };
    })
    .sort((a, b) => b.weight - a.weight)
    .slice(0, VOTERS);
  const total = voters.reduce((sum, { weight }) => sum + weight, 0);
  return new Map(voters.map(({ example, weight }) => [example, weight / total]));
}
