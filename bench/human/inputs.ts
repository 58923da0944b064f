/** Makes of one photograph what each of Human's models expects to be shown. */

import { readFileSync } from "node:fs";
import * as tf from "@tensorflow/tfjs-core";
import { decode } from "fast-png";

const SIDE_WHERE_DYNAMIC = 256;
const TAKES_BYTES = /^(age|centernet|faceboxes|faceres|gender-ssrnet|handtrack|movenet)/;
const TAKES_SIGNED_PIXELS = /^(blazeface|blazepose-detector|efficientpose|facemesh-detection|handdetect|posenet)/;

/** The square of the photograph that a model gets, if not all of it. */
const CROPS = [
  {
    models: /^(age|antispoof|emotion|facemesh(?!-detection)|faceres|gear|gender$|mobileface)/,
    top: 40,
    left: 140,
    side: 170,
  },
  { models: /^iris/, top: 77, left: 179, side: 48 },
];

/** Inputs that are no picture, and whose rank the model leaves open: rvm's scale and its states at the first frame. */
export function unrankedInput(name: string): tf.Tensor {
  return name === "downsample_ratio" ? tf.tensor1d([0.5]) : tf.zeros([1, 1, 1, 1]);
}

export function pictureInput(model: string, file: string, shape: number[], dtype: tf.DataType): tf.Tensor {
  const { data, height, width, channels } = decode(readFileSync(file));
  const isPlanar = shape[1] === 3;
  const extents = isPlanar ? [shape[2], shape[3], shape[1]] : shape.slice(1);
  const [rows, columns, depth] = extents.map((extent) => (extent < 0 ? SIDE_WHERE_DYNAMIC : extent));
  const { top = 0, left = 0, side = -1 } = CROPS.find(({ models }) => models.test(model)) ?? {};
  const whole = tf.tensor4d(Float32Array.from(data), [1, height, width, channels]);
  let pixels = tf.image.resizeBilinear(tf.slice(whole, [0, top, left, 0], [1, side, side, depth]), [rows, columns]);
  if (!TAKES_BYTES.test(model)) pixels = tf.div(pixels, 255);
  if (TAKES_SIGNED_PIXELS.test(model)) pixels = tf.sub(tf.mul(pixels, 2), 1);
  return tf.cast(isPlanar ? tf.transpose(pixels, [0, 3, 1, 2]) : pixels, dtype);
}
