/** Fetches a bundle's files, verifies them, and tries again after a failure that may pass. */

import type { Bundle, BundleFile, ModuleFile } from "../manifest.ts";
import { isNode, messageOf } from "../platform.ts";
import { ContentHash } from "./hash.ts";

const RETRY_DELAYS_MS = [100, 400, 1200];
/** Small enough to stay in the processor's cache between the browser's copy and ours. */
const CHUNK_BYTES = 1 << 19;

/** A file did not arrive whole. */
export class DownloadError extends Error {
  readonly file: string;
  constructor(file: string, url: string, cause: string) {
    super(`cannot load ${file} from ${url}: ${cause}`);
    this.file = file;
  }
}

/** What went wrong with one attempt, and how many more it deserves. */
class Fault extends Error {
  readonly retries: number;
  constructor(message: string, retries: number) {
    super(message);
    this.retries = retries;
  }
}

/** Where a file's bytes go. */
export interface Destination {
  /** Undefined until `ready`. It is asked anew after every wait, since growing wasm memory detaches its views. */
  memory(): Uint8Array | undefined;
  ready?: Promise<unknown>;
  /** Is offered a whole file that came at once, as from a disk. `memory` may then give that, which saves a copy. */
  adopt?(whole: Uint8Array): void;
  /** Called with the number of bytes so far. */
  onBytes?(bytes: number): void;
}

/** Reading into one buffer spares the browser allocating, faulting in and collecting a second copy of the file. */
function reusingReader(body: ReadableStream<Uint8Array>) {
  try {
    const reader = body.getReader({ mode: "byob" });
    let buffer = new ArrayBuffer(CHUNK_BYTES);
    const read = async () => {
      const next = await reader.read(new Uint8Array(buffer));
      buffer = next.value?.buffer ?? buffer;
      return next;
    };
    return { read, cancel: () => reader.cancel() };
  } catch {
    // Only a byte stream has such a reader.
    return undefined;
  }
}

/** A chunk lasts only until the next is asked for, unless it is the whole file. They end early after `patienceMs`. */
export async function* chunksOf(file: BundleFile, { body }: Response, patienceMs?: number): AsyncGenerator<Uint8Array> {
  if (!body) return;
  // Safari cannot iterate over a stream.
  const reader = (file.bytes > CHUNK_BYTES && reusingReader(body)) || body.getReader();
  const cancel = () => reader.cancel().catch(() => {});
  const timer = patienceMs && setTimeout(cancel, patienceMs);
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } finally {
    clearTimeout(timer);
    cancel();
  }
}

/** Moves a file's bytes to their destination, and throws unless they are the right ones. */
export async function receive(file: BundleFile, chunks: AsyncIterable<Uint8Array>, to: Destination): Promise<void> {
  // Reading never waits for the destination: an unread response holds one of the browser's few connections.
  const waiting: Uint8Array[] = [];
  const hash = new ContentHash();
  let opening = "";
  let received = 0;
  let placed = 0;
  const place = (memory: Uint8Array | undefined) => {
    for (const chunk of memory ? waiting.splice(0) : []) {
      if (chunk !== memory) memory?.set(chunk, placed);
      placed += chunk.length;
    }
    if (memory) hash.advance(memory, placed);
    return memory;
  };
  for await (const chunk of chunks) {
    opening ||= String.fromCharCode(...chunk.subarray(0, 256));
    received += chunk.length;
    if (received > file.bytes) break;
    if (chunk.length === file.bytes && !chunk.byteOffset) to.adopt?.(chunk);
    const memory = to.memory();
    waiting.push(memory || chunk.length === file.bytes ? chunk : chunk.slice());
    place(memory);
    to.onBytes?.(received);
  }
  if (received === file.bytes) {
    await to.ready;
    const memory = place(to.memory());
    if (memory && hash.finish(memory) === file.hash) return;
  }
  // One more try gets past a bad copy in the HTTP cache.
  throw new Fault(diagnose(file, received, opening), 1);
}

/** JSON as the compiler writes it, whatever a formatter or a change of line endings has done to it since. */
async function* unformatted(file: BundleFile, chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const decoder = new TextDecoder();
  let text = "";
  let bytes = 0;
  for await (const chunk of chunks) {
    text += decoder.decode(chunk, { stream: true });
    bytes += chunk.length;
  }
  const respell = (token: string) => (token[0] === '"' ? JSON.stringify(JSON.parse(token)) : "");
  try {
    if (bytes !== file.bytes) text = text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\s+/g, respell);
  } catch {
    // It is no JSON, and `receive` will say what it is.
  }
  yield new TextEncoder().encode(text);
}

