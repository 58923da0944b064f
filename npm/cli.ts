#!/usr/bin/env node
/** The package's command. The commands that run bundles run here, and the others in webkiln.wasm. */

import { readFileSync } from "node:fs";
import type { Installation } from "../runtime/commands/command.ts";
import { CommandError, Fault } from "../runtime/commands/errors.ts";
import { printError } from "../runtime/commands/output.ts";
import { programCompiler } from "../runtime/commands/program-compiler.ts";
import { messageOf } from "../runtime/src/platform.ts";
import { runInNode } from "./engine/in-node.ts";

const installation: Installation = {
  asset: (name) => readFileSync(new URL(`pages/${name}`, import.meta.url), "utf8"),
  compiler: programCompiler(async (words) => {
    const output: string[] = [];
    await runInNode(words, { print: (isError, text) => isError || output.push(text) });
    return output.join("");
  }),
};

async function runInCompiler(words: string[]): Promise<number> {
  // A reader that has gone away, as after `| head`, is no failure of the command.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  try {
    const print = (isError: boolean, text: string) => (isError ? process.stderr : process.stdout).write(text);
    return (await runInNode(words, { print })).exitCode;
  } catch (error) {
    const exitCode = error instanceof CommandError ? error.exitCode : Fault.tool;
    printError(messageOf(error), exitCode, words.includes("--json"));
    return exitCode;
  }
}

const words = process.argv.slice(2);
// No option that may stand before the command takes a value.
const position = words.findIndex((word) => !word.startsWith("-"));
const name = words[position];
// Loading the commands that run bundles would take longer than compiling a small model.
const commands = name === "compile" ? undefined : await import("../runtime/commands/command-line.ts");
if (commands?.isCommand(name)) await commands.runAndExit([name, ...words.toSpliced(position, 1)], installation);
else process.exitCode = await runInCompiler(words);
