/** A worker's side of a job. */

import type { CommandError } from "../../runtime/commands/errors.ts";
import type { Ending, Job, Report } from "./messages.ts";
import { runProgram } from "./program.ts";
import type { System } from "./system.ts";

/** Reports as the program goes, and gives the last report, for the caller to complete and send. */
export async function work({ module, words }: Job, system: System, send: (report: Report) => void): Promise<Report> {
  try {
    const exitCode = await runProgram(module, words, system, {
      print: (isError, text) => send({ kind: "print", isError, text }),
      progress: (progress) => send({ kind: "progress", progress }),
    });
    return { kind: "ended", exitCode } satisfies Ending;
  } catch (error) {
    const { message, exitCode } = error as CommandError;
    return { kind: "crashed", message, exitCode };
  }
}
