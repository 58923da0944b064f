/**
 * Locks on folders, which leave no file and end with their process, however that ends. Node has no `flock`, so this
 * holds what each system frees by itself: a name for a socket on Linux, a pipe's name on Windows, and on macOS the
 * folder, opened with a lock.
 */

import { createHash, randomUUID } from "node:crypto";
import { closeSync, constants, openSync, realpathSync } from "node:fs";
import { createServer } from "node:net";
import type { System } from "./system.ts";

type Release = () => void;

export const sleep = (milliseconds: number): void =>
  void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);

function holdName(key: string): Release | undefined {
  const name = `webkiln-${createHash("sha256").update(key).digest("hex")}`;
  // Versions of Node differ in how they pad a shorter name.
  const path = process.platform === "win32" ? `\\\\.\\pipe\\${name}` : `\0${name}`.padEnd(108, "-");
  const server = createServer().on("error", () => {});
  server.listen({ path, exclusive: true }).unref();
  return server.listening ? () => server.close() : undefined;
}

function holdFolder(folder: string): Release | undefined {
  const O_EXLOCK = 0x20;
  try {
    const descriptor = openSync(folder, constants.O_RDONLY | constants.O_NONBLOCK | O_EXLOCK);
    return () => closeSync(descriptor);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "EAGAIN") return undefined;
    // Some network drives have no locks.
    if (code === "ENOTSUP") return () => {};
    throw error;
  }
}

function tryToLock(folder: string): Release | undefined {
  if (process.platform === "darwin") return holdFolder(folder);
  const held = holdName(realpathSync(folder).toLowerCase());
  if (held) return held;
  // The reason for a failure comes too late. If a new name fails too, then a sandbox forbids them all.
  const probe = holdName(randomUUID());
  probe?.();
  return probe ? undefined : () => {};
}

export function folderLocks(): Pick<System, "lock" | "unlock"> {
  const held: Release[] = [];
  return {
    lock(folder, waits) {
      for (; ; sleep(20)) {
        const release = tryToLock(folder);
        if (release) return held.push(release) - 1;
        if (!waits) return null;
      }
    },
    unlock: (handle) => held[handle](),
  };
}
