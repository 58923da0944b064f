/** Everything that the commands print goes through here, so that no name from a model can drive the terminal. */

import { toJson } from "./json.ts";

// Taken now, since `reserveTerminal` replaces them.
const toStdout = process.stdout.write.bind(process.stdout);
const toStderr = process.stderr.write.bind(process.stderr);

/** Ends the line, and spells out each control character but a tab or a line break. */
function harmless(line: string): string {
  const spell = (control: string) => `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`;
  return `${line.replace(/[^\t\n -~\u0080-\uffff]/g, spell)}\n`;
}

export const printLine = (line = ""): void => void toStdout(harmless(line));
export const printWarning = (message: string): void => void toStderr(harmless(`warning: ${message}`));

export function printJson(value: object, indent = 2): void {
  printLine(toJson(value, indent).replaceAll("\x7f", "\\u007f"));
}

export function printError(message: string, exitCode: number, json: boolean): void {
  toStderr(harmless(`error: ${message}`));
  if (json) printJson({ error: { message, exitCode } });
}

/** Lines up the cells of each column. The letters of `alignment` say which side: "l" or "r". */
export function printTable(rows: string[][], alignment: string): void {
  const widths = [...alignment].map((_, i) => rows.reduce((most, row) => Math.max(most, row[i]?.length ?? 0), 0));
  for (const row of rows) {
    const cells = row.map((cell, i) => `  ${alignment[i] === "r" ? cell.padStart(widths[i]) : cell.padEnd(widths[i])}`);
    printLine(cells.join("").replace(/ +$/, "").replaceAll("\n", "\\n"));
  }
}

/**
 * Keeps the terminal for the functions above. Bundles run in this process, and whatever one prints, such as a custom
 * kernel's `console.log`, becomes a warning, so that it cannot spoil the JSON on stdout.
 */
export function reserveTerminal(): void {
  for (const stream of [process.stdout, process.stderr]) {
    // A reader that has gone away, as after `| head`, is no failure of the command.
    stream.on("error", () => {});
    stream.write = (chunk: string | Uint8Array, ...rest: unknown[]) => {
      printWarning(Buffer.from(chunk).toString().trimEnd());
      rest.find((argument) => typeof argument === "function")?.();
      return true;
    };
  }
}

/** Resolves once all that was printed has left the process. */
export async function flush(): Promise<void> {
  for (const write of [toStdout, toStderr]) await new Promise((done) => write("", done));
}
