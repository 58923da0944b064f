// The plugin. Each bundler has its own way to place a file in the output, so each has its own hooks.

import { createUnplugin } from "unplugin";
import type { Options } from "./api.ts";
import { setUpEsbuild } from "./for-esbuild.ts";
import { rollupHooks } from "./for-rollup.ts";
import { viteHooks } from "./for-vite.ts";
import { setUpWebpack } from "./for-webpack.ts";
import { checkOptions } from "./options.ts";

export const plugin = createUnplugin<Options | undefined, false>((options = {}) => {
  checkOptions(options);
  return {
    name: "webkiln",
    vite: viteHooks(options),
    rollup: rollupHooks(options),
    webpack: (compiler) => setUpWebpack(compiler, options),
    esbuild: { setup: (build) => setUpEsbuild(build, options) },
  };
});
