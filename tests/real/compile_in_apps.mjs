// `import { compile } from "webkiln"` in a page that a bundler has built, with no plugin.

import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import * as esbuild from "esbuild";
import { rollup } from "rollup";
import * as vite from "vite";
import webpack from "webpack";
import { viteSettings, writeFiles } from "../package/support/bundlers.mjs";
import { scaleAsText } from "../package/support/models.mjs";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { ISOLATED, Site } from "../runtime/support/site.mjs";
import { newProject } from "../support/package.mjs";

const newVisitor = await launchChromium();
const project = await newProject({
  files: {
    "index.html": '<!doctype html><script type="module" src="/main.js"></script>',
    "main.js": `import { compile } from "webkiln";
      globalThis.result = (async () => {
        const bundle = await compile(new Blob([${JSON.stringify(scaleAsText([2, 3]))}]), { backend: "wasm" });
        const model = await bundle.load({ threads: 2, worker: true });
        const { y } = await model.run({ x: { data: Float32Array.of(1, 10), shape: [1, 2] } });
        return [model.backend, model.threads, ...y.data];
      })();`,
  },
});
const installed = (name) => join(project, "node_modules/webkiln/dist", name);

async function assertWorks(t, url) {
  const page = await (await newVisitor(t)).context.newPage();
  await page.goto(url);
  assert.deepEqual(await page.evaluate(() => globalThis.result), ["wasm", 2, 2, 30]);
}

async function assertBuildWorks(t, out) {
  writeFiles(project, { [`${out}/page.html`]: '<!doctype html><script type="module" src="main.js"></script>' });
  await assertWorks(t, `${(await Site.start(t, project, ISOLATED)).origin}/${out}/page.html`);
}

test("Vite's development server", async (t) => {
  const { settings, complaints } = viteSettings(project);
  const server = await vite.createServer({
    ...settings,
    plugins: [],
    server: { host: "127.0.0.1", port: 0, headers: ISOLATED },
  });
  t.after(() => server.close());
  await server.listen();
  await assertWorks(t, server.resolvedUrls.local[0]);
  assert.deepEqual(complaints, []);
});

test("a Vite build", async (t) => {
  const { settings, complaints } = viteSettings(project);
  await vite.build({ ...settings, plugins: [], base: "/dist/" });
  assert.deepEqual(complaints, []);
  await assertWorks(t, `${(await Site.start(t, project, ISOLATED)).origin}/dist/index.html`);
});

test("a webpack build", async (t) => {
  const output = { path: join(project, "webpack") };
  const { compilation } = await promisify(webpack)({ context: project, entry: "./main.js", mode: "none", output });
  assert.deepEqual([...compilation.errors, ...compilation.warnings], []);
  await assertBuildWorks(t, "webpack");
});

test("Rollup and esbuild, with two files copied beside the output", async (t) => {
  const resolver = { resolveId: (name) => (name === "webkiln" ? installed("browser.js") : null) };
  await (await rollup({ input: join(project, "main.js"), plugins: [resolver] })).write({
    dir: join(project, "rollup"),
  });
  await esbuild.build({
    absWorkingDir: project,
    entryPoints: ["main.js"],
    bundle: true,
    format: "esm",
    outdir: "esbuild",
  });
  for (const out of ["rollup", "esbuild"]) {
    for (const name of ["webkiln.wasm", "page-worker.js"]) cpSync(installed(name), join(project, out, name));
    await assertBuildWorks(t, out);
  }
});
