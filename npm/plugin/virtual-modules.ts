// Gives each model a module of its own in Rollup and Vite. Under the file's own name, the plugins for JSON and for assets
// would take it too.

import { basename, resolve } from "node:path";
import type { PluginContext } from "rollup";
import { noteSpecifier } from "./declarations.ts";
import { hashOf } from "./hashes.ts";
import { isModelImport, type ModelImport, splitQuery } from "./specifiers.ts";

export const VIRTUAL_ID = /^\0webkiln\//;

/** An id holds no path or option, so whoever reaches a development server can compile only what the sources import. */
const imports = new Map<string, ModelImport>();

export const importOf = (id: string): ModelImport | undefined => imports.get(id);

export async function resolveModel(context: Pick<PluginContext, "resolve">, specifier: string, importer?: string) {
  if (!isModelImport(specifier)) return null;
  const { path, query } = splitQuery(specifier);
  const found = await context.resolve(path, importer, { skipSelf: true });
  if (!found || found.external) return null;
  const file = resolve(splitQuery(found.id).path);
  // A chunk that is imported on demand is named after the last part.
  const id = `\0webkiln/${hashOf([file, query])}/${basename(file).replace(/\W/g, "_")}.js`;
  imports.set(id, { file, query });
  noteSpecifier({ file, query }, specifier);
  return id;
}
