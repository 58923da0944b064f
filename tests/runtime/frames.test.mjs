// A camera frame's way in and out: regions of a video, outputs that stay on the device, and painting them.

import assert from "node:assert/strict";
import { test } from "node:test";
import { BACKENDS, isGpu } from "../support/backends.mjs";
import { launchChromium, SHARED_IMAGES } from "./support/browsers.mjs";
import { compileTo, scratch } from "./support/models.mjs";
import { Site } from "./support/site.mjs";

const newVisitor = await launchChromium(SHARED_IMAGES);
const withoutSharing = await launchChromium();
compileTo("planar", "g (float[1, 3, 2, 4] x) => (float[1, 3, 2, 4] y) { y = Neg(x) }");
compileTo("bytes", "g (uint8[1, 2, 4, 3] x) => (int32[1, 2, 4, 3] y) { y = Cast<to = 6>(x) }");
compileTo(
  "copies",
  `g (float[1, c, 2, w] x) => (float[1, c, 2, w] y, int64[1, 2, w] labels) {
    y = Abs(x)
    labels = ArgMax<axis = 1, keepdims = 0>(x)
  }`,
);

async function inPage(t, work, argument, visitor = newVisitor) {
  const { value, error } = await (await Site.start(t, scratch)).run(await visitor(t), work, argument);
  assert.ifError(error);
  return value;
}

function assertNear(actual, expected, slack) {
  const isNear = actual.length === expected.length && actual.every((x, at) => Math.abs(x - expected[at]) <= slack);
  assert.ok(isNear, `got ${actual}, expected ${expected}`);
}

/** The pixel (x, y) of the 16 x 16 picture is (10x, 10y, 200), so a sample tells where it was taken. */
async function sampleRamp({ backend, cases }) {
  const canvas = Object.assign(document.createElement("canvas"), { width: 16, height: 16 });
  const bytes = Array.from({ length: 256 }, (_, n) => [10 * (n % 16), 10 * (n >> 4), 200, 255]).flat();
  canvas.getContext("2d").putImageData(new ImageData(Uint8ClampedArray.from(bytes), 16), 0, 0);
  const closed = new VideoFrame(canvas, { timestamp: 0 });
  closed.close();
  const size = { codedWidth: 16, codedHeight: 16, timestamp: 0 };
  const sources = {
    canvas,
    frame: new VideoFrame(canvas, { timestamp: 0 }),
    opaque: new VideoFrame(Uint8Array.from(bytes), { format: "RGBX", ...size }),
    // Greys that brighten to the right, in the range of 16 to 235.
    camera: new VideoFrame(
      Uint8Array.from({ length: 384 }, (_, at) => (at < 256 ? 16 + Math.round((219 * (at % 16)) / 25.5) : 128)),
      {
        format: "I420",
        ...size,
        colorSpace: { fullRange: false, matrix: "bt709", primaries: "bt709", transfer: "iec61966-2-1" },
      },
    ),
    closed,
    empty: document.createElement("video"),
  };
  const results = [];
  const models = {};
  for (const { source = "frame", bundle = "bytes", ...options } of cases) {
    models[bundle] ??= await (await import(`/${bundle}/index.js`)).load({ backend });
    try {
      const x = await models[bundle].image(sources[source], options);
      const { y } = await models[bundle].run({ x });
      results.push({ data: [...y.data], toPicture: x.toPicture, isOnGpu: !ArrayBuffer.isView(x.data) });
      x.data.destroy?.();
    } catch (error) {
      results.push(error.message);
    }
  }
  return results;
}

/** The colours at these points of the picture, whose pixels have their centres at halves. */
const rampAt = (...points) =>
  points.flatMap((point) => (point.length === 3 ? point : [10 * point[0] - 5, 10 * point[1] - 5, 200]));
const rows = (ys, xs) => ys.flatMap((y) => xs.map((x) => [x, y]));

