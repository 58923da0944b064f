// esbuild's callbacks. The bundle's files go through its `file` loader, which knows `assetNames` and `publicPath`.

import { readFile } from "node:fs/promises";
import { dirname, relative, resolve } from "node:path";
import type { BuildOptions, OnLoadResult, PluginBuild } from "esbuild";
import type { Options } from "./api.ts";
import { noteSpecifier } from "./declarations.ts";
import { type Asset, modelCode, nameForNode } from "./model.ts";
import { isModelImport, MAYBE_MODEL, splitQuery, withSlashes } from "./specifiers.ts";

const IMPORT_KINDS = ["import-statement", "dynamic-import", "require-call", "entry-point"];
const OUTPUT_URL = "webkiln:output-url";

/** An expression for the address of the output file that runs it. The `file` loader's addresses count from there. */
function outputUrl({ format, platform = "browser" }: BuildOptions): string {
  if (format ? format === "esm" : platform === "neutral") return "import.meta.url";
  if (platform === "node") return 'require("node:url").pathToFileURL(__filename)';
  return "globalThis.document?.currentScript?.src || globalThis.location?.href";
}

export function setUpEsbuild(build: PluginBuild, options: Options): void {
  const settings = build.initialOptions;
  const root = settings.absWorkingDir ?? process.cwd();
  const assets = new Map<string, string>();
  const ownUrl = outputUrl(settings);
  // `currentScript` is set only while the script starts, and `import()` may evaluate a model's module later.
  const isScript = ownUrl.includes("currentScript");
  if (isScript && settings.bundle) settings.inject = [...(settings.inject ?? []), OUTPUT_URL];

  build.onResolve({ filter: /^webkiln:output-url$/ }, () => ({ path: "output-url", namespace: "webkiln-url" }));
  build.onLoad({ filter: /./, namespace: "webkiln-url" }, () => ({
    contents: `export const webkilnOutputUrl = /* @__PURE__ */ (() => ${ownUrl})();`,
  }));

  build.onResolve({ filter: /^webkiln:file\// }, ({ path }) => ({
    path: path.split("/")[1],
    namespace: "webkiln-file",
  }));
  build.onLoad({ filter: /./, namespace: "webkiln-file" }, async ({ path }) => ({
    contents: await readFile(assets.get(path) as string),
    loader: "file",
  }));

  build.onResolve({ filter: MAYBE_MODEL }, async ({ path: specifier, kind, importer, resolveDir, ...rest }) => {
    const isOurs = rest.pluginData !== build && IMPORT_KINDS.includes(kind) && !rest.with.type;
    if (!isOurs || !isModelImport(specifier)) return undefined;
    const { path, query } = splitQuery(specifier);
    const found = await build.resolve(path, { kind, importer, resolveDir, pluginData: build });
    if (found.errors.length || found.external) return undefined;
    noteSpecifier({ file: found.path, query }, specifier);
    return { path: withSlashes(relative(root, found.path)) + query, namespace: "webkiln" };
  });

  build.onLoad({ filter: /./, namespace: "webkiln" }, async ({ path: id }): Promise<OnLoadResult> => {
    const { path, query } = splitQuery(id);
    const file = resolve(root, path);
    const watchFiles: string[] = [];
    const warnings: { text: string }[] = [];
    const imports = isScript ? [`import { webkilnOutputUrl } from "${OUTPUT_URL}";`] : [];
    const address = (asset: Asset) => {
      const name = settings.platform === "node" ? nameForNode(asset.name) : asset.name;
      const variable = `webkilnFile${imports.length}`;
      assets.set(name, asset.path);
      imports.push(`import ${variable} from "webkiln:file/${name}";`);
      return `new URL(${variable}, ${isScript ? "webkilnOutputUrl" : ownUrl})`;
    };
    try {
      const code = await modelCode(
        { file, query },
        { root, options, watch: (source) => watchFiles.push(source), warn: (text) => warnings.push({ text }) },
        { address },
      );
      return { contents: [...imports, code].join("\n"), resolveDir: dirname(file), watchFiles, warnings };
    } catch (error) {
      // esbuild would not watch the sources of a callback that throws.
      return { errors: [{ text: (error as Error).message, detail: error }], watchFiles, warnings };
    }
  });
}
