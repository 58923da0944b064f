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

interface DataFile {
  /** As the model names it. */
  path: string;
  data: string | Blob | Uint8Array | ArrayBufferLike;
}

/** The compiler read the model's data from beside it, so an address says nothing of data that is elsewhere. */
function registeredAt(address: string, files: DataFile[]): Registered | undefined {
  if (!globalThis.location) return undefined;
  const locate = (link: string) => new URL(link, globalThis.document?.baseURI ?? location.href);
  const url = locate(address);
  const isBeside = ({ path, data }: DataFile) =>
    typeof data === "string" && locate(data).href === new URL(path, url).href;
  if (url.origin !== location.origin || url.search || !files.every(isBeside)) return undefined;
  return registered().findLast(({ path }) => path === url.pathname);
}

function dataFileOf(given: unknown): DataFile {
  const file = typeof given === "string" ? { path: given, data: given } : (given as DataFile);
  if (typeof file.path === "string") return file;
  throw new TypeError("externalData: each file needs the path that the model has for it");
}

async function hashOf(bytes: Bytes): Promise<string> {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes), 0, HASH_DIGITS / 2);
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

async function bytesOf(place: Place, given: DataFile["data"]): Promise<Bytes> {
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
  const files = externalData.map(dataFileOf);
  const atAddress = typeof source === "string" && registeredAt(source, files);
  if (atAddress) return atAddress.load;

  const named = files.map(async ({ path, data }) => [path.replace(/^\.\//, ""), await bytesOf(place, data)] as const);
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
