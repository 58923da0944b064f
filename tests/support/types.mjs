import { join } from "node:path";
import { execute, ROOT } from "./program.mjs";

const AS_A_USER = "--strict --noEmit --module nodenext --target es2022 --lib es2022,dom".split(" ");

/** Checks the TypeScript `file` in the folder `cwd`. Resolves to `{ status, stdout, stderr }`. */
export const typeCheck = (file, cwd) => execute(join(ROOT, "node_modules/.bin/tsc"), [...AS_A_USER, file], { cwd });
