/** A `System` for a page: files in memory, and no other programs. */

import { type System, systemError } from "./system.ts";

const folderOf = (path: string) => path.slice(0, path.lastIndexOf("/")) || "/";

/** `files` has each file by its absolute path, and is kept up to date. Relative paths count from the root. */
export function memorySystem(files: Map<string, Uint8Array>): System {
  const folders = new Set(["/"]);
  let madeFolders = 0;

  function absolute(path: string): string {
    const names: string[] = [];
    for (const name of path.split("/")) {
      if (name === "..") names.pop();
      else if (name !== "" && name !== ".") names.push(name);
    }
    return `/${names.join("/")}`;
  }

  function makeFolder(path: string): void {
    for (let folder = absolute(path); !folders.has(folder); folder = folderOf(folder)) folders.add(folder);
  }

  function realPath(path: string): string {
    const real = absolute(path);
    if (files.has(real) || folders.has(real)) return real;
    throw systemError("ENOENT", path);
  }

  function read(path: string): Uint8Array {
    const contents = files.get(realPath(path));
    if (!contents) throw systemError("EISDIR", path);
    return contents;
  }

  function put(path: string, contents: Uint8Array): void {
    makeFolder(folderOf(absolute(path)));
    files.set(absolute(path), contents);
  }

  const everything = () => [...files.keys(), ...folders];
  const forget = (path: string) => files.delete(path) || folders.delete(path);

  for (const [path, contents] of [...files]) {
    files.delete(path);
    put(path, contents);
  }
  return {
    portablePath: (typed) => typed,
    status(path) {
      const contents = files.get(realPath(path));
      return { kind: contents ? "file" : "folder", size: contents?.length ?? 0, version: 0 };
    },
    realPath,
    isOwnFolder: (path) => folders.has(absolute(path)),
    list(folder) {
      const real = realPath(folder);
      const inside = everything().filter((path) => path !== real && folderOf(path) === real);
      return inside.map((path) => path.slice(path.lastIndexOf("/") + 1));
    },
    read,
    readPart: (path, offset, into) => into.set(read(path).subarray(offset, offset + into.length)),
    write: (path, contents) => put(path, contents.slice()),
    makeFolder,
    makeNewFolder(prefix) {
      makeFolder(prefix + ++madeFolders);
      return prefix + madeFolders;
    },
    rename(from, to) {
      put(to, read(from));
      files.delete(absolute(from));
    },
    remove: (path) => void forget(realPath(path)),
    removeAll(folder) {
      for (const path of everything()) if (`${path}/`.startsWith(`${absolute(folder)}/`)) forget(path);
    },
    lock: () => 0,
    unlock() {},
    temporaryRoot: () => "/tmp",
    cacheRoot: () => null,
    variable: () => null,
    linuxProcessor: () => "",
    findProgram: () => null,
    run(program) {
      throw systemError("ENOENT", program);
    },
    nodeCommand: () => null,
  };
}
