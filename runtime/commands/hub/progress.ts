import { writeSync } from "node:fs";
import { isatty } from "node:tty";
import type { HubFile } from "./client.ts";

const LEAST_SHOWN_BYTES = 1e6;

/** Passes the chunks on, and shows how far a large file is: in place on a terminal, and by quarters in a log. */
export async function* withProgress(descriptor: number, file: HubFile, chunks: AsyncIterable<Uint8Array>) {
  const onTerminal = isatty(descriptor);
  const step = onTerminal ? 1 : 25;
  let [received, shown] = [0, -1];
  const write = (text: string) => {
    try {
      if (file.size >= LEAST_SHOWN_BYTES) writeSync(descriptor, text);
    } catch {
      // Nobody is watching, which is no reason to stop.
    }
  };
  try {
    for await (const chunk of chunks) {
      received += chunk.length;
      const percent = Math.floor((100 * received) / file.size / step) * step;
      if (percent !== shown) {
        const line = `downloading ${file.path}: ${percent}% of ${(file.size / 1e6).toFixed(1)} MB`;
        write(onTerminal ? `\r${line}` : `${line}\n`);
      }
      shown = percent;
      yield chunk;
    }
  } finally {
    if (onTerminal) write("\n");
  }
}
