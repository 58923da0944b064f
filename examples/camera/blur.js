// Selfie Segmentation says how surely each pixel is a person's. On a GPU, neither the frame nor that mask leaves it.

import { backend, offerCamera, view } from "./camera.js";
import { load } from "./model/selfie/index.js";

/** Below the first a pixel is background, and above the second a person. Between them lies a soft edge. */
const EDGE = [0.3, 0.7];

const model = await load({ backend });
await model.warmup();
const [input] = model.inputs;
const [output] = model.outputs;
const [, height, width] = output.shape;
const mask = new OffscreenCanvas(width, height);
const smaller = [160, 80, 40, 20, 80].map((side) => new OffscreenCanvas(side, side));

/** Safari's canvas has no filters. Shrinking by halves and growing again blurs in any browser, and costs less. */
function blurred(video) {
  return smaller.reduce((picture, canvas) => {
    canvas.getContext("2d").drawImage(picture, 0, 0, canvas.width, canvas.height);
    return canvas;
  }, video);
}

function drawLayer(picture, operation) {
  const pen = view.getContext("2d");
  pen.globalCompositeOperation = operation;
  pen.drawImage(picture, 0, 0, view.width, view.height);
}

offerCamera(async (video) => {
  const frame = await model.image(video);
  const outputs = await model.run({ [input.name]: frame }, { output: "device" }).finally(() => frame.data.destroy?.());
  const person = outputs[output.name];
  await model.paint(person, mask, { mask: true, range: EDGE }).finally(() => person.data.destroy?.());

  drawLayer(mask, "copy");
  drawLayer(video, "source-in");
  drawLayer(blurred(video), "destination-over");
  return `Blurring, on ${model.backend}.`;
});
