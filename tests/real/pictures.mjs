// The examples that look at photographs, on those of scikit-image's sample data.

import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { commandsUnder, openExample, startServer } from "../examples/readme.mjs";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { folderOf } from "../support/catalogue.mjs";

const photograph = (name) => join(dirname(folderOf("human@photograph")), name);
// SwiftShader would take minutes to compile the clearing of workgroup memory in three models' shaders.
const newVisitor = await launchChromium(["--enable-dawn-features=disable_workgroup_init"]);

/** Model-labelled positions in astronaut.png, which is 512 pixels square. */
const FACE = { left: 178, right: 272, top: 76, bottom: 178 };
const SHOULDERS = { right: 305, top: 245 };
const COLOURS = { box: [255, 210, 63], landmarks: [63, 240, 208], pose: [106, 184, 255] };

/** Gives the page a camera that films a photograph, turned by `degrees` about the middle. */
async function filmWith(page, file, degrees = 0) {
  await page.route("**/filmed", (route) => route.fulfill({ path: file }));
  await page.evaluate(async (degrees) => {
    const bitmap = await createImageBitmap(await (await fetch("filmed")).blob());
    const { width, height } = bitmap;
    const canvas = Object.assign(document.createElement("canvas"), { width, height });
    const pen = canvas.getContext("2d");
    pen.setTransform(new DOMMatrix().translate(width / 2, height / 2).rotate(degrees));
    setInterval(() => pen.drawImage(bitmap, -width / 2, -height / 2), 100);
    navigator.mediaDevices.getUserMedia = async () => canvas.captureStream();
  }, degrees);
}

/** The extent of what the page drew in a colour, in a picture 512 pixels wide. */
function drawn(page, colour) {
  return page.locator("#view").evaluate((canvas, colour) => {
    const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const extent = { left: Infinity, right: -Infinity, top: Infinity, bottom: -Infinity };
    for (let pixel = 0; pixel < data.length / 4; pixel++) {
      if (!colour.every((value, channel) => data[4 * pixel + channel] === value)) continue;
      const [x, y] = [pixel % width, Math.floor(pixel / width)].map((position) => (position * 512) / width);
      [extent.left, extent.right] = [Math.min(extent.left, x), Math.max(extent.right, x)];
      [extent.top, extent.bottom] = [Math.min(extent.top, y), Math.max(extent.bottom, y)];
    }
    return extent;
  }, colour);
}

function assertNear(actual, expected, pixels) {
  for (const [side, position] of Object.entries(expected)) {
    assert.ok(Math.abs(actual[side] - position) <= pixels, `the ${side} is at ${actual[side]}, not ${position}`);
  }
}

const statusOf = (page, pattern) => page.getByRole("status").filter({ hasText: pattern }).waitFor();

/** Does `act`, and gives the next thing that the page says. */
async function statusAfter(page, act) {
  await page.getByRole("status").evaluate((status) => status.replaceChildren());
  await act();
  await statusOf(page, /./);
  return page.getByRole("status").textContent();
}

const choose = (page, name) => () => page.locator("#file").setInputFiles(photograph(name));

test("the page of faces", async (t) => {
  const url = await startServer(t, commandsUnder("Faces and a pose"));
  const page = await openExample(t, (await newVisitor(t)).context, url);
  // SwiftShader needs a minute of a core for the three models.
  page.setDefaultTimeout(900_000);

  for (const backend of ["js", "webgl", "webgpu", "wasm"]) {
    await t.test(`draws the astronaut's face, its landmarks and her shoulders on ${backend}`, async () => {
      await page.getByLabel(backend).check();
      await statusOf(page, new RegExp(`Found .* on ${backend}`));
      assert.match(await page.getByRole("status").textContent(), /Found 1 face /);
      assertNear(await drawn(page, COLOURS.box), FACE, 12);
      assertNear(await drawn(page, COLOURS.landmarks), FACE, 12);
      assertNear(await drawn(page, COLOURS.pose), SHOULDERS, 50);
      assert.match(await page.locator("#frame").textContent(), /^\d+\.\d ms$/);
    });
  }

  await t.test("finds no face in a cup of coffee", async () => {
    assert.match(await statusAfter(page, choose(page, "coffee.png")), /Found 0 faces/);
  });

  await t.test("follows a tilted face from the camera", async () => {
    await filmWith(page, photograph("astronaut.png"), 25);
    assert.match(await statusAfter(page, () => page.locator("#camera").click()), /Found 1 face /);
    const { left, right, top, bottom } = await drawn(page, COLOURS.landmarks);
    // The face's middle is (-31, -129) from the picture's, and so (26, -130) after the turn.
    assertNear({ x: (left + right) / 2, y: (top + bottom) / 2 }, { x: 282, y: 126 }, 10);
  });
});

test("nearest neighbours put new photographs with their like, from a file and from the camera", async (t) => {
  const url = await startServer(t, commandsUnder("Teach by example"));
  const page = await openExample(t, (await newVisitor(t)).context, url);
  const classes = { Things: ["motorcycle_left.png", "coffee.png"], Ground: ["grass.png"], Writing: ["page.png"] };
  let count = 0;
  for (const [n, [name, files]] of Object.entries(classes).entries()) {
    const card = page.getByRole("listitem").nth(n);
    await card.getByRole("textbox").fill(name);
    await card.getByLabel("Add files").setInputFiles(files.map(photograph));
    count += files.length;
    await statusOf(page, `Examples: ${count},`);
  }
  const verdictOn = async (act) => (await statusAfter(page, act)).match(/“(.*)”/)?.[1];
  assert.equal(await verdictOn(choose(page, "gravel.png")), "Ground");
  assert.equal(await verdictOn(choose(page, "text.png")), "Writing");
  await filmWith(page, photograph("motorcycle_right.png"));
  assert.equal(await verdictOn(() => page.locator("#camera").click()), "Things");
});
