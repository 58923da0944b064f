// A bundle inside applications that Vite and webpack build with no configuration.

import assert from "node:assert/strict";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import * as vite from "vite";
import webpack from "webpack";
import { launchChromium } from "./support/browsers.mjs";
import { compileDense, denseInput, denseOutput, scratch } from "./support/models.mjs";
import { ISOLATED, Site } from "./support/site.mjs";

const newVisitor = await launchChromium();
const bundle = compileDense("model");
const SETTINGS = [
  { backend: "js", threads: 1 },
  { backend: "wasm", threads: 2 },
  { backend: "wasm", threads: 2, worker: true },
];
// A bundler that turned a small file into a data: URL would break this policy.
const STRICT = { ...ISOLATED, "Content-Security-Policy": "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'" };

const APPLICATION = `import { load } from "./model/index.js";
${denseInput}
globalThis.results = Promise.all(${JSON.stringify(SETTINGS)}.map(async (options) => {
  const model = await load(options);
  return { backend: model.backend, threads: model.threads, y: [...(await model.run(denseInput(40))).y.data] };
}));`;

function writeApplication(name, script) {
  const root = join(scratch, name);
  cpSync(bundle, join(root, "src/model"), { recursive: true });
  writeFileSync(join(root, "src/index.js"), APPLICATION);
  writeFileSync(join(root, "index.html"), `<!doctype html>${script}`);
  return root;
}

async function assertWorks(t, url) {
  const page = await (await newVisitor(t)).context.newPage();
  await page.goto(url);
  const expected = SETTINGS.map(({ backend, threads }) => ({ backend, threads, y: denseOutput(40) }));
  assert.deepEqual(await page.evaluate(() => globalThis.results), expected);
}

function viteOptions(name) {
  const complaints = [];
  const complain = (message) => complaints.push(message);
  const customLogger = { ...vite.createLogger("silent"), warn: complain, warnOnce: complain, error: complain };
  const root = writeApplication(name, '<script type="module" src="/src/index.js"></script>');
  return { options: { root, configFile: false, customLogger, logLevel: "warn" }, root, complaints };
}

test("Vite's development server, in the page and in server-side rendering", async (t) => {
  const { options, complaints } = viteOptions("vite-dev");
  const server = await vite.createServer({ ...options, server: { host: "127.0.0.1", port: 0, headers: ISOLATED } });
  t.after(() => server.close());
  await server.listen();
  await assertWorks(t, server.resolvedUrls.local[0]);
  assert.equal(typeof (await server.ssrLoadModule("/src/model/index.js")).load, "function");
  assert.deepEqual(complaints, []);
});

test("Vite's development server, with the bundle installed as a package", async (t) => {
  const { options, root, complaints } = viteOptions("vite-package");
  cpSync(bundle, join(root, "node_modules/model"), { recursive: true });
  writeFileSync(join(root, "src/index.js"), APPLICATION.replace("./model/index.js", "model"));
  const server = await vite.createServer({ ...options, server: { host: "127.0.0.1", port: 0, headers: ISOLATED } });
  t.after(() => server.close());
  await server.listen();
  await assertWorks(t, server.resolvedUrls.local[0]);
  assert.deepEqual(complaints, []);
});

test("a Vite build, served under a sub-path", async (t) => {
  const { options, complaints } = viteOptions("vite-build");
  await vite.build({ ...options, base: "/vite-build/dist/" });
  assert.deepEqual(complaints, []);
  await assertWorks(t, `${(await Site.start(t, scratch, STRICT)).origin}/vite-build/dist/index.html`);
});

test("a webpack build", async (t) => {
  const root = writeApplication("webpack", '<script src="dist/main.js"></script>');
  const stats = await promisify(webpack)({ context: root, mode: "production", output: { path: join(root, "dist") } });
  const { errors, warnings } = stats.toJson({ all: false, errors: true, warnings: true });
  // Its advice about large assets is beside the point for weights.
  assert.deepEqual([...errors, ...warnings.filter(({ message }) => !/size limit|performance/.test(message))], []);
  await assertWorks(t, `${(await Site.start(t, root, STRICT)).origin}/index.html`);
});

test("a webpack build whose addresses have no origin, as in Next.js", async (t) => {
  const root = writeApplication("relative", '<script src="dist/main.js"></script>');
  const output = { path: join(root, "dist"), publicPath: "/dist/" };
  await promisify(webpack)({
    context: root,
    mode: "none",
    output,
    module: { parser: { javascript: { url: "relative" } } },
  });
  await assertWorks(t, `${(await Site.start(t, root, STRICT)).origin}/index.html`);
});

test("importing a bundle touches nothing of the platform", async (t) => {
  const fetch = t.mock.method(globalThis, "fetch");
  const before = Object.getOwnPropertyNames(globalThis);
  assert.deepEqual(Object.keys(await import(pathToFileURL(join(bundle, "index.js")))), ["capabilities", "load"]);
  assert.deepEqual([fetch.mock.callCount(), Object.getOwnPropertyNames(globalThis)], [0, before]);
});
