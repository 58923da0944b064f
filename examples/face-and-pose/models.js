// Loads the three bundles on one backend, and runs one of them on a picture.

import { load as loadDetector } from "./model/detector/index.js";
import { load as loadMesh } from "./model/mesh/index.js";
import { load as loadPose } from "./model/pose/index.js";

export function disposeModels(models) {
  for (const model of Object.values(models)) model.dispose();
}

/** Without `backend`, the detector chooses the best one here, and the others follow it. */
export async function loadModels(backend) {
  const models = { detector: await loadDetector({ backend }) };
  try {
    models.mesh = await loadMesh({ backend: models.detector.backend });
    models.pose = await loadPose({ backend: models.detector.backend });
    return models;
  } catch (error) {
    disposeModels(models);
    throw error;
  }
}

/** Gives the outputs, and the matrix that takes a point of the model's input to the picture. */
export async function runOn(model, picture, options) {
  const input = await model.image(picture, options);
  const outputs = await model.run({ [model.inputs[0].name]: input });
  // On a GPU it is a buffer of ours.
  input.data.destroy?.();
  return { outputs, toPicture: new DOMMatrix(input.toPicture) };
}
