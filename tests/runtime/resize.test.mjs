// `model.image` resizes as Pillow does, whatever the browser and the backend.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { execute } from "../support/program.mjs";
import { firefox, launchChromium } from "./support/browsers.mjs";
import { compileTo, scratch } from "./support/models.mjs";
import { Site } from "./support/site.mjs";

const background = [10, 200, 90];
const CASES = [
  { picture: [640, 480], options: { width: 96, height: 64 } },
  { picture: [640, 480], options: { width: 96, height: 64, filter: "bilinear" } },
  { picture: [101, 67], options: { width: 100, height: 33 } },
  { picture: [13, 90], options: { width: 40, height: 21 } },
  { picture: [1, 1], options: { width: 3, height: 2 } },
  { picture: [300, 200], options: { width: 1, height: 1 } },
  { picture: [300, 200], options: { width: 40, height: 40, fit: "cover" }, box: [-10, 0, 60, 40] },
  { picture: [200, 300], options: { width: 42, height: 42, fit: "contain", background }, box: [7, 0, 28, 42] },
  { picture: [90, 90], options: { width: 50, height: 50, background }, translucent: true },
  { picture: [60, 300], options: { width: 42, height: 40, fit: "contain", background }, box: [17, 0, 8, 40] },
  // Larger than a texture may be, and read in two bands.
  { picture: [520, 8200], options: { width: 30, height: 20 } },
  { picture: [8200, 520], options: { width: 30, height: 20 } },
];

const script = join(import.meta.dirname, "resize_with_pillow.py");
const pillow = await execute("python3", [script, scratch, JSON.stringify(CASES)]);
assert.equal(pillow.status, 0, pillow.stderr);
const expected = JSON.parse(pillow.stdout);
compileTo("model", "g (float[1, h, w, 3] x) => (float[1, h, w, 3] y) { y = Abs(x) }", "--backend", "webgpu,js");
const newVisitor = await launchChromium();

async function resizeAll({ backend, cases }) {
  const model = await (await import("/model/index.js")).load({ backend });
  const results = [];
  for (const [at, { options }] of cases.entries()) {
    const x = await model.image(await (await fetch(`/${at}.png`)).blob(), { ...options, scale: 1 });
    results.push({ kind: x.data.constructor.name, levels: [...(await model.run({ x })).y.data] });
  }
  return results;
}

for (const [name, backend] of [
  ["Chromium", "js"],
  ["Chromium", "webgpu"],
  ["Firefox", "js"],
]) {
  test(`${name}, ${backend}`, async (t) => {
    const browser = name === "Firefox" ? firefox : await newVisitor(t);
    const { value, error } = await (await Site.start(t, scratch)).run(browser, resizeAll, { backend, cases: CASES });
    assert.ifError(error);
    for (const [at, { translucent }] of CASES.entries()) {
      const { kind, levels } = value[at];
      assert.deepEqual([kind, levels.length], [backend === "js" ? "Float32Array" : "GPUBuffer", expected[at].length]);
      const furthest = Math.max(...levels.map((level, place) => Math.abs(level - expected[at][place])));
      // Browsers round translucent pixels in ways of their own.
      assert.ok(furthest <= (translucent ? 2 : 0), `${JSON.stringify(CASES[at])} is ${furthest} levels away`);
    }
  });
}
