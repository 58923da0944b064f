// The examples that need a downloaded model.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { photograph } from "../../bench/human/downloads.ts";
import { commandsUnder, newClone, openExample, startServer } from "../examples/readme.mjs";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { folderOf, readJson } from "../support/catalogue.mjs";
import { newFolder } from "../support/program.mjs";

// What transformers says of each photograph.
const resnet = folderOf("classify-resnet50");
const [temple, flower] = readJson(resnet, "answers.json").map(({ file, scores }) => ({
  label: scores[0].label,
  file: join(resnet, file),
}));
const speech = join(folderOf("transcribe-tiny"), "short.wav");
const coffee = { label: "espresso", file: join(dirname(await photograph()), "coffee.png") };
const film = join(newFolder(), "camera.mjpeg");
const newVisitor = await launchChromium([
  "--use-fake-ui-for-media-stream",
  "--use-fake-device-for-media-stream",
  `--use-file-for-fake-video-capture=${film}`,
  `--use-file-for-fake-audio-capture=${speech}`,
]);

/** Does `act`, and waits for the status line to report a new result. */
async function resultOf(page, act) {
  const status = page.locator("#status");
  await status.evaluate((element) => element.replaceChildren());
  await act();
  await status.filter({ hasText: /./ }).waitFor();
  assert.match(await status.textContent(), / on wasm/);
}

/** A JPEG is a Motion JPEG film of one frame. Chromium's fake camera ends at once unless both its sides are even. */
async function pointCameraAt(picture) {
  const url = await picture.evaluate((image) => {
    const canvas = Object.assign(document.createElement("canvas"), { width: 600, height: 400 });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    return canvas.toDataURL("image/jpeg");
  });
  writeFileSync(film, url.split(",")[1], "base64");
}

const firstItem = (page) => page.getByRole("listitem").first().textContent();

test("8-bit ResNet-50 gives photographs the float model's class, from a file and from the camera", async (t) => {
  const url = await startServer(t, commandsUnder("Classify a picture"));
  const page = await openExample(t, (await newVisitor(t)).context, url);
  for (const { file, label } of [coffee, flower, temple]) {
    await resultOf(page, () => page.locator("#file").setInputFiles(file));
    assert.equal(await firstItem(page), label);
    if (file === coffee.file) await pointCameraAt(page.locator("#picture"));
  }
  await resultOf(page, () => page.locator("#camera").click());
  assert.equal(await firstItem(page), coffee.label);
});

test("a second visit to the classifier fetches no weights", async (t) => {
  const url = await startServer(t, commandsUnder("Classify a picture"));
  const { context } = await newVisitor(t);
  const weights = [];
  context.on("request", (request) => request.url().endsWith(".bin") && weights.push(request.url()));
  for (const isFirst of [true, false]) {
    const page = await openExample(t, context, url);
    await resultOf(page, () => page.locator("#file").setInputFiles(flower.file));
    assert.equal(await firstItem(page), flower.label);
    assert.equal(weights.splice(0).length > 0, isFirst);
    await page.goto("about:blank");
  }
});

test("search finds articles that share no word with the query, under Vite's dev server and its build", async (t) => {
  const clone = newClone();
  const build = "cd examples/search && npm run build && ../../scripts/webkiln serve dist";
  for (const commands of [commandsUnder("Search by meaning"), build]) {
    const page = await openExample(t, (await newVisitor(t)).context, await startServer(t, commands, clone));
    for (const [query, article] of [
      ["My parcel never showed up", /^Track a delivery/],
      ["cannot log in", /^Reset a forgotten password/],
    ]) {
      await resultOf(page, () => page.locator("#query").fill(query));
      assert.match(await firstItem(page), article);
    }
  }
});

test("Whisper writes down a file, and the microphone", async (t) => {
  const page = await openExample(
    t,
    (await newVisitor(t)).context,
    await startServer(t, commandsUnder("Speech to text")),
  );
  const transcript = async () => {
    await page.getByRole("status").filter({ hasText: "Transcribed on wasm" }).waitFor();
    return page.locator("#segments").textContent();
  };
  await page.locator("#file").setInputFiles(speech);
  assert.match(await transcript(), /^0:00And Mr. John Dashwood.*young man/);
  await page.getByRole("button", { name: "Record", exact: true }).click();
  await page.waitForTimeout(8000);
  await page.getByRole("button", { name: "Stop" }).click();
  assert.match(await transcript(), /how much there might be/);
});

test("SmolLM2 answers a question in the chat, and again after an edit", async (t) => {
  const url = await startServer(t, commandsUnder("Chat"));
  const page = await openExample(t, (await newVisitor(t)).context, url);
  await page.locator("#temperature").fill("0");
  const answerTo = async (question) => {
    await page.getByRole("textbox").fill(question);
    await page.getByRole("button", { name: "Send" }).click();
    await page.getByRole("status").filter({ hasText: "Answered, on wasm" }).waitFor();
    return page.locator(".assistant p").textContent();
  };
  assert.match(await answerTo("What is the capital of France?"), /Paris/);
  await page.getByRole("button", { name: "Edit" }).click();
  assert.match(await answerTo("What is the capital of Spain?"), /^The capital of Spain/);
});
