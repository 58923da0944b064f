/** Serves the measuring page, its task and its files on loopback, and takes its answer. */

import { readdirSync, readFileSync, statSync } from "node:fs";
import { stripTypeScriptTypes } from "node:module";
import { join, posix } from "node:path";
import { json } from "node:stream/consumers";
import { ISOLATED, listen, refuse, send } from "../../runtime/commands/host/server.ts";
import type { Answer, AnyTask } from "../protocol.ts";

const pageOf = (script: string) => `<!doctype html>
<title>webkiln benchmark</title>
<script type="importmap">{ "imports": { "@litertjs/wasm-utils": "/packages/@litertjs/wasm-utils/dist/index.js" } }</script>
<script type="module" src="/page/${script}"></script>`;

/** A real server has processors of its own, so this one must spend as little of the browser's as it can. */
function loadFolders(folders: string[]): Map<string, Buffer> {
  const files = folders.flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)));
  return new Map(files.filter((file) => statSync(file).isFile()).map((file) => [file, readFileSync(file)]));
}

export async function serveTask<Result>(task: AnyTask, folders: Record<string, string>, script: string) {
  const mounts = new Map(Object.entries(folders));
  const loaded = loadFolders(Object.values(folders));
  mounts.set("page", join(import.meta.dirname, "../page"));
  mounts.set("runtime", join(import.meta.dirname, "../../runtime"));
  mounts.set("packages", join(import.meta.dirname, "../node_modules"));
  const { promise: answer, resolve } = Promise.withResolvers<Answer<Result>>();

  const server = await listen(
    0,
    async (path, request, response) => {
      // Normalising resolves any ".." before the path is split.
      const [, mount, ...rest] = posix.normalize(path).split("/");
      if (mount === "") return send(response, "page.html", pageOf(script));
      if (mount === "task") return send(response, "task.json", JSON.stringify(task));
      if (mount === "answer") {
        resolve((await json(request)) as Answer<Result>);
        return send(response, "receipt", "");
      }
      const folder = mounts.get(mount);
      const file = folder && join(folder, ...rest);
      if (!file || !statSync(file, { throwIfNoEntry: false })?.isFile()) return refuse(response, 404, "No such file.");
      if ("visits" in task) response.setHeader("Cache-Control", "max-age=3600");
      const contents = loaded.get(file) ?? readFileSync(file);
      if (file.endsWith(".ts")) return send(response, "module.js", stripTypeScriptTypes(contents.toString()));
      send(response, file, contents);
    },
    ISOLATED,
  );
  return { url: `${server.origin}/`, answer, close: server.close };
}
