/** From what `compile` was given to files with names. */

import { toolError, usageError } from "../../runtime/commands/errors.ts";
import { classOf, messageOf } from "../../runtime/src/platform.ts";
import type { Bytes, CompileOptions } from "../api.ts";
import { isAbsent, staysInFolder } from "./neighbours.ts";

export type Contents = Uint8Array | Blob | Response;

export interface Gathered {
  /** The model's, among `files`. */
  name: string;
  files: Map<string, Contents>;
  /** Beside which its other files may be. */
  url?: URL | undefined;
}

const UNNAMED = "model";

function contentsOf(bytes: Bytes, what: string): Uint8Array | Blob {
  if (ArrayBuffer.isView(bytes)) return new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  if (classOf(bytes).endsWith("ArrayBuffer")) return new Uint8Array(bytes as ArrayBuffer);
  if (["Blob", "File"].includes(classOf(bytes))) return bytes as Blob;
  throw usageError(`${what}, and not ${classOf(bytes)}`);
}

/** Gives nothing for a file that the server does not have. */
export async function download(url: URL, signal?: AbortSignal): Promise<Response | undefined> {
  const response = await fetch(url, { signal: signal ?? null }).catch((error) => {
    signal?.throwIfAborted();
    throw toolError(`cannot fetch ${url}: ${messageOf(error.cause ?? error)}`);
  });
  return isAbsent(url, response.status) ? undefined : response;
}

const usableName = (name: string | undefined) =>
  name && /^[^\\/:*?"<>|]+$/.test(name) && staysInFolder(name) ? name : UNNAMED;

export async function gather(source: Bytes | URL, { files = {}, signal }: CompileOptions): Promise<Gathered> {
  const given =
    Symbol.iterator in files ? Array.from(files, (file) => [file.name, file] as const) : Object.entries(files);
  const gathered = new Map<string, Contents>();
  for (const [name, bytes] of given) {
    if (typeof name !== "string" || !staysInFolder(name)) {
      throw usageError(`files has the name ${JSON.stringify(name)}, which is not one in the model's folder`);
    }
    gathered.set(name.replaceAll("\\", "/"), contentsOf(bytes, `${name} must be bytes or a Blob`));
  }
  if (classOf(source) !== "URL") {
    const contents = contentsOf(source as Bytes, "the model must be bytes, a Blob, a URL or a path");
    const name = usableName((source as File).name);
    return { name, files: gathered.set(name, contents) };
  }
  const url = source as URL;
  const response = await download(url, signal);
  if (!response) throw usageError(`cannot read ${url}: the server has no such file`);
  const hasFolder = url.pathname.startsWith("/");
  const name = usableName(hasFolder ? url.pathname.split("/").at(-1) : undefined);
  return { name, files: gathered.set(name, response), url: hasFolder ? url : undefined };
}
