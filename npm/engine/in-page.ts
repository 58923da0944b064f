/** Runs the program in a worker, which keeps the page responsive, and gives all its memory back at the end. */

import { toolError } from "../../runtime/commands/errors.ts";
import { messageOf } from "../../runtime/src/platform.ts";
import type { Ending, PageJob } from "./messages.ts";
import { type Observer, type Start, supervise } from "./supervise.ts";

// Written out so that bundlers find and copy the two files.
const moduleUrl = () => new URL("./webkiln.wasm?no-inline", import.meta.url);
const workerUrl = () => new URL("./page-worker.js?no-inline", import.meta.url);

let compiled: Promise<WebAssembly.Module> | undefined;

async function fetchModule(): Promise<WebAssembly.Module> {
  try {
    const response = await fetch(moduleUrl());
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    // Not as a stream, which would need the server to know wasm's media type.
    return await WebAssembly.compile(await response.arrayBuffer());
  } catch (error) {
    compiled = undefined;
    throw toolError(`cannot load the compiler from ${moduleUrl()}: ${messageOf(error)}`);
  }
}

/** Begins to fetch the compiler, if nothing has yet. */
export function loadCompiler(): Promise<WebAssembly.Module> {
  compiled ??= fetchModule();
  compiled.catch(() => {});
  return compiled;
}

/** The job's files go to the worker, and are then empty here. */
export function runInPage(job: Omit<PageJob, "module">, observer: Observer): Promise<Ending> {
  const start: Start = (hear, fail) => {
    if (typeof Worker !== "function") throw toolError("compile starts a worker, which a service worker cannot do");
    // Next.js leaves out the origin.
    const url = new URL(workerUrl(), location.href);
    // A worker's script must have the page's origin, but may import from any other.
    const relay =
      url.origin !== location.origin &&
      URL.createObjectURL(new Blob([`import ${JSON.stringify(url)}`], { type: "text/javascript" }));
    const worker = new Worker(relay || url, { type: "module" });
    worker.onmessage = (event) => hear(event.data);
    worker.onerror = (event) => {
      event.preventDefault();
      fail(toolError(event.message || `the worker ${url} is missing, or the page's security headers forbid it`));
    };
    const buffers = [...job.files.values()].map(({ buffer }) => buffer as ArrayBuffer);
    loadCompiler()
      .then((module) => worker.postMessage({ ...job, module }, buffers))
      .catch(fail);
    return {
      terminate() {
        worker.terminate();
        if (relay) URL.revokeObjectURL(relay);
      },
    };
  };
  return supervise(start, observer);
}
