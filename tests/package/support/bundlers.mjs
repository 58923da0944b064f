// Runs each bundler, with the plugin of the package that is installed in a project.

import { mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import * as esbuild from "esbuild";
import { rollup } from "rollup";
import * as vite from "vite";
import webpack from "webpack";

export function writeFiles(folder, files) {
  for (const [path, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), contents);
  }
}

/** As a CommonJS configuration gets it. */
export const pluginOf = (project, bundler) => createRequire(join(project, "package.json"))(`webkiln/${bundler}`);

/** Vite's settings for a project, and the list that its warnings and errors go to. */
export function viteSettings(root, options) {
  const complaints = [];
  // Rolldown remarks on any build that takes three seconds, as on a busy machine.
  const complain = (message) => message.includes("PLUGIN_TIMINGS") || complaints.push(message);
  const customLogger = { ...vite.createLogger("silent"), warn: complain, warnOnce: complain, error: complain };
  const plugins = [pluginOf(root, "vite")(options)];
  return { settings: { root, plugins, configFile: false, customLogger, logLevel: "warn" }, complaints };
}

/**
 * Each builds the project's `entry` into the file `out`/main.js, and resolves to the warnings. `options` are the
 * plugin's, and `extra` the bundler's.
 */
export const BUILDERS = {
  async vite(project, { entry, out, options, extra: { build, ...extra } = {} }) {
    const { settings, complaints } = viteSettings(project, options);
    const rolldownOptions = { input: join(project, entry), output: { entryFileNames: "main.js" } };
    await vite.build({ ...settings, ...extra, build: { outDir: out, rolldownOptions, ...build } });
    return complaints;
  },
  async webpack(project, { entry, out, options, extra: { output, ...extra } = {} }) {
    const stats = await promisify(webpack)({
      context: project,
      entry: `./${entry}`,
      mode: "none",
      output: { path: join(project, out), ...output },
      plugins: [pluginOf(project, "webpack")(options)],
      ...extra,
    });
    const { errors, warnings } = stats.toJson({ all: false, errors: true, warnings: true });
    if (errors.length) throw new Error(errors.map(({ message }) => message).join("\n"));
    return warnings.map(({ message }) => message);
  },
  async rollup(project, { entry, out, options, extra }) {
    process.chdir(project);
    const warnings = [];
    const plugins = [pluginOf(project, "rollup")(options)];
    const built = await rollup({ input: entry, plugins, onwarn: ({ message }) => warnings.push(message) });
    await built.write({ dir: out, entryFileNames: "main.js", ...extra });
    return warnings;
  },
  async esbuild(project, { entry, out, options, extra }) {
    const { warnings } = await esbuild.build({
      absWorkingDir: project,
      entryPoints: { main: entry },
      outdir: out,
      bundle: true,
      logLevel: "silent",
      plugins: [pluginOf(project, "esbuild")(options)],
      ...extra,
    });
    return warnings.map(({ text }) => text);
  },
};
