// webpack's part is a rule for the loader, which Turbopack can use too.

import { join } from "node:path";
import type { Compiler } from "webpack";
import type { Options } from "./api.ts";
import { noteSpecifier } from "./declarations.ts";
import { BUNDLERS_QUERY, isModelImport, MODEL_FILE, MODEL_MARK } from "./specifiers.ts";

export function setUpWebpack(compiler: Compiler, options: Options): void {
  // A "post" loader pitches first, so a rule that the project has for such files does not get to run.
  const loading = {
    enforce: "post" as const,
    type: "javascript/esm",
    use: [{ loader: join(import.meta.dirname, "loader.js"), options }],
  };
  compiler.options.module.rules.push({
    // `new URL("./model.onnx", import.meta.url)` means the file itself.
    dependency: { not: ["url"] },
    resourceQuery: { not: [BUNDLERS_QUERY] },
    oneOf: [
      { test: MODEL_FILE, ...loading },
      { resourceQuery: MODEL_MARK, ...loading },
    ],
  });
  compiler.hooks.normalModuleFactory.tap("webkiln", (factory) => {
    factory.hooks.afterResolve.tap("webkiln", ({ request, createData }) => {
      const { path, query } = createData.resourceResolveData ?? {};
      if (path && query && isModelImport(path + query)) noteSpecifier({ file: path, query }, request);
    });
  });
}
