/** The worker that compiles for Node. */

import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type MessagePort, parentPort } from "node:worker_threads";
import { diskSystem } from "./disk-system.ts";
import type { NodeJob, Report } from "./messages.ts";
import { type System, withDownloads } from "./system.ts";
import { work } from "./work.ts";

const parent = parentPort as MessagePort;
const send = (report: Report) => parent.postMessage(report);

function withParentsDownloads(system: System, { folder, answered }: NonNullable<NodeJob["downloads"]>): System {
  return withDownloads(system, folder, (name) => {
    Atomics.store(answered, 0, 0);
    send({ kind: "wanted", name });
    Atomics.wait(answered, 0, 0);
  });
}

function notingReads(system: System, paths: Set<string>): System {
  return {
    ...system,
    // A link is a source as much as its target is, and so is a file that is missing.
    realPath(path) {
      paths.add(path);
      return system.realPath(path);
    },
    status(path) {
      try {
        return system.status(path);
      } catch (error) {
        paths.add(path);
        throw error;
      }
    },
    read(path) {
      paths.add(path);
      return system.read(path);
    },
    readPart(path, offset, into) {
      paths.add(path);
      system.readPart(path, offset, into);
    },
  };
}

parent.once("message", async (job: NodeJob) => {
  const paths = new Set<string>();
  const disk = notingReads(diskSystem(fileURLToPath(new URL("./cli.js", import.meta.url))), paths);
  const last = await work(job, job.downloads ? withParentsDownloads(disk, job.downloads) : disk, send);
  send(last.kind === "ended" ? { ...last, read: [...paths].map((path) => resolve(path)) } : last);
});
