// Lets webkiln/ort find an imported model by its file's content, or by its address.

import { relative } from "node:path";
import { REGISTRY, type Registered } from "../ort/registry.ts";
import type { ModelOptions } from "./api.ts";
import { hashOfFile } from "./hashes.ts";
import { withSlashes } from "./specifiers.ts";

/** With any of these, the bundle has other inputs or outputs than the file. */
const RESHAPING = ["task", "state", "const", "output", "firstNodes"] as const;

/** A statement for the end of the model's module, or nothing. */
export async function registration(
  file: string,
  sources: string[],
  flags: ModelOptions,
  root: string,
): Promise<string> {
  if (RESHAPING.some((name) => flags[name] !== undefined && flags[name] !== "none")) return "";
  const hashes = await Promise.all([file, ...sources].map(hashOfFile));
  const [folder, ...parts] = withSlashes(relative(root, file)).split("/");
  const path = new URL(parts.join("/").replace(/[%?#:]/g, encodeURIComponent), "file:///").pathname;
  const known: Omit<Registered, "load"> = {
    hashes: [...new Set(hashes.filter((hash) => hash !== undefined))],
    ...(folder === "public" && { path }),
  };
  return `(globalThis[Symbol.for("${REGISTRY}")] ??= []).push({ ...${JSON.stringify(known)}, load });\n`;
}
