/** The compiler as its program offers it to anyone: through its documented commands, .npy files and --json. */

import { execFile } from "node:child_process";
import { join } from "node:path";
import type { Compiler, ModelOptions, Summary } from "./compiler.ts";
import { CommandError, toolError } from "./errors.ts";
import { inTemporaryFolder, readFile, writeFile } from "./files.ts";
import type { Origin } from "./report.ts";
import { parseNpy, toNpy } from "./tensors/npy.ts";

/** Repeats the option for each value, and leaves it out for none. A flag is `true`. */
type Settings = Record<string, string[] | string | number | true | undefined>;

function settingsOf(model: ModelOptions): Settings {
  return {
    "--shape": model.shapes.map(([name, shape]) => `${name}=(${shape})`),
    "--typical": model.typical.map(([name, value]) => `${name}=${value}`),
    "--output": model.outputs,
    "--const": model.constants,
    "--ops": model.customOperators,
    "--member": model.member,
    "--signature": model.signature,
    "--first-nodes": model.firstNodes,
  };
}

/** Runs a command of the compiler, and gives what it printed on stdout, whatever its exit code. */
export type Execute = (words: string[]) => Promise<string>;

export function executeNative(program: string): Execute {
  return (words) =>
    new Promise((resolve, reject) => {
      execFile(program, words, { maxBuffer: Number.POSITIVE_INFINITY }, (failure, stdout) => {
        if (stdout && !failure?.signal) resolve(stdout);
        else reject(toolError(`webkiln ${words[0]} stopped: ${failure?.signal ?? failure?.code}`));
      });
    });
}

export function programCompiler(execute: Execute): Compiler {
  async function call<Reply>(command: string, operand: string, settings: Settings): Promise<Reply> {
    const options = Object.entries(settings).flatMap(([option, values]) =>
      [values || []].flat().flatMap((value) => (value === true ? [option] : [option, String(value)])),
    );
    const reply = JSON.parse(await execute([command, "--json", ...options, "--", operand]));
    if (reply.error) throw new CommandError(reply.error.exitCode, reply.error.message);
    return reply;
  }

  return {
    async compile(model, { backend, weights, precision, skippedPasses }, folder) {
      const build = {
        "--backend": backend,
        "--weights": weights,
        "--precision": precision,
        "--skip-pass": skippedPasses,
      };
      await call("compile", model.path, { ...settingsOf(model), ...build, "--no-measure": true, "-o": folder });
    },

    interpret: (model, inputs) =>
      inTemporaryFolder(async (folder) => {
        const given = inputs.map((input, i) => {
          const file = join(folder, `input_${i}.npy`);
          writeFile(file, toNpy(input));
          return `${input.name}=${file}`;
        });
        type Reply = { nodes: Origin[]; outputs: { name: string; file: string }[] };
        const reply = await call<Reply>("interpret", model.path, {
          ...settingsOf(model),
          "--input": given,
          "-o": folder,
        });
        return {
          nodes: reply.nodes,
          outputs: reply.outputs.map(({ name, file }) => ({ name, ...parseNpy(readFile(file)) })),
        };
      }),

    inspect: (folder, backends) => call<Summary>("inspect", folder, { "--backend": backends }),
  };
}
