/**
 * Where the native program hands over: `node FOLDER/main.mjs PROGRAM COMMAND [ARGUMENT...]`. It has unpacked this script
 * and the assets into a temporary folder, and this process may have taken its place, so the folder is removed from here.
 */

import { readFileSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { ASSETS } from "./command.ts";
import { runAndExit } from "./command-line.ts";
import { executeNative, programCompiler } from "./program-compiler.ts";

const [script, program, ...words] = process.argv.slice(1);
const beside = (name: string) => join(dirname(script), name);
const assets = Object.fromEntries(ASSETS.map((name) => [name, readFileSync(beside(name), "utf8")]));
for (const file of [script, ...ASSETS.map(beside)]) rmSync(file);
rmdirSync(dirname(script));

await runAndExit(words, { compiler: programCompiler(executeNative(program)), asset: (name) => assets[name] });
