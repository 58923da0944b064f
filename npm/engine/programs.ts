/** Finds and runs the other programs that the compiler calls. */

import { spawnSync } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { constants as system } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { portablePath } from "./paths.ts";
import type { System } from "./system.ts";

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export const findProgram: System["findProgram"] = (name) => {
  // On Windows, "python3" is only a stub that opens the shop.
  const file = process.platform === "win32" ? `${name === "python3" ? "python" : name}.exe` : name;
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  const found = folders.map((folder) => join(folder, file)).find(isProgram);
  return found ? portablePath(found) : null;
};

export const runProgramAt: System["run"] = (program, words) => {
  // Windows spells it "Path".
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => name.toUpperCase() !== "PATH"));
  env.PATH = `${dirname(program)}${delimiter}${process.env.PATH ?? ""}`;
  const { error, status, signal, stdout, stderr } = spawnSync(program, words, {
    env,
    encoding: "utf8",
    // The last is `kTerminalDescriptor` of host/process.h.
    stdio: ["ignore", "pipe", "pipe", 2],
    maxBuffer: Number.POSITIVE_INFINITY,
    windowsHide: true,
  });
  if (error) throw error;
  return { status: signal ? 128 + system.signals[signal] : (status ?? 0), output: stdout, errors: stderr };
};
