/** The HTTP server of the commands, the benchmarks and the tests. It listens on the loopback interface alone. */

import { once } from "node:events";
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { extname } from "node:path";
import { pipeline } from "node:stream/promises";
import { resolveInside } from "./containment.ts";

/** The headers that make a page cross-origin isolated, which threads need. */
export const ISOLATED = { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" };

const DEFAULT_HEADERS = {
  ...ISOLATED,
  "Cross-Origin-Resource-Policy": "same-origin",
  "X-Content-Type-Options": "nosniff",
  "Cache-Control": "no-cache",
};

const MEDIA_TYPES = new Map([
  [".html", "text/html; charset=utf-8"],
  [".js", "text/javascript; charset=utf-8"],
  [".mjs", "text/javascript; charset=utf-8"],
  [".css", "text/css; charset=utf-8"],
  [".txt", "text/plain; charset=utf-8"],
  [".json", "application/json"],
  [".wasm", "application/wasm"],
  [".svg", "image/svg+xml"],
  [".png", "image/png"],
  [".jpg", "image/jpeg"],
  [".jpeg", "image/jpeg"],
  [".webp", "image/webp"],
  [".mp4", "video/mp4"],
  [".webm", "video/webm"],
]);

/** Answers a request for the decoded `path`. */
export type Handler = (path: string, request: IncomingMessage, response: ServerResponse) => Promise<void> | void;

export interface Server {
  origin: string;
  close(): void;
}

function writeHead(response: ServerResponse, status: number, name: string, length: number): void {
  const type = MEDIA_TYPES.get(extname(name).toLowerCase()) ?? "application/octet-stream";
  response.writeHead(status, { "Content-Type": type, "Content-Length": length });
}

/** Sends `contents` with the media type of a file called `name`. */
export function send(response: ServerResponse, name: string, contents: string | Uint8Array, status = 200): void {
  writeHead(response, status, name, Buffer.byteLength(contents));
  response.end(contents);
}

export function redirect(response: ServerResponse, link: string): void {
  response.writeHead(302, { Location: link }).end();
}

export function refuse(response: ServerResponse, status: number, reason: string): void {
  send(response, "refusal.txt", `${reason}\n`, status);
}

export async function sendFile(folder: string, path: string, request: IncomingMessage, response: ServerResponse) {
  if (request.method !== "GET" && request.method !== "HEAD") return refuse(response, 405, "Only GET and HEAD.");
  const name = path.endsWith("/") ? `${path}index.html` : path;
  const file = await resolveInside(folder, name);
  const status = file === undefined ? undefined : await stat(file);
  if (status?.isDirectory() && name === path) {
    const lastPart = encodeURIComponent(path.slice(path.lastIndexOf("/") + 1));
    return redirect(response, `./${lastPart}/`);
  }
  if (file === undefined || !status?.isFile()) return refuse(response, 404, "No such file.");
  writeHead(response, 200, name, status.size);
  if (request.method === "HEAD") response.end();
  else await pipeline(createReadStream(file), response);
}

/** Port 0 takes any free one. Every answer has the `headers`. */
export async function listen(
  port: number,
  handle: Handler,
  headers: Record<string, string> = DEFAULT_HEADERS,
): Promise<Server> {
  const server = createServer(async (request, response) => {
    response.setHeaders(new Map(Object.entries(headers)));
    // A site that points its own name at 127.0.0.1 would otherwise read the folder through the user's browser.
    if (!/^(127\.0\.0\.1|\[::1\]|([\w-]+\.)*localhost)(:\d+)?$/i.test(request.headers.host ?? "localhost")) {
      return refuse(response, 403, "This server answers only to localhost.");
    }
    try {
      await handle(decodeURIComponent((request.url ?? "/").replace(/\?.*/s, "")), request, response);
    } catch (error) {
      if (response.headersSent) response.destroy();
      else refuse(response, error instanceof URIError ? 400 : 500, "Cannot answer this request.");
    }
  });
  // Node would answer on a connection that timed out while a long run kept it from noticing.
  server.keepAliveTimeout = 0;
  await once(server.listen(port, "127.0.0.1"), "listening");
  return {
    origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
