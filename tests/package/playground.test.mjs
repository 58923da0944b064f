// The playground, built with the installed package and used as a visitor would use it.

import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { unzipSync } from "fflate";
import { build } from "vite";
import { ISOLATED, listen, sendFile } from "../../runtime/commands/host/server.ts";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { newProject } from "../support/package.mjs";
import { newFile, newFolder, ROOT, webkiln, webkilnJson, writeModel } from "../support/program.mjs";
import { writeOnnxDense, writeTfjsDense } from "./dense-files.mjs";

const DIGITS = join(ROOT, "examples/digits/digits.onnx");
const BACKENDS = ["WebAssembly", "WebGPU", "WebGL", "JavaScript"];

const site = newFolder();
await build({
  root: join(ROOT, "examples/playground"),
  configLoader: "native",
  logLevel: "warn",
  resolve: { alias: { webkiln: join(await newProject(), "node_modules/webkiln/dist/browser.js") } },
  build: { outDir: join(site, "any/path"), emptyOutDir: false },
});
const newVisitor = await launchChromium();

/** Opens the playground on a static host. `answer` may answer a request in its place, and then returns true. */
async function open(t, { headers = {}, answer = () => false } = {}) {
  const requests = [];
  const handle = (path, request, response) => {
    requests.push(`${request.method} ${request.url}`);
    return answer(path, response) || sendFile(site, path, request, response);
  };
  const server = await listen(0, handle, headers);
  t.after(server.close);
  const page = await (await newVisitor(t)).context.newPage();
  page.setDefaultTimeout(60_000);
  const errors = [];
  page.on("pageerror", ({ message }) => errors.push(message));
  t.after(() => assert.deepEqual(errors, []));
  await page.goto(`${server.origin}/any/path/`);
  return { page, requests, origin: server.origin };
}

/** Answers with one of the site's scripts, after some code of the test's. */
const sendAfter = (code, path, response) =>
  response.writeHead(200, { "Content-Type": "text/javascript" }).end(code + readFileSync(join(site, path)));

const press = (page, name) => page.getByRole("button", { name }).press("Enter");
const statusIs = (page, text) => page.getByRole("status").filter({ hasText: text }).waitFor();
const tileOf = (page, name) => page.getByRole("group", { name }).innerText();

async function choose(page, paths, button = "Choose files") {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), press(page, button)]);
  await chooser.setFiles(paths);
}

