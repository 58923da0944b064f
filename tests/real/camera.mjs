// MediaPipe's models: the attention mesh beside MediaPipe itself, and the camera example on a recorded video.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { commandsUnder, newClone, openExample, startServer } from "../examples/readme.mjs";
import { launchChromium, SHARED_IMAGES } from "../runtime/support/browsers.mjs";
import { BACKENDS, closeBrowser, runOn } from "../support/backends.mjs";
import { folderOf, readJson } from "../support/catalogue.mjs";
import { newFolder, webkilnJson } from "../support/program.mjs";

after(closeBrowser);
const attention = folderOf("tflite@face_landmark_with_attention");
const pointsOf = (data, width) =>
  Array.from({ length: data.length / width }, (_, n) => [data[width * n], data[width * n + 1]]);
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

for (const backend of BACKENDS) {
  test(`the attention mesh gives MediaPipe's landmarks on ${backend}`, async (t) => {
    const bundle = join(newFolder(), "bundle");
    await webkilnJson(["compile", join(attention, "model.tflite"), "-o", bundle, "--backend", backend]);
    for (const { pixels, landmarks } of readJson(attention, "faces.json")) {
      const input_1 = {
        data: Float32Array.from(pixels, (byte) => byte / 255),
        shape: [1, 192, 192, 3],
        dtype: "float32",
      };
      const [{ outputs, error }] = await runOn(bundle, backend, [{ input_1 }]);
      assert.ifError(error);
      // MediaPipe puts the refined lips and eyes in the place of the mesh's own, and the irises after them all.
      const parts = ["lips", "left_eye", "right_eye", "left_iris", "right_iris"];
      const refined = parts.flatMap((part) => pointsOf(outputs[`output_${part}`].data, 2));
      const mesh = pointsOf(outputs.output_mesh_identity.data, 3);
      const misses = landmarks.map((wanted, n) =>
        Math.min(...[...mesh.slice(n, n + 1), ...refined].map((point) => distance(point, wanted))),
      );
      const strays = refined.map((point) => Math.min(...landmarks.map((wanted) => distance(point, wanted))));
      const worst = Math.max(...misses, ...strays);
      t.diagnostic(`${worst} pixels`);
      assert.deepEqual([landmarks.length, refined.length], [478, 232]);
      assert.ok(worst < 0.01, `${worst} pixels`);
    }
  });
}

const film = join(newFolder(), "camera.mjpeg");
const newVisitor = await launchChromium([
  ...SHARED_IMAGES,
  "--use-fake-ui-for-media-stream",
  "--use-fake-device-for-media-stream",
  `--use-file-for-fake-video-capture=${film}`,
]);

/** The portrait sways and tilts in front of fine stripes. Its nose stays within 25 pixels of (320, 225). */
async function recordFilm(portrait) {
  const picture = await createImageBitmap(new Blob([Uint8Array.from(portrait)]));
  const canvas = Object.assign(document.createElement("canvas"), { width: 640, height: 480 });
  const pen = canvas.getContext("2d");
  return Array.from({ length: 60 }, (_, frame) => {
    pen.reset();
    for (let x = 0; x < 640; x += 8) {
      pen.fillStyle = x % 16 ? "#b8c8d8" : "#586878";
      pen.fillRect(x, 0, 8, 480);
    }
    const phase = Math.sin((2 * Math.PI * frame) / 60);
    pen.translate(320 + 20 * phase, 225);
    pen.rotate(0.15 * phase);
    pen.drawImage(picture, -265 * 0.7, -225 * 0.7, 512 * 0.7, 600 * 0.7);
    return canvas.toDataURL("image/jpeg", 0.9).split(",")[1];
  });
}

const recorder = await (await newVisitor({ after })).context.newPage();
const frames = await recorder.evaluate(recordFilm, [...readFileSync(join(attention, "portrait.png"))]);
writeFileSync(film, Buffer.concat(frames.map((frame) => Buffer.from(frame, "base64"))));

const clone = newClone();
const url = await startServer({ after }, commandsUnder("Blur and landmarks on a camera"), clone);

