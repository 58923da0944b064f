/** The asking thread's side of a job. */

import { CommandError } from "../../runtime/commands/errors.ts";
import type { Progress } from "../api.ts";
import type { Ending, Report } from "./messages.ts";

export interface Observer {
  print(isError: boolean, text: string): void;
  onProgress?: ((progress: Progress) => void) | undefined;
  signal?: AbortSignal | undefined;
}

/** Starts a worker on its job. It is stopped once the job has ended, however that is. */
export type Start = (hear: (report: Report) => void, fail: (error: unknown) => void) => { terminate(): unknown };

export async function supervise(start: Start, { print, onProgress, signal }: Observer): Promise<Ending> {
  signal?.throwIfAborted();
  const over = new AbortController();
  let worker: ReturnType<Start> | undefined;
  try {
    return await new Promise<Ending>((resolve, reject) => {
      signal?.addEventListener("abort", () => reject(signal.reason), { signal: over.signal });
      worker = start((report) => {
        if (over.signal.aborted) return;
        try {
          if (report.kind === "print") print(report.isError, report.text);
          if (report.kind === "progress") onProgress?.(report.progress);
          if (report.kind === "crashed") reject(new CommandError(report.exitCode, report.message));
          if (report.kind === "ended") resolve(report);
        } catch (error) {
          reject(error);
        }
      }, reject);
    });
  } finally {
    over.abort();
    await worker?.terminate();
  }
}
