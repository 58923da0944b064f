/** `node npm/build.ts FOLDER` makes dist/ and the tarball, given the folder of the wasm build. `scripts/package npm` runs it. */

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { type BuildOptions, build } from "esbuild";
import { notices } from "./notices.ts";

const root = resolve(import.meta.dirname, "..");
const dist = join(root, "dist");
const [wasmBuild] = process.argv.slice(2);
const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

const BUNDLERS = ["vite", "webpack", "rollup", "esbuild"];

/** Gives the files that went in. */
async function bundle(options: BuildOptions): Promise<string[]> {
  const common: BuildOptions = { bundle: true, minify: true, format: "esm", target: "es2022", logLevel: "warning" };
  const { metafile } = await build({ ...common, ...options, absWorkingDir: root, outdir: dist, metafile: true });
  return Object.keys(metafile.inputs);
}

function bundleScripts(): Promise<string[][]> {
  // npm/ort/backend.ts says why one of them goes inside.
  const external = Object.keys(manifest.dependencies).filter((name) => name !== "onnxruntime-common");
  const buildId = createHash("sha256")
    .update(readFileSync(join(wasmBuild, "webkiln.wasm")))
    .digest("hex")
    .slice(0, 20);
  const plugins = Object.fromEntries([...BUNDLERS, "loader"].map((name) => [name, `npm/plugin/${name}.ts`]));
  return Promise.all([
    bundle({ entryPoints: { browser: "npm/browser.ts" }, minify: false }),
    bundle({
      entryPoints: { "ort-browser": "npm/ort/browser.ts" },
      minify: false,
      splitting: true,
      chunkNames: "ort-[hash]",
      define: { BUILD_ID: JSON.stringify(buildId) },
    }),
    bundle({ entryPoints: { "page-worker": "npm/engine/page-worker.ts" } }),
    bundle({ entryPoints: { "node-worker": "npm/engine/node-worker.ts" }, platform: "node" }),
    bundle({
      entryPoints: { node: "npm/node.ts", "ort-node": "npm/ort/node.ts", ...plugins },
      platform: "node",
      minify: false,
      splitting: true,
      external,
    }),
    bundle({
      entryPoints: { cli: "npm/cli.ts" },
      platform: "node",
      // Puppeteer loads only for the commands that need a browser.
      splitting: true,
      chunkNames: "cli-[hash]",
      // These are for Firefox and for downloading browsers.
      external: ["*/bidi.js", "yargs", "extract-zip", "tar-fs"],
      alias: { "proxy-agent": "./runtime/commands/host/no-proxy-agent.ts" },
      banner: { js: "const require = (await import('node:module')).createRequire(import.meta.url);" },
    }),
  ]);
}

function copyFiles(): void {
  cpSync(join(wasmBuild, "webkiln.wasm"), join(dist, "webkiln.wasm"));
  // npm/plugin/loader.ts says why.
  writeFileSync(join(dist, "bundle-file.onnx"), "");
  const scripts = ["task.js", "serve.js"].map((name) => join(wasmBuild, "runtime/commands/pages", name));
  const templates = ["page.html", "page.css"].map((name) => join(root, "templates/pages", name));
  for (const file of [...scripts, ...templates]) cpSync(file, join(dist, "pages", basename(file)));
}

/** Each of these sources holds only types, and imports only the others. */
function writeTypes(): void {
  const names = {
    "runtime/src/api.ts": "model",
    "runtime/src/embed/api.ts": "embed",
    "runtime/src/classify/api.ts": "classify",
    "runtime/src/generate/api.ts": "generate",
    "runtime/src/transcribe/api.ts": "transcribe",
    "npm/api.ts": "index",
    "npm/plugin/api.ts": "plugin",
  };
  for (const [source, name] of Object.entries(names)) {
    const text = readFileSync(join(root, source), "utf8").replace(/from "(\.[^"]+)"/g, (_, path) => {
      const [, imported] = Object.entries(names).find(([other]) => join(source, "..", path) === other) ?? [];
      if (!imported) throw new Error(`${source} imports ${path}, whose types the package does not have`);
      return `from "./${imported}.js"`;
    });
    writeFileSync(join(dist, `${name}.d.ts`), text);
  }
  writeFileSync(
    join(dist, "ort.d.ts"),
    'export * from "onnxruntime-common";\nexport * as default from "onnxruntime-common";\n',
  );
}

function writePluginTypes(): void {
  cpSync(join(root, "npm/plugin/client.d.ts"), join(dist, "client.d.ts"));
  for (const bundler of BUNDLERS) {
    const type = `import("${bundler}").${bundler === "webpack" ? "WebpackPluginInstance" : "Plugin"}`;
    const lines = [
      'import type { Options } from "./plugin.js";',
      `declare function webkiln(options?: Options): ${type};`,
      "export { type Options, webkiln as default };",
    ];
    writeFileSync(join(dist, `${bundler}.d.ts`), `${lines.join("\n")}\n`);
  }
}

/** The tarball's package.json leaves out what only a clone needs. */
function pack(): void {
  const folder = join(root, "build/npm");
  const staged = join(folder, "package");
  rmSync(folder, { recursive: true, force: true });
  for (const name of ["dist", "README.md", "LICENSE"])
    cpSync(join(root, name), join(staged, name), { recursive: true });
  const { scripts: _, workspaces: __, devDependencies: ___, ...published } = manifest;
  writeFileSync(join(staged, "package.json"), `${JSON.stringify(published, null, 2)}\n`);
  execFileSync("npm", ["pack", staged, "--pack-destination", folder, "--loglevel=error"], { cwd: staged });
}

rmSync(dist, { recursive: true, force: true });
mkdirSync(dist);
const inputs = await bundleScripts();
copyFiles();
writeTypes();
writePluginTypes();
writeFileSync(join(dist, "NOTICES.md"), notices(root, inputs.flat()));
pack();