/** Opens a page on a phone's screen, and waits until it shows a rate. */
async function watch(t, address, prepare = () => {}) {
  const { context } = await newVisitor(t);
  prepare(context);
  await context.addInitScript(() => {
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (wanted) => (globalThis.stream = await open(wanted));
  });
  const page = await openExample(t, context, url + address);
  await page.setViewportSize({ width: 360, height: 640 });
  await page.getByRole("button", { name: "Start the camera" }).click();
  await page.getByText(/^[\d.]+ frames a second/).waitFor();
  const { scrollWidth, scrollHeight } = await page.evaluate(() => ({
    scrollWidth: document.documentElement.scrollWidth,
    scrollHeight: document.documentElement.scrollHeight,
  }));
  assert.deepEqual([scrollWidth, scrollHeight], [360, 640]);
  return page;
}

async function assertStops(page) {
  await page.getByRole("button", { name: "Stop the camera" }).click();
  assert.equal(await page.evaluate(() => stream.active), false);
  assert.equal(await page.getByRole("status").textContent(), "The camera is off.");
}

const pixelsIn = (page, ...rectangle) =>
  page.evaluate(
    (box) => [
      ...document
        .getElementById("view")
        .getContext("2d")
        .getImageData(...box).data,
    ],
    rectangle,
  );

/** The mean difference in red between pixels that are half a stripe's period apart. */
function contrastOf(bytes) {
  const reds = bytes.filter((_, at) => at % 4 === 0);
  return reds.slice(8).reduce((sum, red, at) => sum + Math.abs(red - reds[at]), 0) / reds.length;
}

for (const backend of ["wasm", "webgpu", "webgl"]) {
  test(`the background is blurred and the face is not, on ${backend}`, async (t) => {
    const page = await watch(t, `?backend=${backend}`);
    assert.equal(await page.getByRole("status").textContent(), `Blurring, on ${backend}.`);
    // Unblurred, the stripes have a contrast of over 80.
    const [stripes, eyes] = [await pixelsIn(page, 4, 20, 64, 20), await pixelsIn(page, 280, 195, 80, 20)].map(
      contrastOf,
    );
    t.diagnostic(`${stripes}, ${eyes}; ${await page.locator("#rate").textContent()}`);
    assert.ok(stripes < 8 && eyes > 20, `contrasts of ${stripes} and ${eyes}`);
    await assertStops(page);
  });

  test(`a face is found once and then tracked, on ${backend}`, async (t) => {
    const page = await watch(t, `landmarks.html?backend=${backend}`);
    await page.waitForTimeout(2500);
    assert.equal(await page.getByRole("status").textContent(), `Tracking a face after 1 search, on ${backend}.`);
    const bytes = await pixelsIn(page, 0, 0, 640, 480);
    const marked = Array.from({ length: 640 * 480 }, (_, n) => n).filter(
      (n) => bytes[4 * n] < 90 && bytes[4 * n + 1] > 220,
    );
    const middle = [(n) => n % 640, (n) => n / 640].map(
      (of) => marked.reduce((sum, n) => sum + of(n), 0) / marked.length,
    );
    t.diagnostic(`${marked.length} pixels around ${middle}; ${await page.locator("#rate").textContent()}`);
    assert.ok(marked.length > 400 && distance(middle, [320, 225]) < 30, `${marked.length} pixels around ${middle}`);
    await assertStops(page);
  });

  test(`the blur's code is under 60 KB on ${backend}`, async (t) => {
    const fetched = new Set();
    await watch(t, `?backend=${backend}`, (context) => context.on("request", (request) => fetched.add(request.url())));
    const files = [...fetched]
      .filter((address) => /\.(js|json|wasm)$/.test(address))
      .map((address) => address.slice(url.length));
    const bytes = files.reduce(
      (sum, file) => sum + gzipSync(readFileSync(join(clone, "examples/camera", file))).length,
      0,
    );
    t.diagnostic(`${bytes} bytes gzipped: ${files}`);
    assert.ok(files.some((file) => file.includes("paint")) && bytes < 60_000, `${bytes} bytes`);
  });
}
