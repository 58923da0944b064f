// Each browser's `visit(url)` opens a page, and resolves to a function that closes it.

import { after } from "node:test";
import { chromium } from "playwright-core";
import { findChromium, launchFirefox } from "../../../runtime/commands/host/browsers.ts";

const settingsWith = (flags) => ({
  executablePath: findChromium(),
  chromiumSandbox: process.getuid?.() !== 0,
  args: ["--enable-unsafe-webgpu", "--enable-unsafe-swiftshader", ...flags],
});

/** Starts a Chromium that has the extension in `folder`, and resolves to the extension's service worker. */
export async function launchExtension(test, folder) {
  const flags = [`--disable-extensions-except=${folder}`, `--load-extension=${folder}`];
  const context = await chromium.launchPersistentContext("", settingsWith(flags));
  test.after(() => context.close());
  return context.serviceWorkers()[0] ?? context.waitForEvent("serviceworker");
}

/** One Chromium for the calling test file. `newVisitor` gives a profile with empty storage. */
export async function launchChromium(flags = []) {
  const browser = await chromium.launch(settingsWith(flags));
  after(() => browser.close());
  return async function newVisitor(test) {
    const context = await browser.newContext();
    test.after(() => context.close());
    return {
      context,
      async visit(url) {
        const page = await context.newPage();
        await page.goto(url, { waitUntil: "commit" });
        return () => page.close();
      },
    };
  };
}

export const firefox = {
  async visit(url) {
    const browser = await launchFirefox({ args: [url] });
    return () => browser.close();
  },
};
