/** Runs a task in a new browser. No debugger is attached: one would copy every download and slow a cold start. */

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Measurement, Task } from "../protocol.ts";
import { serveTask } from "./server.ts";

export type BrowserName = "chromium" | "firefox" | "node";

const TIME_LIMIT_MS = 20 * 60 * 1000;

function programOf(browser: BrowserName): string {
  return process.env[`WEBKILN_${browser.toUpperCase()}`] ?? browser;
}

function flagsOf(browser: BrowserName, profile: string): string[] {
  if (browser === "node") return [join(import.meta.dirname, "../page/main.ts")];
  if (browser === "firefox") return ["--headless", "--no-remote", "--profile", profile];
  return [
    "--headless",
    `--user-data-dir=${profile}`,
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    // Even headless, Chromium would spend seconds drawing its own toolbar with a software GPU.
    "--disable-features=InitialWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,WebUIReloadButton,PreloadTopChromeWebUI",
    "--disable-extensions",
    "--disable-sync",
    "--enable-unsafe-webgpu",
    "--enable-unsafe-swiftshader",
    // SwiftShader takes seconds to compile the clearing of workgroup memory, which no shader of ours relies on.
    "--enable-dawn-features=disable_workgroup_init",
    ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
  ];
}

export function versionOf(browser: BrowserName): string {
  const line = execFileSync(programOf(browser), ["--version"], { encoding: "utf8", stdio: "pipe" });
  return line.replace(/ built on .*/, "").trim();
}

/** `folders` maps the first part of a URL's path to the folder that it serves. */
export async function runTask(
  browser: BrowserName,
  task: Task,
  folders: Record<string, string>,
): Promise<Measurement[]> {
  const server = await serveTask(task, folders);
  const profile = mkdtempSync(join(tmpdir(), "webkiln-bench-"));
  const child = spawn(programOf(browser), [...flagsOf(browser, profile), server.url], {
    // A browser fills stderr with noise, but Node writes there only why it failed.
    stdio: ["ignore", "ignore", browser === "node" ? "inherit" : "ignore"],
    timeout: TIME_LIMIT_MS,
  });
  const ended = once(child, "exit").then(() => ({ failure: `${browser} ended before the page answered` }));
  try {
    const answer = await Promise.race([server.answer, ended]);
    if ("failure" in answer) throw new Error(answer.failure);
    return answer.measurements;
  } finally {
    server.close();
    child.kill();
    await ended;
    rmSync(profile, { recursive: true, force: true, maxRetries: 10 });
  }
}
