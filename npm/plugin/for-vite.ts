// Vite's hooks: for a page's build, a server's build and the development server.

import { existsSync, readFileSync } from "node:fs";
import { posix, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { Plugin, ResolvedConfig, ViteDevServer } from "vite";
import type { Options } from "./api.ts";
import { cacheFolder } from "./compiling.ts";
import { type Asset, modelCode, nameForNode } from "./model.ts";
import { MAYBE_MODEL, withSlashes } from "./specifiers.ts";
import { importOf, resolveModel, VIRTUAL_ID } from "./virtual-modules.ts";

/** Stands for a file in a server's build, until it is known which chunk refers to it. */
const SERVER_FILE = /__WEBKILN_FILE__([\w.-]+)/g;

export function viteHooks(options: Options): Partial<Plugin> {
  let config: ResolvedConfig;
  let server: ViteDevServer | undefined;
  /** The modules that were made from each file, or refused for it. */
  const dependents = new Map<string, Set<string>>();
  const serverFiles = new Map<string, string>();
  const serverPath = (name: string) => posix.join(config.build.assetsDir, name);

  /** Vite copies what a page's code names in this way, and knows where it will be served. */
  const inPage = ({ path }: Asset) => `new URL(${JSON.stringify(`${withSlashes(path)}?no-inline`)}, import.meta.url)`;
  const inCache = ({ path }: Asset) => JSON.stringify(pathToFileURL(path));
  function inServerBuild({ name, path }: Asset) {
    serverFiles.set(nameForNode(name), path);
    return `new URL("__WEBKILN_FILE__${nameForNode(name)}", import.meta.url)`;
  }

  return {
    enforce: "pre",
    // A worker is built apart, with only these plugins.
    config: () => ({ worker: { plugins: () => [{ name: "webkiln", ...viteHooks(options) }] } }),
    configResolved(resolved) {
      config = resolved;
      config.server.fs.allow.push(withSlashes(cacheFolder(options, resolve(config.root))));
    },
    configureServer(started) {
      server = started;
    },
    resolveId: {
      filter: { id: MAYBE_MODEL },
      handler(specifier, importer) {
        // Vite names the page as the importer of whatever a visitor asks the server for.
        const isVisitors =
          server && this.environment.config.consumer === "client" && /^[^?]*\.html$/.test(importer ?? "");
        return isVisitors ? null : resolveModel(this as never, specifier, importer);
      },
    },
    load: {
      filter: { id: VIRTUAL_ID },
      async handler(id) {
        const model = importOf(id);
        if (!model) return null;
        const watch = (path: string) => {
          const file = withSlashes(path);
          dependents.set(file, new Set(dependents.get(file)).add(id));
          // The development server takes a watched file for an import, which a missing one would fail.
          if (!server || existsSync(path)) this.addWatchFile(file);
          else server.watcher.add(path);
        };
        const build = { root: resolve(config.root), options, watch, warn: (message: string) => this.warn(message) };
        const staysInCache = config.command === "serve";
        const onServer = staysInCache ? inCache : inServerBuild;
        const address = this.environment.config.consumer === "client" ? inPage : onServer;
        return modelCode(model, build, { address, specifier: withSlashes, staysInCache });
      },
    },
    /** Vite's own graph lacks the sources of a model that was refused. A reload also frees the old model's memory. */
    hotUpdate({ file, modules, timestamp }) {
      const { moduleGraph, hot } = this.environment;
      const models = [...(dependents.get(file) ?? [])].flatMap((id) => moduleGraph.getModuleById(id) ?? []);
      if (!models.length) return;
      for (const module of [...models, ...modules]) moduleGraph.invalidateModule(module, new Set(), timestamp, true);
      hot.send({ type: "full-reload" });
      return [];
    },
    renderChunk(code, chunk) {
      if (!chunk.moduleIds.some(importOf) || this.environment.config.consumer === "client") return null;
      const folder = posix.dirname(chunk.fileName);
      const place = (_: string, name: string) => `./${posix.relative(folder, serverPath(name))}`;
      return { code: code.replace(SERVER_FILE, place), map: null };
    },
    // Vite drops the assets of a server's build, so these come after that.
    generateBundle: {
      order: "post",
      handler(_, output) {
        if (this.environment.config.consumer === "client") return;
        const code = Object.values(output).flatMap((file) => (file.type === "chunk" ? file.code : []));
        for (const [name, path] of serverFiles) {
          if (!code.some((text) => text.includes(name))) continue;
          this.emitFile({ type: "asset", fileName: serverPath(name), source: readFileSync(path) });
        }
      },
    },
  };
}
