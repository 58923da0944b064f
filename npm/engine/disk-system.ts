/** A `System` for Node: the machine's own files and programs. */

import * as fs from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { isFolder } from "../../runtime/commands/files.ts";
import { folderLocks, sleep } from "./folder-locks.ts";
import { portablePath } from "./paths.ts";
import { findProgram, runProgramAt } from "./programs.ts";
import { type System, systemError } from "./system.ts";

const isWindows = process.platform === "win32";

/** On Windows a file cannot be replaced while a virus scanner or a server has it open, which is seldom for long. */
function rename(from: string, to: string): void {
  for (let pause = 10; ; pause *= 2) {
    try {
      fs.renameSync(from, to);
      return;
    } catch (error) {
      const isBusy = ["EPERM", "EACCES", "EBUSY"].includes((error as NodeJS.ErrnoException).code ?? "");
      if (!isWindows || !isBusy || pause > 2000) throw error;
      sleep(pause);
    }
  }
}

function readPart(path: string, offset: number, into: Uint8Array): void {
  const LONGEST_READ = 2 ** 30;
  const descriptor = fs.openSync(path, "r");
  try {
    for (let done = 0; done < into.length; ) {
      const count = fs.readSync(descriptor, into.subarray(done, done + LONGEST_READ), { position: offset + done });
      if (count === 0) throw systemError("EIO", path);
      done += count;
    }
  } finally {
    fs.closeSync(descriptor);
  }
}

/** `command` is the script of the package's command. */
export function diskSystem(command: string): System {
  return {
    ...folderLocks(),
    portablePath: (typed) => portablePath(typed),
    status(path) {
      const found = fs.statSync(path);
      const kind = found.isFile() ? "file" : found.isDirectory() ? "folder" : "other";
      return { kind, size: found.size, version: Math.round(found.mtimeMs * 1000) };
    },
    realPath: (path) => portablePath(fs.realpathSync(path)),
    isOwnFolder(path) {
      const found = fs.lstatSync(path);
      return found.isDirectory() && (isWindows || found.uid === process.geteuid?.());
    },
    list: (folder) => fs.readdirSync(folder),
    read: (path) => fs.readFileSync(path),
    readPart,
    write: (path, contents) => fs.writeFileSync(path, contents),
    makeFolder(path) {
      // On Windows, making the root of a drive fails though it exists.
      if (!isFolder(path)) fs.mkdirSync(path, { recursive: true });
    },
    makeNewFolder: (prefix) => portablePath(fs.mkdtempSync(prefix)),
    rename,
    remove: (path) => (fs.lstatSync(path).isDirectory() ? fs.rmdirSync(path) : fs.unlinkSync(path)),
    removeAll: (path) => fs.rmSync(path, { recursive: true, force: true }),
    temporaryRoot: () => portablePath(tmpdir()),
    cacheRoot: () => portablePath(process.env.XDG_CACHE_HOME || join(homedir(), ".cache")),
    variable: (name) => process.env[name] ?? null,
    linuxProcessor: () =>
      process.platform === "linux" && (process.arch === "x64" || process.arch === "arm64") ? process.arch : "",
    findProgram,
    run: runProgramAt,
    nodeCommand: () => [process.execPath, command],
  };
}
