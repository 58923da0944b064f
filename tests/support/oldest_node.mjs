// The oldest Node that the package supports, installed when first needed.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { ROOT } from "./program.mjs";

const INSTALL = 'source "$root/scripts/lib/setup.sh"; environment_of "$root/scripts/lib/oldest-node-environment.yml"';
const prefix = execFileSync("bash", ["-c", INSTALL], { env: { ...process.env, root: ROOT }, encoding: "utf8" });

/** The folder that holds its `node` and `npm`. */
export const OLDEST_NODE = join(prefix.trim(), "bin");
