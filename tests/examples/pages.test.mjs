// What every example page owes its visitor. A tiny model stands in for the real ones, which tests/real has.

import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { serve } from "../cli/fixtures.mjs";
import { compileFolder, SPEAKER, writeFolder } from "../generate/folders.mjs";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { compile } from "../support/program.mjs";
import { compileTask, looker } from "../tasks/folders.mjs";
import { newClone } from "./readme.mjs";

const newVisitor = await launchChromium(["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]);
const { folder: bundle } = await compile(`g (float[1,3,8,8] x) => (float[1,3,1,1] logits)
    <float[3,1,1] w = {1, 2, 3}> { mean = GlobalAveragePool(x) logits = Mul(mean, w) }`);

const { folder: classifier } = await compileTask(looker({ size: 8 }));

const MODELS = {
  camera: ["model/selfie"],
  classify: ["model"],
  digits: ["model"],
  "face-and-pose": ["model/detector", "model/mesh", "model/pose"],
  "fit-filter": ["model"],
  generate: ["model"],
  neighbours: ["model"],
  transcribe: ["model"],
};
/** These import packages, so without Vite their scripts never start. */
const BUNDLED = ["search"];

const bare = join(newClone(), "examples");
const whole = join(newClone(), "examples");
for (const [example, models] of Object.entries(MODELS)) {
  for (const model of models)
    cpSync(example === "classify" ? classifier : bundle, join(whole, example, model), { recursive: true });
}

async function assertSays(page, url, pattern) {
  await page.goto(url);
  await page.getByRole("status").filter({ hasText: pattern }).waitFor();
}

test("a page says so when its model is not compiled", async (t) => {
  const { url } = await serve(t, bare);
  const page = await (await newVisitor(t)).context.newPage();
  for (const example of [...Object.keys(MODELS), ...BUNDLED]) {
    await assertSays(page, `${url}${example}/`, /compile|resolve module/i);
  }
});

test("a page says why its model does not load", async (t) => {
  const { url } = await serve(t, whole);
  const page = await (await newVisitor(t)).context.newPage();
  await page.route("**/weights.*", (route) => route.fulfill({ status: 404 }));
  for (const example of Object.keys(MODELS)) await assertSays(page, `${url}${example}/`, /weights\.\w+\.bin/);
});

for (const example of ["classify", "face-and-pose", "neighbours"]) {
  test(`${example} stops the camera, and starts it again`, async (t) => {
    const { url } = await serve(t, whole);
    const page = await (await newVisitor(t)).context.newPage();
    await page.addInitScript(() => {
      const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
      globalThis.streams = [];
      navigator.mediaDevices.getUserMedia = async (wanted) => streams[streams.push(await open(wanted)) - 1];
    });
    await assertSays(page, `${url}${example}/`, /Ready/);
    const filming = () => page.evaluate(() => streams.filter(({ active }) => active).length);
    for (let round = 0; round < 2; round++) {
      await page.getByRole("button", { name: "Use the camera" }).click();
      await page.getByRole("button", { name: "Stop the camera" }).waitFor();
      assert.equal(await filming(), 1);
      await page.getByRole("button", { name: "Stop the camera" }).click();
      assert.equal(await filming(), 0);
    }
  });
}

test("the chat answers, stops, and answers an edited message", async (t) => {
  const clone = join(newClone(), "examples/generate");
  // The speaker's answer follows from the last letter of the conversation.
  const config = { eos_token: "</s>", chat_template: "{% for m in messages %}{{ m.content }}{% endfor %}" };
  const source = writeFolder({ "model.onnx": SPEAKER, "tokenizer_config.json": config });
  await compileFolder(source, ["js"], [], join(clone, "model"));
  const page = await (await newVisitor(t)).context.newPage();
  await assertSays(page, (await serve(t, clone)).url, /Ready/);
  const conversationAfter = async (outcome) => {
    await page.getByRole("status").filter({ hasText: outcome }).waitFor();
    return page.locator("li p").allTextContents();
  };
  const send = async (text) => {
    await page.getByRole("textbox").fill(text);
    await page.getByRole("textbox").press("Enter");
  };

  await send("<i>b");
  assert.deepEqual(await conversationAfter("Answered"), ["<i>b", "c€d"]);
  assert.match(await page.locator("small").textContent(), /^5 tokens · [\d.]+ tokens a second/);
  // In one task of the page, so that the answer cannot end first.
  await page.getByRole("textbox").fill("x");
  await page.evaluate(() => ["send", "stop"].map((id) => document.getElementById(id).click()));
  assert.deepEqual(await conversationAfter("Stopped"), ["<i>b", "c€d", "x", ""]);
  await page.getByRole("button", { name: "Edit" }).first().click();
  await send(":");
  assert.deepEqual(await conversationAfter("Answered"), [":", "abc€d"]);
});
