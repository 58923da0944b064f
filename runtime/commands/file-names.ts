/** What a file may be called on each system. */

import { statSync } from "node:fs";
import { join } from "node:path";

/** A colon names a drive, or a stream that is hidden in a file. */
const RESERVED_ON_WINDOWS = /[<>:"|?*\\]/g;
/** Windows opens a device for these, in any folder and with any extension. */
const DEVICE = /^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\.|$)/i;

export const isPlainOnWindows = (name: string): boolean => name.search(RESERVED_ON_WINDOWS) < 0 && !DEVICE.test(name);

/** A file's name without its extension, as near to `name` as the system allows. It leads to no other folder. */
export function stemFor(name: string, platform: NodeJS.Platform): string {
  let stem = name.replace(/[/\\]|[^ -~\u0080-\uffff]/g, "_").replace(/^(?=\.|$)/, "_");
  if (platform === "win32") stem = stem.replace(RESERVED_ON_WINDOWS, "_").replace(DEVICE, "_$&");
  return Buffer.from(stem).toString("utf8", 0, 200);
}

/** Equal for any two names that a disk may take for one: macOS and Windows ignore case, and macOS how "é" is spelt. */
const folded = (name: string) => name.toLowerCase().toUpperCase().normalize("NFD");

const identity = (path: string) => statSync(path, { bigint: true, throwIfNoEntry: false })?.ino;

/**
 * Gives each name a path in `folder` that no earlier name has. Write each file before asking for the next, because only
 * the disk knows whether "Y" and "y" are one file: Linux too may be writing to a folder of macOS or Windows.
 */
export function distinctPaths(folder: string, extension: string): (name: string) => string {
  const taken = new Map<string, string[]>();
  return (name) => {
    const stem = stemFor(name, process.platform);
    for (let copy = 1; ; copy++) {
      const path = join(folder, `${stem}${copy > 1 ? `-${copy}` : ""}${extension}`);
      const alike = taken.get(folded(path)) ?? [];
      if (alike.some((other) => identity(other) === identity(path))) continue;
      taken.set(folded(path), [...alike, path]);
      return path;
    }
  };
}
