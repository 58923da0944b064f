// The helper that turns a picture into an input.

import assert from "node:assert/strict";
import { test } from "node:test";
import { launchChromium } from "./support/browsers.mjs";
import { compileTo, scratch } from "./support/models.mjs";
import { Site } from "./support/site.mjs";

const newVisitor = await launchChromium();
compileTo(
  "model",
  `pictures (float[1, 3, 4, 4] planar, uint8[1, h, w, 3] packed) => (float[1, 3, 4, 4] a, uint8[1, h, w, 3] b) {
    a = Identity(planar)
    b = Identity(packed)
  }`,
  "--backend",
  "webgpu,js",
);

/** The picture is 4 x 2: its left half has the colour (200, 100, 50), and its right half (0, 20, 40). */
async function convert({ backend, cases }) {
  const canvas = Object.assign(document.createElement("canvas"), { width: 4, height: 2 });
  const pen = canvas.getContext("2d");
  for (const [x, colour] of [
    [0, "rgb(200,100,50)"],
    [2, "rgb(0,20,40)"],
  ]) {
    pen.fillStyle = colour;
    pen.fillRect(x, 0, 2, 2);
  }
  const blob = await new Promise((resolve) => canvas.toBlob(resolve));
  const sources = {
    canvas,
    blob,
    image: Object.assign(new Image(), { src: URL.createObjectURL(blob) }),
    bitmap: await createImageBitmap(canvas),
    frame: new VideoFrame(canvas, { timestamp: 0 }),
    text: "cat.png",
  };
  const model = await (await import("/model/index.js")).load({ backend });
  const results = [];
  for (const { source = "canvas", ...options } of cases) {
    try {
      const input = await model.image(sources[source], options);
      const blank = { planar: new Float32Array(48), packed: { data: new Uint8Array(3), shape: [1, 1, 1, 3] } };
      const outputs = await model.run({ ...blank, [options.input ?? "planar"]: input });
      const { data, shape } = outputs[options.input ? "b" : "a"];
      results.push({ data: [...data], shape, box: input.box, kind: input.data.constructor.name });
    } catch (error) {
      results.push(error.message);
    }
  }
  return results;
}

const letterboxed = (bar, left, right) => [
  ...Array(4).fill(bar),
  ...[left, left, right, right],
  ...[left, left, right, right],
  ...Array(4).fill(bar),
];

for (const backend of ["js", "webgpu"]) {
  test(`pictures become inputs on ${backend}`, async (t) => {
    const letterbox = { fit: "contain", background: [8, 16, 24], channels: "bgr", scale: 1, mean: [10, 20, 0], std: 2 };
    const sources = ["canvas", "blob", "image", "bitmap", "frame"];
    const cases = [
      ...sources.map((source) => ({ source, ...letterbox })),
      { input: "packed" },
      { input: "packed", fit: "cover", width: 2, height: 2 },
      { width: 5 },
      { source: "text" },
    ];
    const site = await Site.start(t, scratch);
    const { value, error } = await site.run(await newVisitor(t), convert, { backend, cases });
    assert.ifError(error);
    const [whole, cropped, wrongWidth, noPicture] = value.splice(sources.length);
    const normalised = {
      data: [...letterboxed(7, 20, 15), ...letterboxed(-2, 40, 0), ...letterboxed(4, 100, 0)],
      shape: [1, 3, 4, 4],
      box: { x: 0, y: 1, width: 4, height: 2 },
      kind: backend === "js" ? "Float32Array" : "GPUBuffer",
    };
    assert.deepEqual(value, Array(sources.length).fill(normalised));
    const [left, right] = [
      [200, 100, 50],
      [0, 20, 40],
    ];
    assert.deepEqual(
      [whole.shape, whole.data],
      [[1, 2, 4, 3], [left, left, right, right, left, left, right, right].flat()],
    );
    assert.deepEqual([cropped.box.x, cropped.data], [-1, [left, right, left, right].flat()]);
    assert.match(wrongWidth, /"planar" of shape \[1, 3, 4, 4\] cannot have a width of 5/);
    assert.match(noPicture, /cannot read the picture/);
  });
}
