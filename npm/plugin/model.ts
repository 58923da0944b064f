// Turns an import of a model into a module's code. This part is the same for every bundler.

import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { CompileError } from "../api.ts";
import type { Options } from "./api.ts";
import { cacheFolder, compileCached } from "./compiling.ts";
import { writeDeclarations } from "./declarations.ts";
import { flagsFor, parseQuery } from "./options.ts";
import { registration } from "./registration.ts";
import type { ModelImport } from "./specifiers.ts";

export interface Build {
  root: string;
  options: Options;
  watch(path: string): void;
  warn(message: string): void;
}

/** A file that the model fetches at run time. */
export interface Asset {
  name: string;
  path: string;
}

/** What differs between bundlers. */
export interface Linking {
  /** Sends the file to the output, and gives an expression for its address. */
  address(asset: Asset): string | Promise<string>;
  /** How the module imports this file. By default, by its absolute path. */
  specifier?(path: string): string;
  /** Whether the module may run from the cache, and so should know where that is. */
  staysInCache?: boolean;
}

/** The lines of a bundle's index.js that name its other files. `codegen/bundle/` writes them. */
const ADDRESS_LINE = /^( {2}"([\w.-]+)": )new URL\("\.\/\2\?no-inline", import\.meta\.url\),$/gm;
const IMPORT_LINE = /^(import operator\d+ from )"\.\/([\w.-]+)";$/gm;

async function link(script: string, folder: string, { address, specifier = String, staysInCache }: Linking) {
  const addresses = new Map<string, string>();
  for (const [, , name] of script.matchAll(ADDRESS_LINE)) {
    addresses.set(name, await address({ name, path: join(folder, name) }));
  }
  return script
    .replace(ADDRESS_LINE, (_, start, name) => `${start}${addresses.get(name)},`)
    .replace(IMPORT_LINE, (_, start, name) => `${start}${JSON.stringify(specifier(join(folder, name)))};`)
    .replace(/import\.meta\.dirname(?= }, options\);$)/m, () => (staysInCache ? JSON.stringify(folder) : "undefined"));
}

/** Node takes a `.js` file for CommonJS where the nearest package.json says so. */
export const nameForNode = (name: string): string => name.replace(/\.js$/, ".mjs");

/** A refusal is thrown once its sources are watched, so that mending any of them starts a new build. */
export async function modelCode({ file, query }: ModelImport, build: Build, linking: Linking) {
  const { root, options, watch, warn } = build;
  watch(file);
  const { flags: queried, forServiceWorker } = parseQuery(query);
  const flags = flagsFor(file, queried, options, root);
  const entry = await compileCached(file, flags, cacheFolder(options, root)).catch((error: Partial<CompileError>) => {
    for (const path of error.sources ?? []) watch(path);
    throw error;
  });
  for (const path of entry.sources) watch(path);
  for (const warning of entry.warnings) warn(warning);

  const read = (name: string) => readFile(join(entry.folder, name), "utf8");
  if (options.types !== false && !/[\\/]node_modules[\\/]/.test(file)) {
    const types = await read("index.d.ts");
    try {
      writeDeclarations({ file, query }, types, root);
    } catch (error) {
      warn(`cannot write the types of ${file} (${(error as Error).message}); \`types: false\` stops the attempt`);
    }
  }
  const code = await link(await read(forServiceWorker ? "index.service-worker.js" : "index.js"), entry.folder, linking);
  return code + (await registration(file, entry.sources, flags, root));
}
