/** The worker that compiles for a page. */

import { toolError } from "../../runtime/commands/errors.ts";
import { isAbsent, neighbourUrl } from "../source/neighbours.ts";
import { memorySystem } from "./memory-system.ts";
import type { PageJob, Report } from "./messages.ts";
import { type System, withDownloads } from "./system.ts";
import { work } from "./work.ts";

const parent = self as unknown as { postMessage(report: Report, transfer?: Transferable[]): void };

/** The compiler cannot wait for a promise, and a worker may block. */
function download(url: URL): Uint8Array | undefined {
  const request = new XMLHttpRequest();
  request.open("GET", url, false);
  request.responseType = "arraybuffer";
  try {
    request.send();
  } catch {
    throw toolError(`cannot fetch ${url}: the connection failed`);
  }
  return isAbsent(url, request.status) ? undefined : new Uint8Array(request.response);
}

function withNeighbours(system: System, { folder, url }: NonNullable<PageJob["downloads"]>): System {
  return withDownloads(system, folder, (name) => {
    const address = neighbourUrl(url, name);
    const contents = address && download(address);
    if (contents) system.write(folder + name, contents);
  });
}

self.onmessage = async ({ data: job }: MessageEvent<PageJob>) => {
  const memory = memorySystem(job.files);
  const system = job.downloads ? withNeighbours(memory, job.downloads) : memory;
  const last = await work(job, system, (report) => parent.postMessage(report));
  if (last.kind !== "ended" || last.exitCode !== 0) return parent.postMessage(last);
  const names = memory.list(job.output).sort();
  const files = new Map(names.map((name) => [name, memory.read(`${job.output}/${name}`)]));
  parent.postMessage(
    { ...last, files },
    [...files.values()].map(({ buffer }) => buffer as ArrayBuffer),
  );
};
