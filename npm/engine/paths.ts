/** Between the system's paths and the compiler's, which have forward slashes. Node takes those on Windows too. */

import nodePath, { type PlatformPath } from "node:path";

/** On Windows, `C:model.onnx` counts from that drive's own current folder, which only Node knows. */
export function portablePath(typed: string, paths: PlatformPath = nodePath): string {
  if (paths.sep === "/") return typed;
  const plain = typed.replace(/^\\\\\?\\UNC\\/, "\\\\").replace(/^\\\\\?\\(?=[a-z]:)/i, "");
  return (/^[a-z]:(?![\\/])/i.test(plain) ? paths.resolve(plain) : plain).replaceAll("\\", "/");
}
