// Hashes of values and of files.

import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { HASH_DIGITS } from "../ort/registry.ts";

/** File systems keep time in steps of up to this. Until it has passed, a second write could leave the times as they are. */
const TIME_STEP_MS = 2000;

export function hashOf(value: unknown): string {
  // JSON has no form for a bigint, and just one for NaN and both infinities.
  const spell = (_: string, part: unknown) => (typeof part === "bigint" || typeof part === "number" ? `${part}` : part);
  return createHash("sha256").update(JSON.stringify(value, spell)).digest("hex").slice(0, HASH_DIGITS);
}

const known = new Map<string, { stamp: string; hash: string }>();

/** Undefined if there is no such file. A file that has not changed is read once, however often a watcher rebuilds. */
export async function hashOfFile(path: string): Promise<string | undefined> {
  const status = await stat(path).catch(() => undefined);
  if (!status?.isFile()) return undefined;
  const stamp = [status.ino, status.size, status.mtimeMs, status.ctimeMs].join();
  const earlier = known.get(path);
  if (earlier?.stamp === stamp) return earlier.hash;
  const isSettled = Date.now() - status.ctimeMs > TIME_STEP_MS;
  const hasher = createHash("sha256");
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 })) hasher.update(chunk);
  const hash = hasher.digest("hex").slice(0, HASH_DIGITS);
  if (isSettled) known.set(path, { stamp, hash });
  return hash;
}
