/** Collects what `compile --json` prints, and makes results and errors of it. */

import { CommandError } from "../runtime/commands/errors.ts";
import type { Summary } from "./api.ts";

export class Transcript {
  private output = "";
  private readonly lines: string[] = [];
  /** The folder, with its last slash, that the given files were put in. It means nothing to the caller. */
  private readonly hidden: string;

  constructor(hidden: string) {
    this.hidden = hidden;
  }

  readonly print = (isError: boolean, text: string): void => {
    if (isError) this.lines.push(text);
    else this.output += text;
  };

  /** Throws the command's error, if it printed one. */
  result(): { summary: Summary; warnings: string[] } {
    const { error, bundle: _, ...summary } = JSON.parse(this.output);
    if (error) throw new CommandError(error.exitCode, this.plain(error.message));
    return { summary, warnings: this.lines.map((line) => this.plain(line.replace(/^warning: /, "").trimEnd())) };
  }

  private plain(message: string): string {
    return message.replaceAll(this.hidden, "");
  }
}