function drop(page, paths) {
  const files = paths.map((path) => [basename(path), readFileSync(path, "base64")]);
  return page.evaluate((files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, bytes] of files) dataTransfer.items.add(new File([Uint8Array.fromBase64(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  }, files);
}

/** Downloads the zip, which must hold just what the command writes, and gives its name and its files. */
async function assertZipIs(page, model, ...options) {
  const link = page.getByRole("link", { name: "Download" });
  const [download] = await Promise.all([page.waitForEvent("download"), link.press("Enter")]);
  const files = unzipSync(new Uint8Array(readFileSync(await download.path())));
  const folder = join(newFolder(), "bundle");
  await webkilnJson(["compile", model, "-o", folder, "--no-measure", ...options]);
  assert.deepEqual(Object.keys(files).sort(), readdirSync(folder).sort());
  for (const [name, bytes] of Object.entries(files)) assert.ok(readFileSync(join(folder, name)).equals(bytes), name);
  return { name: download.suggestedFilename(), files };
}

/** The page must show the command's own message for this file. */
async function assertRefuses(page, path, pattern) {
  const name = basename(path);
  await choose(page, path);
  await statusIs(page, `Could not compile ${name}`);
  const { stdout } = await webkiln(["compile", name, "-o", "bundle", "--json"], { cwd: join(path, "..") });
  const { message } = JSON.parse(stdout).error;
  assert.match(message, pattern);
  assert.equal(await page.getByRole("alert").textContent(), message);
  assert.equal(await page.getByRole("link", { name: "Download" }).count(), 0);
}

test("a good model, a refused one, a file that is no model and a good one again, and none leaves the page", async (t) => {
  const { page, requests, origin } = await open(t, { headers: ISOLATED });
  const hosts = new Set();
  page.context().on("request", (request) => hosts.add(new URL(request.url()).origin));

  await press(page, "Try a sample");
  await statusIs(page, "Compiled and timed digits.onnx");
  for (const name of BACKENDS) {
    const verdict = name === "WebAssembly" ? /SIMD, \d+ thread/ : /Agrees with WebAssembly/;
    for (const pattern of [/\d KB of code/, /\d m?s\n/, verdict]) assert.match(await tileOf(page, name), pattern);
  }
  await page.getByRole("row", { name: "out probabilities float32 [1, 10]" }).waitFor();
  const { name, files } = await assertZipIs(page, DIGITS);
  assert.equal(name, "digits.zip");

  const app = newFolder();
  mkdirSync(join(app, "digits"));
  for (const [name, bytes] of Object.entries(files)) writeFileSync(join(app, "digits", name), bytes);
  const code = await page.getByRole("region", { name: "Code" }).textContent();
  writeFileSync(join(app, "main.mjs"), `${code}\nmodel.dispose();\nexport { outputs };`);
  const { outputs } = await import(pathToFileURL(join(app, "main.mjs")));
  assert.deepEqual(outputs.probabilities.shape, [1, 10]);

  await assertRefuses(page, writeModel("g (float[2] x) => (float[2] y) { y = Frobnicate(x) }"), /Frobnicate/);
  await assertRefuses(page, newFile("notes.txt", "<h1>Shopping</h1>"), /not an ONNX model/);

  const dense = writeOnnxDense(newFolder());
  await drop(page, dense);
  await assertZipIs(page, dense[0]);
  assert.equal(await page.getByRole("alert").textContent(), "");

  assert.deepEqual([...hosts], [origin]);
  const published = readdirSync(site, { recursive: true }).map((path) => `GET /${path}`);
  assert.deepEqual(
    [...new Set(requests)].filter((request) => !published.includes(request)),
    ["GET /any/path/"],
  );
});

test("the page's policy keeps both of its workers from another host", async (t) => {
  const reached = [];
  const other = await listen(0, (path, _request, response) => response.end(`${reached.push(path)}`), {});
  t.after(other.close);
  /** Runs first in each worker. */
  function probe(urls) {
    for (const url of urls) {
      const request = new XMLHttpRequest();
      request.open("GET", url, false);
      try {
        request.send();
      } catch {}
    }
  }
  const answer = (path, response) => {
    const worker = path.match(/\/assets\/(main|page-worker)-.*\.js$/)?.[1];
    if (!worker) return false;
    const urls = JSON.stringify([other.origin, origin].map((host) => `${host}/probe/${worker}`));
    return sendAfter(`(${probe})(${urls});`, path, response);
  };
  const { page, origin, requests } = await open(t, { answer });
  await choose(page, newFile("notes.txt", "no model"));
  await statusIs(page, "Could not compile");
  const probes = requests.filter((request) => request.includes("/probe/"));
  assert.deepEqual(probes, ["GET /probe/main", "GET /probe/page-worker"]);
  assert.deepEqual(reached, []);
});

test("a folder compiles with the chosen options, on a phone, and its names stay text", async (t) => {
  const input = "<img src=x>";
  const folder = join(newFolder(), "<b>net");
  const [model] = writeTfjsDense(folder, input);
  const { page } = await open(t);
  await page.setViewportSize({ width: 360, height: 700 });
  await choose(page, folder, "Choose a folder");
  await page.getByRole("heading", { name: "<b>net/model.json" }).waitFor();

  await page.getByLabel("Weights").selectOption("int8");
  await page.getByLabel(`${input}_0`).fill("3");
  await page.getByLabel("Accept only these values").check();
  await press(page, "Compile again");
  await page.getByRole("row", { name: `in ${input} float32 [3, 256]` }).waitFor();
  const { name } = await assertZipIs(page, model, "--weights", "int8", "--dim", `${input}_0=3`);
  assert.equal(name, "b-net.zip");
  await page.getByText("not cross-origin isolated").waitFor();
  assert.equal(await page.locator("main").locator("img, b").count(), 0);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
});

test("a compile can be cancelled or replaced, and each backend says how it fared", async (t) => {
  let isStalled = true;
  // The job's worker gets no WebGPU, and a WebGL that reads back zeros.
  const faults = `delete WorkerNavigator.prototype.gpu;
    WebGL2RenderingContext.prototype.getBufferSubData = WebGL2RenderingContext.prototype.readPixels = () => {};`;
  const answer = (path, response) => {
    if (!/\/assets\/main-.*\.js$/.test(path)) return isStalled && path.endsWith(".wasm");
    return sendAfter(faults, path, response);
  };
  const { page } = await open(t, { answer, headers: { "Cache-Control": "no-store" } });
  await choose(page, DIGITS);
  await statusIs(page, "Compiling digits.onnx: starting the compiler");
  await press(page, "Cancel");
  await statusIs(page, "Cancelled");
  await press(page, "Compile again");
  await statusIs(page, "Compiling digits.onnx: starting the compiler");

  isStalled = false;
  await drop(page, [
    writeModel('g (float[n, 8] x) => (float[n, 8] y, int64[2, found] at) { y = Exp(x) ["<i>find"] at = NonZero(x) }'),
  ]);
  await statusIs(page, "Compiled and timed model.onnxtxt");
  assert.match(await tileOf(page, "WebGPU"), /Unavailable\s+WebGPU is not available/);
  assert.match(await tileOf(page, "WebGL"), /Differs from WebAssembly in "y"/);
  assert.match(await tileOf(page, "JavaScript"), /Agrees with WebAssembly/);
  assert.match(await page.getByRole("list", { name: "Left to the CPU" }).innerText(), /WebGL: "<i>find" \(NonZero\)/);
  assert.equal(await page.getByRole("link", { name: "Download" }).count(), 1);
});
