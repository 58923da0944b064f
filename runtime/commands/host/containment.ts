/** Keeps the server to the visible files of one folder. */

import { realpath } from "node:fs/promises";
import paths, { type PlatformPath } from "node:path";
import { isPlainOnWindows } from "../file-names.ts";

export interface Disk {
  paths: PlatformPath;
  realpath(path: string): Promise<string>;
}

/** What a URL's `path` names, unless that is hidden or, once links are followed, outside the folder. */
export async function resolveInside(
  folder: string,
  path: string,
  disk: Disk = { paths, realpath },
): Promise<string | undefined> {
  const { isAbsolute, join, relative, sep } = disk.paths;
  // Before the disk is asked, since even that would open a device.
  if (sep === "\\" && !path.split("/").every(isPlainOnWindows)) return undefined;
  try {
    const root = await disk.realpath(folder);
    const found = await disk.realpath(join(root, path));
    const fromRoot = relative(root, found);
    // No relative path leads to another drive.
    return isAbsolute(fromRoot) || fromRoot.split(sep).some((part) => part.startsWith(".")) ? undefined : found;
  } catch {
    return undefined;
  }
}
