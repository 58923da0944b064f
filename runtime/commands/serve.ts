/** `webkiln serve`. */

import { contentsPage, findContents, linkTo } from "./contents.ts";
import { listen, redirect, resolveInside, type Server, send, sendFile } from "./host/server.ts";

export interface ServeJob {
  folder: string;
  /** Tried in turn, until one is free. */
  ports: number[];
  json: boolean;
  /** The page for a bundle that has no index.html of its own. */
  page: string;
}

export async function serve({ folder, ports, json, page }: ServeJob): Promise<void> {
  const listenOn = (port: number) =>
    listen(port, async (path, request, response) => {
      const has = async (name: string) => (await resolveInside(folder, path + name)) !== undefined;
      const bareFolder = path.endsWith("/") && !(await has("index.html")) && (await resolveInside(folder, path));
      if (bareFolder) {
        if (await has("report.json")) return send(response, "index.html", page);
        const contents = (await findContents(bareFolder)).filter(Boolean);
        if (contents.length === 1) return redirect(response, linkTo(contents[0]));
        if (contents.length > 1) return send(response, "index.html", contentsPage(contents));
      }
      return sendFile(folder, path, request, response);
    });

  let server: Server | undefined;
  let refusal: NodeJS.ErrnoException | undefined;
  for (const port of ports) {
    server ??= await listenOn(port).catch((error) => {
      refusal = error;
      return undefined;
    });
  }
  if (!server) {
    const cause = refusal?.code === "EADDRINUSE" ? "it is in use" : refusal?.message;
    const message = `cannot listen on port ${ports[0]}: ${cause}\n  choose another with --port, or any with --port 0`;
    console.error(`error: ${message}`);
    if (json) console.log(JSON.stringify({ error: { message, exitCode: 2 } }));
    process.exit(2);
  }
  const url = `${server.origin}/`;
  const port = Number(new URL(url).port);
  console.log(json ? JSON.stringify({ url, port, folder }) : `Serving ${folder} at ${url} (Ctrl-C stops)`);
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(0));
}
