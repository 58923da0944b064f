/** Runs the program in a worker thread, which keeps this one free, and gives all its memory back at the end. */

import { readFile } from "node:fs/promises";
import { SHARE_ENV, Worker } from "node:worker_threads";
import { toolError } from "../../runtime/commands/errors.ts";
import type { Ending, NodeJob, Report } from "./messages.ts";
import { type Observer, type Start, supervise } from "./supervise.ts";

/** Makes a missing file under `folder` exist, if it can. `name` counts from there. */
export interface Downloads {
  folder: string;
  fetch(name: string): Promise<void>;
}

/** Beside the script that this is bundled into. Spelled so that bundlers of server code leave the files where they are. */
const beside = (name: string) => new URL(name, import.meta.url);

let compiled: Promise<WebAssembly.Module> | undefined;

export function runInNode(words: string[], observer: Observer, downloads?: Downloads): Promise<Ending> {
  compiled ??= readFile(beside("webkiln.wasm")).then((bytes) => WebAssembly.compile(bytes));
  const loading = compiled;
  const answered = new Int32Array(new SharedArrayBuffer(4));
  const answer = () => {
    Atomics.store(answered, 0, 1);
    Atomics.notify(answered, 0);
  };
  const start: Start = (hear, fail) => {
    // The parent's flags, such as --test, are not meant for this script. Deep graphs need the stack.
    const worker = new Worker(beside("node-worker.js"), {
      execArgv: [],
      env: SHARE_ENV,
      resourceLimits: { stackSizeMb: 16 },
    });
    worker.on("message", (report: Report) => {
      if (report.kind === "wanted") downloads?.fetch(report.name).then(answer, fail);
      else hear(report);
    });
    worker.on("error", fail);
    worker.on("exit", (status) => fail(toolError(`the compiler's thread stopped with status ${status}`)));
    const job = (module: WebAssembly.Module): NodeJob => ({
      module,
      words,
      downloads: downloads && { folder: downloads.folder, answered },
    });
    loading.then((module) => worker.postMessage(job(module)), fail);
    return worker;
  };
  return supervise(start, observer);
}
