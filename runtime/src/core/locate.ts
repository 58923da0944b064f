/** Works out the address of each of a bundle's files. */

import type { Bundle } from "../manifest.ts";
import { isNode } from "../platform.ts";

const WINDOWS_PATH = /^([a-z]:[\\/]|\\\\)/i;

/** A string names a folder, so its `#`, and a `%` or `?` that starts no escape or query, are part of a name. */
const escapeNames = (address: string) => address.replace(/#|%(?![\da-f]{2})|\?(?![^/?#=]+=)/gi, encodeURIComponent);

async function folderAt(base: string | URL, { importModule }: Bundle): Promise<URL> {
  let address = `${base}`;
  if (typeof base === "string" && isNode() && !/^(https?|file):/i.test(base)) {
    const node = await importModule<{ pathToFileURL(path: string, options: object): URL }>("node:url");
    address = node.pathToFileURL(base, { windows: WINDOWS_PATH.test(base) || undefined }).href;
  } else if (typeof base === "string") {
    address = escapeNames(base);
  }
  const folder = new URL(address, globalThis.document?.baseURI ?? globalThis.location?.href);
  if (!folder.pathname.endsWith("/")) folder.pathname += "/";
  return folder;
}

/** Those of a bundle that is handed to a worker are final already. */
export async function locate(bundle: Bundle, baseUrl?: string | URL): Promise<Bundle> {
  const written = Object.entries(bundle.urls).map(([name, url]) => [name, `${url}`.replace("?no-inline", "")]);
  // Where it imitates a page, Vitest rewrites the addresses to those of a server that does not exist.
  const isRewritten = isNode() && written.some(([, url]) => url.startsWith("http"));
  const base = baseUrl || (isRewritten && bundle.folder);
  const folder = base && (await folderAt(base, bundle));
  // Next.js leaves out the origin, without which no worker can be started.
  const whole = (url: string) => (url[0] === "/" && !isNode() ? new URL(url, location.href).href : url);
  const urls = written.map(([name, url]) => [name, folder ? new URL(name + folder.search, folder).href : whole(url)]);
  return { ...bundle, urls: Object.fromEntries(urls) };
}