function diagnose(file: BundleFile, received: number, opening: string): string {
  if (/^[^<]{0,3}\s*<(!doctype|!--|html|head|body)/i.test(opening)) {
    return "the server sent an HTML page in its place; is the file deployed at that address?";
  }
  if (received < file.bytes)
    return `it is truncated, or from another build: ${received} of ${file.bytes} bytes arrived`;
  const detail = received > file.bytes ? `it is longer than ${file.bytes} bytes` : "its hash does not match";
  return `it is corrupt, or stale from another build: ${detail}`;
}

export class Files {
  readonly #bundle: Bundle;
  readonly #signal: AbortSignal | undefined;

  constructor(bundle: Bundle, signal?: AbortSignal) {
    this.#bundle = bundle;
    this.#signal = signal;
  }

  url(file: ModuleFile): string {
    return `${this.#bundle.urls[file.name]}`;
  }

  /** A file that `isKept` elsewhere skips the HTTP cache, where writing it costs more than a fast download does. */
  download(file: BundleFile, to: Destination, isKept = false): Promise<void> {
    const mode = (again: boolean) => (isKept ? "no-store" : again ? "reload" : "default");
    return this.#retrying(file, (again) => {
      const chunks = this.#open(file, mode(again));
      return receive(file, file.name.endsWith(".json") ? unformatted(file, chunks) : chunks, to);
    });
  }

  async bytes(file: BundleFile): Promise<Uint8Array<ArrayBuffer>> {
    const data = new Uint8Array(file.bytes);
    await this.download(file, { memory: () => data });
    return data;
  }

  async module<Module>(file: ModuleFile): Promise<Module> {
    const linked = this.#bundle.linked?.[file.name];
    if (linked) return linked() as Module;
    if ("ServiceWorkerGlobalScope" in globalThis)
      throw new Error("in a service worker, this needs the bundle's index.service-worker.js in place of its index.js");
    return this.#retrying(file, async (again) => {
      try {
        // Browsers remember a failed import by its address, fragment included.
        return await this.#bundle.importModule<Module>(this.url(file) + (again ? `#${Math.random()}` : ""));
      } catch (error) {
        throw new Fault(messageOf(error), isNode() ? 0 : RETRY_DELAYS_MS.length);
      }
    });
  }

  async *#open(file: BundleFile, cache: RequestCache): AsyncGenerator<Uint8Array> {
    const url = this.url(file);
    const local = isNode() && url.startsWith("file:");
    const blob = this.#bundle.blobs?.[file.name];
    // At once, since Chromium's streams of several large Blobs can stall for good.
    if (blob) return yield new Uint8Array(await blob.arrayBuffer());
    try {
      if (local) {
        const disk = await this.#bundle.importModule<{ readFile(url: URL): Promise<Uint8Array> }>("node:fs/promises");
        yield await disk.readFile(new URL(url));
        return;
      }
      const response = await fetch(url, { signal: this.#signal, cache });
      const { ok, status } = response;
      const transient = status >= 500 || status === 408 || status === 429;
      if (!ok) throw new Fault(`the server answered HTTP ${status}`, transient ? RETRY_DELAYS_MS.length : 0);
      yield* chunksOf(file, response);
    } catch (error) {
      if (error instanceof Fault) throw error;
      if (local) throw new Fault(messageOf(error), 0);
      throw new Fault(
        `the connection failed, was cut short or was blocked (${messageOf(error)})`,
        RETRY_DELAYS_MS.length,
      );
    }
  }

  async #retrying<Result>(file: ModuleFile, attempt: (again: boolean) => Promise<Result>): Promise<Result> {
    for (let failures = 0; ; failures++) {
      this.#signal?.throwIfAborted();
      try {
        return await attempt(failures > 0);
      } catch (fault) {
        if (!(fault instanceof Fault)) throw fault;
        if (failures >= fault.retries) {
          throw new DownloadError(file.name, this.url(file), fault.message);
        }
      }
      this.#signal?.throwIfAborted();
      await new Promise((resolve) => setTimeout(resolve, RETRY_DELAYS_MS[failures]));
    }
  }
}
