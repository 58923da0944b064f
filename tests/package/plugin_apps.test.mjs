// An application that imports models, built by each bundler and opened in Chromium.

import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as vite from "vite";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { ISOLATED, Site } from "../runtime/support/site.mjs";
import { EXPECTED, newApplication, options } from "./support/application.mjs";
import { BUILDERS, viteSettings, writeFiles } from "./support/bundlers.mjs";
import { floats, scaleAsText, scaleWithExternalData, UNSUPPORTED } from "./support/models.mjs";

const newVisitor = await launchChromium();
// A file that had become a data: URL would break this policy.
const STRICT = { ...ISOLATED, "Content-Security-Policy": "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'" };

const project = await newApplication();

async function open(t, url) {
  const tab = await (await newVisitor(t)).context.newPage();
  await tab.goto(url);
  return tab;
}

async function assertPageWorks(t, url) {
  const tab = await open(t, url);
  assert.deepEqual(await tab.evaluate(() => globalThis.results), [...EXPECTED, ["wasm", 2, 2, 30]]);
}

/** The site has the output alone, and its page is in another folder than its script. */
async function assertBuildWorks(t, bundler, { type = "module", entry = "src/page.js", extra, workerExtra }) {
  rmSync(join(project, "site"), { recursive: true, force: true });
  const build = (settings) => BUILDERS[bundler](project, { options, ...settings });
  assert.deepEqual(await build({ entry, out: "site/out", extra }), []);
  if (workerExtra)
    assert.deepEqual(await build({ entry: "src/worker.js", out: "site/out/worker", extra: workerExtra }), []);
  writeFiles(project, { "site/a/b/page.html": `<!doctype html><script type="${type}" src="/out/main.js"></script>` });
  await assertPageWorks(t, `${(await Site.start(t, join(project, "site"), STRICT)).origin}/a/b/page.html`);
}

test("Vite, with a base", (t) => assertBuildWorks(t, "vite", { extra: { base: "/out/" } }));

test("webpack, with a publicPath and with rules that would inline the bundle's files", (t) => {
  const rules = [{ test: /\.(wasm|bin|onnx)$/, type: "asset/inline" }];
  const output = { publicPath: "/out/", assetModuleFilename: "media/[hash][ext]" };
  return assertBuildWorks(t, "webpack", { type: "", extra: { output, module: { rules } } });
});

test("the loader alone, where it cannot emit files, as in Turbopack", (t) => {
  writeFiles(project, {
    "turbopack.cjs": `const loader = require("webkiln/loader");
      exports.pitch = function () {
        const context = Object.create(this, { _compiler: {}, emitFile: {} });
        return loader.pitch.call(context);
      };`,
  });
  const use = { loader: join(project, "turbopack.cjs"), options };
  const rules = [
    { test: /\.onnx(txt)?$/, use },
    { resourceQuery: /webkiln/, type: "javascript/auto", use },
  ];
  const output = { assetModuleFilename: "[hash].mjs" };
  return assertBuildWorks(t, "webpack", { type: "", extra: { plugins: [], output, module: { rules } } });
});

const entry = "src/page-with-built-worker.js";
test("Rollup", (t) => assertBuildWorks(t, "rollup", { entry, workerExtra: {} }));

test("esbuild, as a classic script, and as a module with a publicPath", (t) => {
  const workerExtra = { format: "esm", publicPath: "/out/worker" };
  return assertBuildWorks(t, "esbuild", { type: "", entry, extra: { minify: true }, workerExtra });
});

async function serve(t) {
  const { settings, complaints } = viteSettings(project, options);
  const server = await vite.createServer({
    ...settings,
    base: "/app/",
    server: { host: "127.0.0.1", port: 0, headers: ISOLATED },
  });
  t.after(() => server.close());
  await server.listen();
  return { server, complaints, url: server.resolvedUrls.local[0] };
}

test("Vite's development server, in the page and in server-side rendering", async (t) => {
  const { server, complaints, url } = await serve(t);
  await assertPageWorks(t, url);
  assert.deepEqual(await (await server.ssrLoadModule("/src/models.js")).runAll(), EXPECTED);
  assert.deepEqual(complaints, []);

  // Only an import in the sources compiles a model. A visitor's request does not.
  await fetch(`${url}src/tf/model.json?import&webkiln&dumpIr=dumped`);
  assert.equal(readdirSync(join(project, "src/tf")).includes("dumped"), false);
});

test("Vite's development server reloads the page for each edit, shows a refusal, and recovers", async (t) => {
  writeFiles(project, {
    "edited/index.html": '<!doctype html><script type="module" src="./page.js"></script>',
    "edited/page.js": `import * as model from "./model.onnx?backend=js";
      import { run } from "../src/run.js";
      document.title = await run(model);`,
    "edited/model.onnx": UNSUPPORTED,
  });
  const tab = await open(t, `${(await serve(t)).url}edited/`);
  const overlaySays = (text) => tab.locator("vite-error-overlay .message-body", { hasText: text }).waitFor();
  const pageSays = (title) => tab.waitForFunction((expected) => document.title === expected, title);
  const save = (name, contents) => writeFiles(project, { [`edited/${name}`]: contents });

  await overlaySays("Frobnicate");
  save("model.onnx", scaleAsText([1, 2]));
  await pageSays("js,1,1,20");
  save("model.onnx", scaleWithExternalData("late.data"));
  await overlaySays("late.data");
  save("late.data", floats(3, 4));
  await pageSays("js,1,3,40");
  save("late.data", floats(5, 6));
  await pageSays("js,1,5,60");
});
