/** `webkiln serve`. */

import { once } from "node:events";
import { realpathSync } from "node:fs";
import { basename } from "node:path";
import { integerIn } from "../arguments/options.ts";
import { type Command, type Installation, Verdict } from "../command.ts";
import { usageError } from "../errors.ts";
import { isFolder } from "../files.ts";
import { resolveInside } from "../host/containment.ts";
import { type Handler, listen, redirect, type Server, send, sendFile } from "../host/server.ts";
import { printJson, printLine } from "../output.ts";
import { isBundle } from "../report.ts";
import { contentsPage, findContents, holdsPageOrBundle, linkTo } from "./contents.ts";

const FIRST_PORT = 8080;
const PORTS_TRIED = 20;

/** The page for a bundle that has no index.html of its own. */
function bundlePage(folder: string, asset: Installation["asset"]): string {
  const data = JSON.stringify({ title: basename(realpathSync(folder)) }).replaceAll("<", "\\u003c");
  const parts = { style: asset("page.css"), script: asset("serve.js"), data };
  return asset("page.html").replace(/@(style|script|data)@/g, (_mark, name: keyof typeof parts) => parts[name]);
}

function handlerFor(folder: string, page: string): Handler {
  return async (path, request, response) => {
    const has = async (name: string) => (await resolveInside(folder, path + name)) !== undefined;
    const bareFolder = path.endsWith("/") && !(await has("index.html")) && (await resolveInside(folder, path));
    if (bareFolder) {
      if (await has("report.json")) return send(response, "index.html", page);
      const contents = (await findContents(bareFolder)).filter(Boolean);
      if (contents.length === 1) return redirect(response, linkTo(contents[0]));
      if (contents.length > 1) return send(response, "index.html", contentsPage(contents));
    }
    return sendFile(folder, path, request, response);
  };
}

async function listenFrom(first: number, count: number, handler: Handler): Promise<Server> {
  let cause = "";
  for (let port = first; port < first + count; port++) {
    try {
      return await listen(port, handler);
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      cause = code === "EADDRINUSE" ? "it is in use" : message;
    }
  }
  throw usageError(`cannot listen on port ${first}: ${cause}\n  choose another with --port, or any with --port 0`);
}

const options = { port: integerIn("N", 0, 65535, "0 takes any; default: the first free one from 8080") };

export const serve: Command<typeof options> = {
  purpose: "Serve a folder on this machine, with the headers that threads need",
  operands: { DIR: "A bundle, or a site that holds one" },
  options,
  examples: ["resnet --port 8080"],

  async perform({ operands: [folder], port, json }, { asset }) {
    if (!isFolder(folder)) throw usageError(`cannot serve ${folder}: no such folder`);
    if (!isBundle(folder) && !(await holdsPageOrBundle(folder))) {
      throw usageError(`${folder} is not a bundle, and holds neither a bundle nor a page`);
    }
    const handler = handlerFor(folder, bundlePage(folder, asset));
    const server = await listenFrom(port ?? FIRST_PORT, port === undefined ? PORTS_TRIED : 1, handler);
    const stopped = Promise.race(["SIGINT", "SIGTERM"].map((signal) => once(process, signal)));
    const url = `${server.origin}/`;
    if (json) printJson({ url, port: Number(server.origin.split(":")[2]), folder }, 0);
    else printLine(`Serving ${folder} at ${url} (Ctrl-C stops)`);
    await stopped;
    server.close();
    return Verdict.done;
  },
};