for (const backend of BACKENDS) {
  test(`a camera's frames, which have no alpha, are sampled alike on ${backend}`, async (t) => {
    const blue = [1, 2, 250];
    const cases = [
      {},
      { region: { x: 9, y: 9, width: 8, height: 6, angle: Math.PI / 2 } },
      { region: { x: 16, y: 8, width: 8, height: 4 }, background: blue },
      { region: { x: 8, y: 8, width: 4, height: 4 }, fit: "contain", background: blue },
      { region: { x: 8, y: 8, width: 8, height: 8 }, fit: "cover" },
      { region: { x: -40, y: 65544, width: 4, height: 4 }, background: blue },
      { region: { x: 40, y: -9, width: 4, height: 4 }, background: blue },
    ].map((options) => ({ source: "opaque", ...options }));
    const results = await inPage(t, sampleRamp, { backend, cases: [...cases, { source: "camera" }] });
    const [whole, turned, outside, boxed, covered, far, beside, camera] = results.map(({ data }) => data);
    assertNear(whole, rampAt(...rows([4, 12], [2, 6, 10, 14])), 1);
    assertNear(turned, rampAt(...[10.5, 7.5].flatMap((x) => [6, 8, 10, 12].map((y) => [x, y]))), 1);
    assertNear(outside, rampAt(...[7, 9].flatMap((y) => [[13, y], [15, y], blue, blue])), 1);
    assertNear(boxed, rampAt(...[7, 9].flatMap((y) => [blue, [7, y], [9, y], blue])), 1);
    assertNear(covered, rampAt(...rows([7, 9], [5, 7, 9, 11])), 1);
    for (const blank of [far, beside]) assert.deepEqual(blank, Array(8).fill(blue).flat());
    assertNear(
      camera,
      [15, 55, 95, 135, 15, 55, 95, 135].flatMap((grey) => [grey, grey, grey]),
      2,
    );
  });

  test(`frames and their regions become inputs on ${backend}`, async (t) => {
    const turned = { x: 8, y: 6, width: 8, height: 6, angle: Math.PI / 2 };
    const blue = [1, 2, 250];
    const cases = [
      {},
      { region: turned },
      { region: turned, source: "canvas" },
      { region: { x: 0, y: 8, width: 8, height: 4 }, background: blue },
      { region: { x: 8, y: 8, width: 4, height: 4 }, fit: "contain", background: blue },
      { bundle: "planar", channels: "bgr", scale: 1, mean: 5, std: -1 },
      { region: turned, filter: "bicubic" },
      { region: { x: 1, y: 1, width: 0, height: 1 } },
      { source: "closed" },
      { source: "empty" },
    ];
    const [whole, region, still, outside, boxed, planar, ...refusals] = await inPage(t, sampleRamp, { backend, cases });
    assert.ok(whole.data, whole);
    assertNear(whole.data, rampAt(...rows([4, 12], [2, 6, 10, 14])), 1);
    assert.deepEqual([whole.toPicture, whole.isOnGpu], [[4, 0, 0, 8, 0, 0], isGpu(backend)]);
    // A quarter turn clockwise: the region's own x runs down the picture, and its y to the left.
    const down = [9.5, 6.5].flatMap((x) => [3, 5, 7, 9].map((y) => [x, y]));
    for (const { data, toPicture } of [region, still]) {
      assertNear(data, rampAt(...down), 1);
      assertNear(toPicture, [0, 2, -3, 0, 11, 2], 1e-9);
    }
    assertNear(outside.data, rampAt(...[7, 9].flatMap((y) => [blue, blue, [1, y], [3, y]])), 1);
    assertNear(boxed.data, rampAt(...[7, 9].flatMap((y) => [blue, [7, y], [9, y], blue])), 1);
    assertNear(
      planar.data,
      [...Array(8).fill(195), 30, 30, 30, 30, 110, 110, 110, 110, 10, 50, 90, 130, 10, 50, 90, 130],
      1,
    );
    assert.deepEqual(refusals, [
      "region: it takes only the filter fast, not bicubic",
      "region: expected a centre, a size above 0 and an angle, got 1, 1, 0, 1, 0",
      "cannot read the picture: the frame is closed",
      "cannot read the picture: the video has no frame yet",
    ]);
  });
}

async function paintEach({ backend, worker, cases }) {
  let readBacks = 0;
  for (const [type, method] of [
    [GPUBuffer, "mapAsync"],
    [WebGL2RenderingContext, "readPixels"],
  ]) {
    const original = type.prototype[method];
    type.prototype[method] = function (...given) {
      readBacks++;
      return original.apply(this, given);
    };
  }
  const model = await (await import("/copies/index.js")).load({ backend, worker });
  const results = [];
  for (const { values, output = "y", onContext, ...options } of cases) {
    const x = { data: Float32Array.from(values), shape: [1, values.length / 8, 2, 4] };
    const outputs = await model.run({ x }, { output: "device" });
    const pen = new OffscreenCanvas(4, 2).getContext("2d");
    pen.fillStyle = "rgb(0,255,0)";
    pen.fillRect(0, 0, 4, 2);
    pen.globalCompositeOperation = onContext ?? "source-over";
    const painting = model.paint(outputs[output], onContext ? pen : pen.canvas, options);
    results.push(
      await painting.then(
        () => [...pen.getImageData(0, 0, 4, 2).data],
        (error) => error.message,
      ),
    );
    for (const { data } of Object.values(outputs)) data.destroy?.();
  }
  return { results, readBacks };
}

