// Finds one person's joints with MoveNet.

import { runOn } from "./models.js";

const SIDE = 192;
const LEAST_SCORE = 0.3;
const PAIRS = ["Eye", "Ear", "Shoulder", "Elbow", "Wrist", "Hip", "Knee", "Ankle"];
const JOINTS = ["nose", ...PAIRS.flatMap((part) => [`left${part}`, `right${part}`])];

/** Chains of joints that make a stick figure. */
export const LIMBS = [
  ["leftWrist", "leftElbow", "leftShoulder", "rightShoulder", "rightElbow", "rightWrist"],
  ["leftAnkle", "leftKnee", "leftHip", "rightHip", "rightKnee", "rightAnkle"],
  ["leftShoulder", "leftHip"],
  ["rightShoulder", "rightHip"],
];

/** The joints in sight, by name, in the picture's pixels. */
export async function findJoints(pose, picture) {
  const { outputs, toPicture } = await runOn(pose, picture, { fit: "contain" });
  const joints = {};
  for (const [n, name] of JOINTS.entries()) {
    const [y, x, score] = outputs.Identity.data.subarray(3 * n);
    if (score >= LEAST_SCORE) joints[name] = toPicture.transformPoint({ x: x * SIDE, y: y * SIDE });
  }
  return joints;
}
