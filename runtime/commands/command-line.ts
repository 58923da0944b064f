/** The commands that run bundles, from their words to their exit code. */

import { messageOf } from "../src/platform.ts";
import { SyntaxMistake } from "./arguments/options.ts";
import { asksForHelp, helpFor, parse } from "./arguments/syntax.ts";
import { bench } from "./bench.ts";
import { check } from "./check/check.ts";
import { type Command, type Installation, Verdict } from "./command.ts";
import { compare } from "./compare.ts";
import { CommandError, Fault, toolError, usageError } from "./errors.ts";
import { Host } from "./host/host.ts";
import { download } from "./hub/download.ts";
import { flush, printError, printJson, printLine, printWarning, reserveTerminal } from "./output.ts";
import { run } from "./run.ts";
import { serve } from "./serve/serve.ts";
import { validate } from "./validate.ts";

const COMMANDS = new Map<string, Command>(Object.entries({ run, check, compare, bench, serve, validate, download }));

export const isCommand = (name: string): boolean => COMMANDS.has(name);

async function carryOut([name, ...words]: string[], installation: Installation): Promise<number> {
  const command = COMMANDS.get(name);
  if (!command) throw usageError(`there is no command ${name}`);
  if (asksForHelp(command, words)) {
    const help = helpFor(name, command);
    if (words.includes("--json")) printJson({ help });
    else printLine(help);
    return Verdict.done;
  }
  const { node } = process.versions;
  if (Number.parseInt(node, 10) < 20)
    throw toolError(`webkiln ${name} cannot run in Node ${node}\n  install Node 20 or later`);
  const host = new Host(() => installation.asset("task.js"));
  try {
    return await command.perform(parse(name, command, words), { ...installation, host });
  } catch (error) {
    throw error instanceof SyntaxMistake ? usageError(`${error.message}\n  see: webkiln ${name} --help`) : error;
  } finally {
    await host.close();
  }
}

/** `words` start with the command's name. It prints any error, and resolves to the exit code. */
async function runCommandLine(words: string[], installation: Installation): Promise<number> {
  try {
    return await carryOut(words, installation);
  } catch (thrown) {
    const error =
      thrown instanceof CommandError
        ? thrown
        : new CommandError(Fault.internal, `a bug in webkiln: ${messageOf(thrown)}`);
    printError(error.message, error.exitCode, words.includes("--json"));
    return error.exitCode;
  }
}

/**
 * Runs the command line as this process's whole work. Code in a bundle may end the process early, by throwing where
 * nothing catches, by waiting for ever or by `process.exit`. Node's own code for that could read as a verdict.
 */
export async function runAndExit(words: string[], installation: Installation): Promise<never> {
  const INTERRUPTED = 130;
  const stopped = (status: number) => {
    if (status === INTERRUPTED) return;
    printError(`Node stopped with status ${status}`, Fault.tool, words.includes("--json"));
    process.exitCode = Fault.tool;
  };
  reserveTerminal();
  process.on("exit", stopped);
  process.on("uncaughtException", (error) => {
    printWarning(error?.stack ?? messageOf(error));
    process.exit(1);
  });
  const exitCode = await runCommandLine(words, installation);
  await flush();
  process.off("exit", stopped);
  process.exit(exitCode);
}
