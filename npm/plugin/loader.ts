// `webkiln/loader`: a loader for webpack, and for Turbopack, which runs webpack's loaders but takes no plugins.

import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join, posix, relative, resolve } from "node:path";
import type { LoaderContext } from "webpack";
import type { Options } from "./api.ts";
import { type Asset, type Linking, modelCode, nameForNode } from "./model.ts";
import { checkOptions } from "./options.ts";
import { specifierOf } from "./specifiers.ts";

type Context = LoaderContext<Options>;

const isWebpack = (context: Context) => Boolean(context._compiler?.webpack);

/** Where the project has its other assets put. A framework may serve nothing else. */
function assetFolder({ _compilation }: Context): string {
  const generators = _compilation?.options.module.generator;
  const pattern =
    generators?.["asset/resource"]?.filename ??
    generators?.asset?.filename ??
    _compilation?.outputOptions.assetModuleFilename;
  return typeof pattern === "string" ? posix.dirname(pattern.replace(/\[.*/s, "name")) : ".";
}

/** As a finished asset, a file passes no rule that would inline or transpile it, and no minimizer. */
async function emit(context: Context, { name, path }: Asset): Promise<string> {
  const isNode = context.target === "node";
  const output = posix.join(assetFolder(context), isNode ? nameForNode(name) : name);
  context.emitFile(output, await readFile(path), undefined, { immutable: true, minimized: true });
  return `new URL(${isNode ? "" : "__webpack_public_path__ + "}${JSON.stringify(output)}, __webpack_base_uri__)`;
}

/**
 * Turbopack cannot emit a file, and does not see one that was made after it had listed the folder. So the code names
 * this empty file of the package, whose name brings it back to the loader, with the wanted file in the query.
 */
const STAND_IN = join(import.meta.dirname, "bundle-file.onnx");

function linkingFor(context: Context): Linking {
  if (isWebpack(context)) {
    return { address: (asset) => emit(context, asset), specifier: (path) => specifierOf(path, context.context) };
  }
  const specifier = (path: string) =>
    `${specifierOf(STAND_IN, context.context)}?${Buffer.from(relative(context.rootContext, path)).toString("hex")}`;
  return { address: ({ path }) => `new URL(${JSON.stringify(specifier(path))}, import.meta.url)`, specifier };
}

const withoutStack = (message: string) => Object.assign(new Error(message), { stack: "", hideStack: true });

/** This runs before the model is read, and its answer spares webpack reading what may be gigabytes. */
export async function pitch(this: Context): Promise<string | Buffer> {
  const [file, query, root] = [this.resourcePath, this.resourceQuery, this.rootContext];
  if (file === STAND_IN) return readFile(resolve(root, Buffer.from(query.slice(1), "hex").toString()));
  const options = this.getOptions();
  // The plugin's cache knows more than the bundler's does of when a model is stale.
  this.cacheable(false);
  const watch = (path: string) => (existsSync(path) ? this.addDependency(path) : this.addMissingDependency(path));
  const warn = (message: string) => this.emitWarning(withoutStack(message));
  try {
    checkOptions(options);
    const code = await modelCode({ file, query }, { root, options, watch, warn }, linkingFor(this));
    // The page reloads for a new model, since it may keep the one that it has loaded anywhere.
    const hot = `import.meta.${isWebpack(this) ? "webpackHot" : "turbopackHot"}`;
    return this.mode === "development" && this.target === "web" ? `${code}if (${hot}) ${hot}.decline();\n` : code;
  } catch (error) {
    throw withoutStack((error as Error).message);
  }
}
