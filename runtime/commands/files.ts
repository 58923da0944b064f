/** The file system, with errors that name the path and have the right exit code. */

import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { getSystemErrorMap } from "node:util";
import { CommandError, Fault } from "./errors.ts";
import { printWarning } from "./output.ts";

/** A bad path is the user's fault, and these are the machine's. */
const MACHINE_FAULTS = ["ENOSPC", "EDQUOT", "EFBIG", "EIO"];

export function onPath<Result>(action: string, path: string, call: () => Result): Result {
  try {
    return call();
  } catch (error) {
    const { code = "", errno = 0, message } = error as NodeJS.ErrnoException;
    const reason = getSystemErrorMap().get(errno)?.[1] ?? message;
    throw new CommandError(
      MACHINE_FAULTS.includes(code) ? Fault.tool : Fault.usage,
      `cannot ${action} ${path}: ${reason[0].toUpperCase()}${reason.slice(1)}`,
    );
  }
}

export const readFile = (path: string): Buffer => onPath("read", path, () => fs.readFileSync(path));

export const writeFile = (path: string, contents: string | Uint8Array): void =>
  onPath("write", path, () => fs.writeFileSync(path, contents));

/** Creates the folder and its parents, unless they exist. */
export const makeFolder = (path: string): void =>
  void onPath("create the folder", path, () => fs.mkdirSync(path, { recursive: true }));

export const isFile = (path: string): boolean => fs.existsSync(path) && fs.statSync(path).isFile();
export const isFolder = (path: string): boolean => fs.existsSync(path) && fs.statSync(path).isDirectory();

/** A fresh, private folder. */
export const makeTemporaryFolder = (): string =>
  onPath("create a folder in", tmpdir(), () => fs.mkdtempSync(join(tmpdir(), "webkiln-")));

/**
 * Windows keeps a file that is open, as in a virus scanner or a process that has not quite ended. One that stays open
 * is no reason to lose a command's result.
 */
export function removeTemporaryFolder(folder: string): void {
  try {
    onPath("remove", folder, () => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  } catch (error) {
    printWarning((error as CommandError).message);
  }
}

/** Gives `work` a fresh, private folder, and removes it afterwards. */
export async function inTemporaryFolder<Result>(work: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = makeTemporaryFolder();
  try {
    return await work(folder);
  } finally {
    removeTemporaryFolder(folder);
  }
}
