/** One way to talk to a worker, and from one, in a browser and in Node. */

import type { ImportModule } from "./manifest.ts";
import { isNode } from "./platform.ts";

export interface Channel<Sent> {
  postMessage(message: Sent, transfer?: Transferable[]): void;
}

export interface WorkerHandle<Sent> extends Channel<Sent> {
  terminate(): void;
  /** In Node: whether the worker keeps the process alive. */
  ref?(): void;
  unref?(): void;
}

interface Emitter {
  on(event: string, listener: (value: never) => void): void;
}

interface NodeThreads {
  Worker: new (url: URL, options: { execArgv: string[] }) => WorkerHandle<unknown> & Emitter;
  parentPort: Channel<unknown> & Emitter;
}

const unreadable = () => new Error("a message between the model's threads could not be read");

/** `onMessage` gets an Error in place of a message that could not be read. `onError` means that the worker has failed. */
export async function startWorker<Sent, Received>(
  url: string,
  importModule: ImportModule,
  onMessage: (message: Received | Error) => void,
  onError: (error: Error) => void,
): Promise<WorkerHandle<Sent>> {
  if (isNode()) {
    const threads = await importModule<NodeThreads>("node:worker_threads");
    // The parent's flags, such as --input-type or --test, are not meant for this script.
    const worker = new threads.Worker(new URL(url), { execArgv: [] });
    worker.on("message", onMessage);
    worker.on("messageerror", () => onMessage(unreadable()));
    worker.on("error", onError);
    worker.on("exit", () => onError(new Error("the model's worker has ended")));
    return worker;
  }
  // A worker's script must have the page's origin, but may import from any other.
  const foreign = new URL(url).origin !== location.origin;
  const script = foreign
    ? URL.createObjectURL(new Blob([`import ${JSON.stringify(url)}`], { type: "text/javascript" }))
    : url;
  const worker = new Worker(script, { type: "module" });
  worker.onmessage = (event) => {
    if (foreign) URL.revokeObjectURL(script);
    onMessage(event.data);
  };
  // Chromium's Worker has no `onmessageerror`.
  worker.addEventListener("messageerror", () => onMessage(unreadable()));
  worker.onerror = (event) => {
    event.preventDefault();
    onError(new Error(event.message || `the worker ${url} is missing, or the page's security headers forbid it`));
  };
  return worker;
}

/** In a worker: listens to whoever started it. An Error stands for a message that could not be read. */
export async function listenToParent<Sent, Received>(
  importModule: ImportModule,
  onMessage: (message: Received | Error, parent: Channel<Sent>) => void,
): Promise<void> {
  if (isNode()) {
    const { parentPort } = await importModule<NodeThreads>("node:worker_threads");
    parentPort.on("message", (message) => onMessage(message, parentPort));
    parentPort.on("messageerror", () => onMessage(unreadable(), parentPort));
  } else {
    const parent = self as unknown as Channel<Sent>;
    self.onmessage = (event) => onMessage(event.data, parent);
    self.onmessageerror = () => onMessage(unreadable(), parent);
  }
}

/** Calls `listener` as the visitor leaves the page and comes back to it, until the result is called. */
export function onPageTransition(listener: (type: string) => void): () => void {
  const types = isNode() ? [] : ["pagehide", "pageshow"];
  const hear = ({ type }: Event) => listener(type);
  for (const type of types) addEventListener(type, hear);
  return () => {
    for (const type of types) removeEventListener(type, hear);
  };
}

declare global {
  /** `import()` for the pieces that run as workers. `cmake/embed.cmake` adds it, with a comment that Vite must see. */
  const importDirectly: ImportModule;
}
