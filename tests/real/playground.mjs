// The playground's options and rarer paths.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { writeOnnxDense } from "../package/dense_files.mjs";
import {
  assertZipIs,
  buildPlayground,
  choose,
  drop,
  open,
  press,
  sendAfter,
  statusIs,
  tileOf,
} from "../package/playground.mjs";
import { newProject } from "../support/package.mjs";
import { newFolder, ROOT, writeModel } from "../support/program.mjs";

const DIGITS = join(ROOT, "examples/digits/digits.onnx");
await buildPlayground(await newProject());

test("the sample compiles, and its timing can be stopped", async (t) => {
  const { page } = await open(t);
  await press(page, "Try a sample");
  await press(page, "Stop timing");
  await statusIs(page, "Stopped timing");
  assert.match(await tileOf(page, "JavaScript"), /Not timed/);
  assert.equal((await assertZipIs(page, DIGITS)).name, "digits.zip");
});

test("on a phone, a model takes its missing file from a second drop, and compiles with the chosen options", async (t) => {
  const [model, data] = writeOnnxDense(newFolder());
  const { page } = await open(t);
  await page.setViewportSize({ width: 360, height: 700 });
  await drop(page, [model]);
  await page.getByRole("alert").filter({ hasText: '"dense.data" is missing' }).waitFor();
  await drop(page, [data]);
  await assertZipIs(page, model);
  await page.getByText("not cross-origin isolated").waitFor();
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);

  const assertCompilesAs = async (...options) => {
    await press(page, "Compile again");
    await assertZipIs(page, model, "--weights", "int8", ...options);
  };
  await page.getByLabel("Weights").selectOption("int8");
  await page.getByLabel("rows").fill("3");
  await assertCompilesAs("--typical", "rows=3");
  await page.getByLabel("Accept only these values").check();
  await assertCompilesAs("--dim", "rows=3");
  await page.getByLabel("Fixed input shapes").fill("x = [5, 256]");
  await assertCompilesAs("--shape", "x=5x256");
});

test("a compile can be cancelled or replaced, and each backend says how it fared", async (t) => {
  let isStalled = true;
  // The job's worker gets no WebGPU, and a WebGL that reads back zeros.
  const faults = `delete WorkerNavigator.prototype.gpu;
    WebGL2RenderingContext.prototype.getBufferSubData = WebGL2RenderingContext.prototype.readPixels = () => {};`;
  const answer = (path, response) => {
    if (!/\/assets\/main-.*\.js$/.test(path)) return isStalled && path.endsWith(".wasm");
    return sendAfter(faults, path, response);
  };
  const { page } = await open(t, { answer, headers: { "Cache-Control": "no-store" } });
  await choose(page, DIGITS);
  await statusIs(page, "Compiling digits.onnx: starting the compiler");
  await press(page, "Cancel");
  await statusIs(page, "Cancelled");
  await press(page, "Compile again");
  await statusIs(page, "Compiling digits.onnx: starting the compiler");

  isStalled = false;
  await drop(page, [
    writeModel('g (float[n, 8] x) => (float[n, 8] y, int64[2, found] at) { y = Exp(x) ["<i>find"] at = NonZero(x) }'),
  ]);
  await statusIs(page, "Compiled and timed model.onnxtxt");
  assert.match(await tileOf(page, "WebGPU"), /Unavailable\s+WebGPU is not available/);
  assert.match(await tileOf(page, "WebGL"), /Differs from WebAssembly in "y"/);
  assert.match(await tileOf(page, "JavaScript"), /Agrees with WebAssembly/);
  assert.match(await page.getByRole("list", { name: "Left to the CPU" }).innerText(), /WebGL: "<i>find" \(NonZero\)/);
  assert.equal(await page.getByRole("link", { name: "Download" }).count(), 1);
});
