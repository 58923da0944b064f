/** Runs a task in a new browser. Nothing attaches to the page, since that would slow a cold start. */

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { launchChromium, launchFirefox, UNATTACHED } from "../../runtime/commands/host/browsers.ts";
import type { AnyTask, Measurement } from "../protocol.ts";
import { serveTask } from "./server.ts";

export type BrowserName = "chromium" | "firefox" | "webkit" | "node";

const TIME_LIMIT_MS = 20 * 60 * 1000;

function programOf(browser: BrowserName): string {
  return process.env[`WEBKILN_${browser.toUpperCase()}`] ?? browser;
}

interface Visitor {
  process(): ChildProcess | null;
  close(): unknown;
}

async function visit(browser: BrowserName, url: string, script: string): Promise<Visitor> {
  if (browser === "firefox") return launchFirefox({ args: [url] });
  if (browser === "chromium") {
    // SwiftShader takes seconds to compile the clearing of workgroup memory, which no shader of ours relies on.
    const args = ["--enable-dawn-features=disable_workgroup_init", url];
    return launchChromium({ ...UNATTACHED, args });
  }
  if (browser === "webkit") {
    // Safari gives an isolated page shared memory, and WebKitGTK does so only when asked.
    const env = { ...process.env, JSC_useSharedArrayBuffer: "1" };
    const child = spawn(programOf(browser), ["--private", url], { env, stdio: "ignore" });
    return { process: () => child, close: () => child.kill("SIGKILL") };
  }
  const main = join(import.meta.dirname, "../page", script);
  const child = spawn(programOf(browser), [main, url], { stdio: ["ignore", "ignore", "inherit"] });
  return { process: () => child, close: () => child.kill() };
}

export function versionOf(browser: BrowserName): string {
  const line = execFileSync(programOf(browser), ["--version"], { encoding: "utf8", stdio: "pipe" });
  return line.replace(/ built on .*/, "").trim();
}

/** `folders` maps the first part of a URL's path to the folder that it serves. `script` is in bench/page. */
export async function runTask<Result = Measurement>(
  browser: BrowserName,
  task: AnyTask,
  folders: Record<string, string>,
  script = "main.ts",
): Promise<Result[]> {
  const server = await serveTask<Result>(task, folders, script);
  let visitor: Visitor | undefined;
  try {
    visitor = await visit(browser, server.url, script);
    const ended = once(visitor.process() as ChildProcess, "exit", { signal: AbortSignal.timeout(TIME_LIMIT_MS) }).then(
      () => ({ failure: `${browser} ended before the page answered` }),
      () => ({ failure: `${browser} did not answer in time` }),
    );
    const answer = await Promise.race([server.answer, ended]);
    if ("failure" in answer) throw new Error(answer.failure);
    return answer.measurements;
  } finally {
    server.close();
    await visitor?.close();
  }
}
