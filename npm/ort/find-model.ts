/** From what `InferenceSession.create` was given to a bundle. */

import type { InferenceSession } from "onnxruntime-common";
import type { BackendName } from "../../runtime/src/api.ts";
import type { Outline } from "./outline.ts";
import { HASH_DIGITS, type Load, REGISTRY, type Registered } from "./registry.ts";

type Bytes = Uint8Array<ArrayBuffer>;

export interface Request {
  model: Bytes;
  /** Its external data, by the names that the model has for them. */
  files: Record<string, Bytes>;
  backend: BackendName[];
  dim: Readonly<Record<string, number>>;
  /** For inputs that declare none. */
  shape?: Record<string, string>;
  /** Of the model and the files. An insecure page cannot compute them. */
  hashes: string[] | undefined;
}

/** A model that is compiled anew for each combination of ranks that it is run on. */
export interface Unranked extends Outline {
  compileFor(shape: Record<string, string>): Promise<Load>;
}

/** What differs between a page and Node. */
export interface Place {
  read(address: string): Promise<Uint8Array>;
  compile(request: Request): Promise<Load | Unranked>;
}

const registered = () => (globalThis as unknown as Record<symbol, Registered[]>)[Symbol.for(REGISTRY)] ?? [];

function registeredAt(address: string): Registered | undefined {
  if (!globalThis.location) return undefined;
  const { origin, pathname, search } = new URL(address, globalThis.document?.baseURI ?? location.href);
  if (origin !== location.origin || search) return undefined;
  return registered().findLast(({ path }) => path === pathname);
}

async function hashOf(bytes: Bytes): Promise<string> {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes), 0, HASH_DIGITS / 2);
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

async function bytesOf(place: Place, given: string | Blob | Uint8Array | ArrayBufferLike): Promise<Bytes> {
  const read =
    typeof given === "string" ? await place.read(given) : "arrayBuffer" in given ? await given.arrayBuffer() : given;
  const bytes = ArrayBuffer.isView(read) ? read : new Uint8Array(read);
  // Shared memory cannot be hashed.
  return bytes.buffer instanceof ArrayBuffer ? (bytes as Bytes) : new Uint8Array(bytes);
}

export async function findModel(
  place: Place,
  source: string | Uint8Array,
  backend: BackendName[],
  { externalData = [], freeDimensionOverrides: dim = {} }: InferenceSession.SessionOptions,
): Promise<Load | Unranked> {
  const atAddress = typeof source === "string" && registeredAt(source);
  if (atAddress) return atAddress.load;

  const named = externalData.map(async (file) => {
    const { path, data } =
      typeof file === "string" ? { path: file, data: file } : (file as { path: string; data: Blob });
    if (typeof path !== "string")
      throw new TypeError("externalData: each file needs the path that the model has for it");
    return [path.replace(/^\.\//, ""), await bytesOf(place, data)] as const;
  });
  const [model, entries] = await Promise.all([bytesOf(place, source), Promise.all(named)]);
  const hashes = crypto.subtle && (await Promise.all([model, ...entries.map(([, bytes]) => bytes)].map(hashOf)));
  // Two fine-tunings of one model may differ only in their external data.
  const alike = (known: Registered) =>
    known.hashes[0] === hashes?.[0] && hashes.every((hash) => known.hashes.includes(hash));
  return (
    registered().findLast(alike)?.load ??
    place.compile({ model, files: Object.fromEntries(entries), backend, dim, hashes })
  );
}
