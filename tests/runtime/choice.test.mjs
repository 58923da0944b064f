// Which backend `load` takes by itself, on a machine that claims to have a real GPU.

import assert from "node:assert/strict";
import { test } from "node:test";
import { launchChromium } from "./support/browsers.mjs";
import { compileTo, scratch } from "./support/models.mjs";
import { ISOLATED, Site } from "./support/site.mjs";

const newVisitor = await launchChromium();
// They are loaded and never run. The first has the arithmetic of a camera model, and the second that of ResNet-18.
for (const [name, side] of Object.entries({ light: 600, heavy: 1200 })) {
  const matrix = `float[${side}, ${side}]`;
  compileTo(name, `g (${matrix} a, ${matrix} b) => (${matrix} y) { y = MatMul(a, b) }`, "--backend", "webgl,wasm,js");
}

async function choose(loads) {
  const { getParameter } = WebGL2RenderingContext.prototype;
  WebGL2RenderingContext.prototype.getParameter = function (name) {
    const value = getParameter.call(this, name);
    return typeof value === "string" ? "A graphics card" : value;
  };
  Object.defineProperty(navigator, "hardwareConcurrency", { value: 2 });
  const chosen = [];
  for (const [name, options] of loads) chosen.push((await (await import(`/${name}/index.js`)).load(options)).backend);
  return chosen;
}

async function assertChooses(t, headers, loads, expected) {
  const { value, error } = await (await Site.start(t, scratch, headers)).run(await newVisitor(t), choose, loads);
  assert.deepEqual(value, expected, error);
}

test("wasm with threads comes before webgl, unless the caller says otherwise", (t) =>
  assertChooses(
    t,
    ISOLATED,
    [["light"], ["heavy"], ["heavy", { threads: 1 }], ["light", { backend: ["webgl", "wasm"] }]],
    ["wasm", "wasm", "webgl", "webgl"],
  ));

test("on one thread, only a heavy model takes webgl", (t) =>
  assertChooses(t, {}, [["light"], ["heavy"]], ["wasm", "webgl"]));

test("where wasm is forbidden, webgl comes before js", (t) =>
  assertChooses(t, { ...ISOLATED, "Content-Security-Policy": "script-src 'self'" }, [["light"]], ["webgl"]));
