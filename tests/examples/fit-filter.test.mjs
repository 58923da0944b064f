import assert from "node:assert/strict";
import { test } from "node:test";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { tabulate } from "../support/tensors.mjs";
import { commandsUnder, openExample, startServer } from "./readme.mjs";

const newVisitor = await launchChromium();

test("gradient descent in the page finds the hidden filter", async (t) => {
  const url = await startServer(t, commandsUnder("Fit a filter"));
  const page = await openExample(t, (await newVisitor(t)).context, url);
  await page.getByRole("button", { name: "Edges" }).click();
  await page.getByRole("status").filter({ hasText: "Edges fitted in 120 steps on wasm" }).waitFor();
  const [outer, inner] = [Array(5).fill(0), [-0.1, -0.1, 0, 0.1, 0.1]];
  const shown = (await page.locator("#filter span").allTextContents()).map(Number);
  assert.deepEqual(shown, [outer, ...tabulate(3, () => inner), outer].flat());
});