for (const [backend, worker] of [...BACKENDS.map((name) => [name, false]), ["wasm", true]]) {
  test(`outputs are painted on ${backend}${worker ? " in a worker" : ""}, without a read-back`, async (t) => {
    const ramp = [0, 0.2, 0.4, 0.6, 0.8, 1, 2, 0];
    const bytes = [0, 51, 102, 153, 204, 255, 255, 0];
    const three = [...ramp, ...ramp.toReversed(), ...Array(8).fill(0.5)];
    const colors = [
      [255, 0, 0],
      [0, 0, 255],
      [0, 0, 0, 0],
    ];
    const layout = "nchw";
    const cases = [
      { values: ramp },
      { values: ramp, mask: true },
      { values: ramp, mask: true, onContext: "destination-in" },
      { values: ramp.map((x) => 30 + 10 * Math.min(x, 1)), range: "auto", colors: colors.slice(0, 2) },
      { values: three, layout },
      { values: three, channel: 1, range: [1, 0] },
      { values: three, channel: "max", colors },
      { values: three, output: "labels", colors },
      { values: [...ramp, ...ramp] },
    ];
    const { results, readBacks } = await inPage(t, paintEach, { backend, worker, cases });
    const labelled = [2, 1, 1, 1, 0, 0, 0, 2].flatMap((label) => [...colors[label], 255].slice(0, 4));
    const expected = [
      bytes.flatMap((grey) => [grey, grey, grey, 255]),
      bytes.flatMap((alpha) => [0, 0, 0, alpha]),
      bytes.flatMap((alpha) => [0, alpha && 255, 0, alpha]),
      bytes.flatMap((share) => [255 - share, 0, share, 255]),
      bytes.flatMap((red, at) => [red, bytes[7 - at], 128, 255]),
      bytes.toReversed().flatMap((grey) => [255 - grey, 255 - grey, 255 - grey, 255]),
      labelled,
      labelled,
    ];
    for (const [at, pixels] of expected.entries()) assertNear(results[at], pixels, 1);
    assert.match(results.at(-1), /\[1, 2, 2, 4\] has 2 channels, so channel must be/);
    assert.equal(readBacks, 0);
  });

  test(`outputs go into the caller's arrays on ${backend}${worker ? " in a worker" : ""}`, async (t) => {
    const run = async (settings) => {
      const model = await (await import("/copies/index.js")).load(settings);
      const x = { data: Float32Array.of(-1, 5, 2, -3), shape: [1, 2, 2, 1] };
      const roomy = new Float32Array(7).fill(9).subarray(1);
      const labels = new BigInt64Array(2);
      const outputs = await model.run({ x }, { into: { y: roomy, labels } });
      const refusals = [];
      for (const into of [{ y: new Float32Array(3) }, { y: new Int32Array(4) }, { z: roomy }]) {
        refusals.push(await model.run({ x }, { into }).catch((error) => error.message));
      }
      const isShared = [outputs.y.data.buffer === roomy.buffer, outputs.labels.data === labels];
      return [[...new Float32Array(roomy.buffer)], [...outputs.y.data], Array.from(labels, Number), isShared, refusals];
    };
    assert.deepEqual(await inPage(t, run, { backend, worker }), [
      [9, 1, 5, 2, 3, 9, 9],
      [1, 5, 2, 3],
      [1, 0],
      [true, true],
      [
        'into: "y" has 4 elements, and its array 3',
        'into: expected a Float32Array for "y", got Int32Array',
        'into: there is no output of numbers named "z"',
      ],
    ]);
  });
}

test("webgpu paints by a read-back where a canvas would lose its device", async (t) => {
  const cases = [{ values: [0, 1, 0.2, 0, 0, 0, 0, 0] }];
  const { results, readBacks } = await inPage(t, paintEach, { backend: "webgpu", cases }, withoutSharing);
  assert.deepEqual([results[0].slice(0, 12), readBacks], [[0, 0, 0, 255, 255, 255, 255, 255, 51, 51, 51, 255], 1]);
});

test("a tensor that stays on webgl feeds the next run of its own model only, until it is destroyed", async (t) => {
  const run = async () => {
    const { load } = await import("/planar/index.js");
    const [own, other, cpu] = await Promise.all(["webgl", "webgl", "js"].map((backend) => load({ backend })));
    const { y } = await own.run({ x: Float32Array.from({ length: 24 }, (_, n) => n + 1) }, { output: "device" });
    const attempt = (model) =>
      model.run({ x: y }).then(
        (outputs) => outputs.y.data[23],
        (error) => error.message,
      );
    const results = [await attempt(own), await attempt(other), await attempt(cpu)];
    y.data.destroy();
    return [...results, await attempt(own)];
  };
  const [value, foreign, onCpu, destroyed] = await inPage(t, run);
  assert.equal(value, 24);
  for (const message of [foreign, destroyed]) assert.match(message, /has been destroyed, or belongs to another model/);
  assert.match(onCpu, /the model runs on js/);
});
