// Rollup's hooks. The bundle's files become assets.

import { readFile } from "node:fs/promises";
import type { Plugin } from "rollup";
import type { Options } from "./api.ts";
import { type Asset, modelCode } from "./model.ts";
import { importOf, resolveModel } from "./virtual-modules.ts";

export function rollupHooks(options: Options): Partial<Plugin> {
  return {
    resolveId: {
      order: "pre",
      handler(specifier, importer) {
        return resolveModel(this, specifier, importer);
      },
    },
    async load(id) {
      const model = importOf(id);
      if (!model) return null;
      const watch = (path: string) => this.addWatchFile(path);
      const warn = (message: string) => this.warn(message);
      const address = async ({ name, path }: Asset) =>
        `import.meta.ROLLUP_FILE_URL_${this.emitFile({ type: "asset", name, source: await readFile(path) })}`;
      return modelCode(model, { root: process.cwd(), options, watch, warn }, { address });
    },
    // The runtime's pieces are ES modules in every output format.
    renderDynamicImport: ({ moduleId }) => (importOf(moduleId) ? { left: "import(", right: ")" } : null),
  };
}
