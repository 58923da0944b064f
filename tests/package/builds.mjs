// What the tests that compare the package with the native program share.

import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const digestOf = (bytes) => createHash("sha256").update(bytes).digest("hex");

/** Of each file in a bundle's folder, by its name. */
export const digestsIn = (folder) =>
  Object.fromEntries(readdirSync(folder).map((name) => [name, digestOf(readFileSync(join(folder, name)))]));
