// The plugin for bundlers in a server's build, under Vitest, and in each bundler's watch mode.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import * as esbuild from "esbuild";
import * as rollup from "rollup";
import * as vite from "vite";
import webpack from "webpack";
import { EXPECTED, newApplication, options } from "../package/support/application.mjs";
import { BUILDERS, pluginOf, viteSettings, writeFiles } from "../package/support/bundlers.mjs";
import { CUSTOM } from "../package/support/models.mjs";
import { execute } from "../support/program.mjs";

const project = await newApplication();

const FOR_NODE = {
  vite: { build: { ssr: true } },
  webpack: { target: "node" },
  rollup: {},
  esbuild: { platform: "node" },
};
for (const [bundler, extra] of Object.entries(FOR_NODE)) {
  test(`a server that ${bundler} has built runs the models, without the cache`, async () => {
    const out = `server/${bundler}`;
    assert.deepEqual(await BUILDERS[bundler](project, { entry: "src/server.js", out, options, extra }), []);
    const type = bundler === "webpack" || bundler === "esbuild" ? "commonjs" : "module";
    writeFiles(project, { [`${out}/package.json`]: JSON.stringify({ type }) });
    assert.doesNotMatch(readFileSync(join(project, out, "main.js"), "utf8"), /["'][^"'\n]*\.cache\/webkiln/);
    const { stdout, stderr } = await execute(process.execPath, [join(project, out, "main.js")]);
    assert.deepEqual([stderr, stdout.trim()], ["", JSON.stringify(EXPECTED)]);
  });
}

test("Vitest runs the models, under Node and jsdom", async () => {
  const body = `import { expect, test } from "vitest";
    import { runAll } from "./models.js";
    test("models", async () => expect(await runAll()).toEqual(${JSON.stringify(EXPECTED)}), 60_000);`;
  writeFiles(project, {
    "vite.config.js": `import webkiln from "webkiln/vite";
      export default { plugins: [webkiln(${JSON.stringify(options)})] };`,
    "src/node.test.js": body,
    "src/jsdom.test.js": `// @vitest-environment jsdom\n${body}`,
  });
  const words = ["node_modules/vitest/vitest.mjs", "run", "--no-color", "--no-cache"];
  const { stdout, stderr } = await execute(process.execPath, words, { cwd: project });
  assert.match(stdout, /Tests +2 passed \(2\)/, stdout + stderr);
});

/** Each starts watching, calls `report` with the errors of every build, and gives a function that stops it. */
const WATCHERS = {
  async vite(entry, out, report) {
    const build = { outDir: out, watch: {}, rolldownOptions: { input: entry } };
    const watcher = await vite.build({ ...viteSettings(project, { backend: "js" }).settings, build });
    watcher.on("event", ({ error }) => error && report(error.message));
    return () => watcher.close();
  },
  webpack(entry, path, report) {
    const plugins = [pluginOf(project, "webpack")({ backend: "js" })];
    const compiler = webpack({ context: project, entry, mode: "development", output: { path }, plugins });
    const watching = compiler.watch({}, (_, stats) => report(stats.compilation.errors.join()));
    return () => new Promise((done) => watching.close(done));
  },
  rollup(input, dir, report) {
    process.chdir(project);
    const watcher = rollup.watch({ input, output: { dir }, plugins: [pluginOf(project, "rollup")({ backend: "js" })] });
    watcher.on("event", ({ error }) => error && report(error.message));
    return () => watcher.close();
  },
  async esbuild(entry, outdir, report) {
    const listener = { name: "listener", setup: ({ onEnd }) => onEnd(({ errors }) => void report(errors[0]?.text)) };
    const plugins = [pluginOf(project, "esbuild")({ backend: "js" }), listener];
    const settings = { absWorkingDir: project, entryPoints: [entry], bundle: true, logLevel: "silent" };
    const context = await esbuild.context({ ...settings, outdir, plugins });
    await context.watch();
    return () => context.dispose();
  },
};

for (const [bundler, watch] of Object.entries(WATCHERS)) {
  test(`${bundler}'s watch mode follows a kernel, from a first build that it fails`, async (t) => {
    const [folder, out] = [join(project, `watched-${bundler}`), join(project, `watched-${bundler}-out`)];
    writeFiles(folder, {
      "entry.js": 'import { load } from "./model.onnx?ops=ops.json"; globalThis.load = load;',
      "model.onnx": CUSTOM.model,
      "ops.json": CUSTOM.manifest,
    });
    // Rolldown cannot watch a file that is missing.
    if (bundler === "vite") writeFiles(folder, { "kernel.js": "export default (" });
    writeFiles(out, { "empty.js": "" });
    let errors = "";
    t.after(await watch(join(folder, "entry.js"), out, (text) => (errors += text ?? "")));
    const outputHas = (text) =>
      readdirSync(out, { recursive: true }).some((name) => {
        try {
          return readFileSync(join(out, name), "utf8").includes(text);
        } catch {
          return false;
        }
      });
    // A watcher does not say when it has begun to look, so the file is saved until it has an effect.
    async function until(holds, save) {
      for (let tick = 0; !holds(); tick++) {
        assert.ok(tick < 1200, `nothing happened; the errors are: ${errors}`);
        if (tick % 60 === 4) save?.();
        await sleep(50);
      }
    }
    await until(() => errors.includes("kernel.js"));
    for (const factor of [1234, 5678]) {
      const save = () => writeFiles(folder, { "kernel.js": CUSTOM.kernel(factor) });
      await until(() => outputHas(`x * ${factor}`), save);
    }
  });
}
