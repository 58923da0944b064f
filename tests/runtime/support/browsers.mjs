// Each browser's `visit(url)` opens a page, and resolves to a function that closes it.

import { after } from "node:test";
import { chromium } from "playwright-core";
import * as browsers from "../../../runtime/commands/host/browsers.ts";

/** Starts Chromium as the commands do, and hands it to Playwright. `later` takes the function that closes it. */
async function connect(later, options) {
  const started = await browsers.launchChromium({ ...browsers.UNATTACHED, pipe: false, ...options });
  later(() => started.close());
  return chromium.connectOverCDP(started.wsEndpoint());
}

/** Starts a Chromium that has the extension in `folder`, and resolves to the extension's service worker. */
export async function launchExtension(test, folder) {
  const args = [`--disable-extensions-except=${folder}`, `--load-extension=${folder}`];
  const [context] = (await connect((close) => test.after(close), { args, enableExtensions: true })).contexts();
  return context.serviceWorkers()[0] ?? context.waitForEvent("serviceworker");
}

/** With these, the software adapter shares videos and canvases with the rest of the browser, as a real GPU does. */
export const SHARED_IMAGES = ["--use-angle=swiftshader", "--enable-features=Vulkan", "--use-vulkan=swiftshader"];

/** One Chromium for the calling test file. `newVisitor` gives a profile with empty storage. */
export async function launchChromium(flags = []) {
  const browser = await connect(after, { args: flags });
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
    const browser = await browsers.launchFirefox({ args: [url] });
    return () => browser.close();
  },
};
