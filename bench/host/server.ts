/** Serves the measuring page, its task and its files on loopback, and takes its answer. */

import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { createServer, type ServerResponse } from "node:http";
import { stripTypeScriptTypes } from "node:module";
import type { AddressInfo } from "node:net";
import { extname, join } from "node:path";
import { json } from "node:stream/consumers";
import type { Answer, Task } from "../protocol.ts";

const PAGE = `<!doctype html>
<title>webkiln benchmark</title>
<script type="importmap">{ "imports": { "@litertjs/wasm-utils": "/packages/@litertjs/wasm-utils/dist/index.js" } }</script>
<script type="module" src="/page/main.ts"></script>`;
const TYPES: Record<string, string> = {
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".ts": "text/javascript",
  ".json": "application/json",
  ".wasm": "application/wasm",
};

function sendFile(response: ServerResponse, file: string | undefined, loaded: Map<string, Buffer>): void {
  if (!file || !statSync(file, { throwIfNoEntry: false })?.isFile()) {
    response.writeHead(404).end();
    return;
  }
  response.setHeader("Content-Type", TYPES[extname(file)] ?? "application/octet-stream");
  const contents = loaded.get(file) ?? readFileSync(file);
  response.end(extname(file) === ".ts" ? stripTypeScriptTypes(contents.toString()) : contents);
}

/** A real server has processors of its own, so this one must spend as little of the browser's as it can. */
function loadFolders(folders: string[]): Map<string, Buffer> {
  const files = folders.flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)));
  return new Map(files.filter((file) => statSync(file).isFile()).map((file) => [file, readFileSync(file)]));
}

export async function serveTask(task: Task, folders: Record<string, string>) {
  const mounts = new Map(Object.entries(folders));
  const loaded = loadFolders(Object.values(folders));
  mounts.set("page", join(import.meta.dirname, "../page"));
  mounts.set("packages", join(import.meta.dirname, "../node_modules"));
  const { promise: answer, resolve } = Promise.withResolvers<Answer>();

  const server = createServer(async (request, response) => {
    response.setHeader("Cross-Origin-Opener-Policy", "same-origin");
    response.setHeader("Cross-Origin-Embedder-Policy", "require-corp");
    // Parsing the URL resolves any ".." before the path is split.
    const [, mount, ...rest] = new URL(request.url ?? "/", "http://localhost").pathname.split("/");
    if (mount === "") {
      response.setHeader("Content-Type", "text/html").end(PAGE);
    } else if (mount === "task") {
      response.end(JSON.stringify(task));
    } else if (mount === "answer") {
      resolve((await json(request)) as Answer);
      response.end();
    } else {
      const folder = mounts.get(mount);
      sendFile(response, folder && join(folder, ...rest), loaded);
    }
  });
  // Node would send its answer on a connection that timed out while a long run kept it from noticing.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    answer,
    close: () => server.close().closeAllConnections(),
  };
}
