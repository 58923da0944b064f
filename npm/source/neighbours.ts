/** The files beside a model that has a URL, such as external data and shards. */

import { toolError } from "../../runtime/commands/errors.ts";

/** Whether a name from a model or a caller stays in the model's folder, on every system. */
export const staysInFolder = (name: string): boolean =>
  name.split(/[\\/]/).every((part) => part !== "" && part !== ".." && !/^[a-z]:/i.test(part));

/** It keeps the model's query, which may be what grants access. */
export function neighbourUrl(model: string | URL, name: string): URL | undefined {
  if (!staysInFolder(name)) return undefined;
  const url = new URL(name.split("/").map(encodeURIComponent).join("/"), model);
  url.search = new URL(model).search;
  return url;
}

/** A failure that says nothing of whether the file exists is an error. */
export function isAbsent(url: URL, status: number): boolean {
  if (status === 404 || status === 410) return true;
  if (status >= 400) throw toolError(`cannot fetch ${url}: HTTP ${status}`);
  return false;
}
