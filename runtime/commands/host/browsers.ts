/** Starts headless browsers. */

import type { ChildProcess } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { Browser, LaunchOptions } from "puppeteer-core";
import { messageOf } from "../../src/platform.ts";
import { makeTemporaryFolder, removeTemporaryFolder } from "../files.ts";
import { findChromium } from "./find-chromium.ts";

const CHROMIUM_FLAGS = [
  "--enable-gpu",
  "--enable-unsafe-webgpu",
  "--enable-unsafe-swiftshader",
  "--disable-component-update",
  // Even headless, Chromium would spend seconds drawing its own toolbar with a software GPU.
  "--disable-features=InitialWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,WebUIReloadButton,PreloadTopChromeWebUI",
  // A software GPU is slow enough to look hung.
  "--disable-gpu-watchdog",
  "--no-proxy-server",
  // On Windows, Edge may otherwise start itself again, without the pipe.
  "--edge-skip-compat-layer-relaunch",
];

/** Options for `launchChromium`, with which Puppeteer attaches to no page. */
export const UNATTACHED: LaunchOptions = {
  targetFilter: (target) => target.type() === "browser",
  waitForInitialPage: false,
};

async function launchBrowser(options: LaunchOptions): Promise<Browser> {
  // Most commands need no browser, and are spared the time that this takes to load.
  const { launch } = await import("puppeteer-core");
  return launch({
    timeout: 120_000,
    // A run on a software GPU may take any time.
    protocolTimeout: 0,
    // Watching the network would copy every download.
    networkEnabled: false,
    defaultViewport: null,
    ...options,
  });
}

/** Keeps the end of what `program` writes to stderr. Over a pipe, Puppeteer's errors leave that out. */
function overhear(program: string) {
  const heard = { text: "", stop: () => unsubscribe("child_process", listen) };
  const keep = (chunk: Buffer) => {
    heard.text = (heard.text + chunk).slice(-1000);
  };
  const listen = (message: unknown): void => {
    const { process: child } = message as { process: ChildProcess };
    child.once("spawn", () => child.spawnfile === program && child.stderr?.on("data", keep));
  };
  subscribe("child_process", listen);
  return heard;
}

/** Chromium is driven over a pipe, so no other user of the machine can reach it, and it exits when this process does. */
export async function launchChromium({ args = [], ...options }: LaunchOptions = {}): Promise<Browser> {
  const executablePath = findChromium();
  const { WEBKILN_CHROMIUM_FLAGS: extra = "" } = process.env;
  // Chromium refuses to sandbox itself as root.
  const sandbox = process.getuid?.() === 0 ? ["--no-sandbox"] : [];
  // Puppeteer leaves its own profile behind at Ctrl-C, and fails where Windows cannot remove it.
  const profile = makeTemporaryFolder();
  const removeProfile = () => {
    process.off("exit", removeProfile);
    removeTemporaryFolder(profile);
  };
  const complaints = overhear(executablePath);
  try {
    const browser = await launchBrowser({
      executablePath,
      userDataDir: profile,
      args: [...CHROMIUM_FLAGS, ...sandbox, ...extra.split(" ").filter(Boolean), ...args],
      pipe: true,
      handleSIGTERM: false,
      handleSIGHUP: false,
      ...options,
    });
    browser.process()?.once("exit", removeProfile);
    process.on("exit", removeProfile);
    return browser;
  } catch (error) {
    removeProfile();
    throw new Error(`Chromium did not start (${messageOf(error)})\n${complaints.text}`.trim());
  } finally {
    complaints.stop();
  }
}

/** For the tests and the benchmarks. The program carries only the part of Puppeteer that Chromium needs. */
export function launchFirefox({ extraPrefsFirefox, ...options }: LaunchOptions = {}): Promise<Browser> {
  const { WEBKILN_FIREFOX: executablePath } = process.env;
  if (!executablePath) throw new Error("set WEBKILN_FIREFOX to Firefox's path");
  return launchBrowser({
    browser: "firefox",
    executablePath,
    // The pages are all on loopback, and Firefox would call its makers' servers.
    extraPrefsFirefox: { "network.dns.disabled": true, "network.proxy.type": 0, ...extraPrefsFirefox },
    ...options,
  });
}
