// The playground. tests/real/playground.mjs has its options and its rarer paths.

import assert from "node:assert/strict";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { ISOLATED, listen } from "../../runtime/commands/host/server.ts";
import { newProject } from "../support/package.mjs";
import { newFile, newFolder, webkiln, writeModel } from "../support/program.mjs";
import { writeTfjsDense } from "./dense_files.mjs";
import { assertZipIs, buildPlayground, choose, drop, open, sendAfter, site, statusIs, tileOf } from "./playground.mjs";

await buildPlayground(await newProject());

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

  const good = writeModel("g (float[n, 8] x) => (float[n, 8] y) { y = Exp(x) }");
  await drop(page, [good]);
  await statusIs(page, "Compiled and timed model.onnxtxt");
  for (const name of ["WebAssembly", "WebGPU", "WebGL", "JavaScript"]) {
    const verdict = name === "WebAssembly" ? /SIMD, \d+ thread/ : /Agrees with WebAssembly/;
    for (const pattern of [/\d KB of code/, /\d m?s\n/, verdict]) assert.match(await tileOf(page, name), pattern);
  }
  await page.getByRole("row", { name: "out y float32 [n, 8]" }).waitFor();
  const { name, files } = await assertZipIs(page, good);
  assert.equal(name, "model.zip");

  const app = newFolder();
  mkdirSync(join(app, "model"));
  for (const [name, bytes] of Object.entries(files)) writeFileSync(join(app, "model", name), bytes);
  const code = await page.getByRole("region", { name: "Code" }).textContent();
  writeFileSync(join(app, "main.mjs"), `${code}\nmodel.dispose();\nexport { outputs };`);
  const { outputs } = await import(pathToFileURL(join(app, "main.mjs")));
  assert.deepEqual([...outputs.y.data], Array(8).fill(1));

  await assertRefuses(page, writeModel("g (float[2] x) => (float[2] y) { y = Frobnicate(x) }"), /Frobnicate/);
  await assertRefuses(page, newFile("notes.txt", "<h1>Shopping</h1>"), /not an ONNX model/);

  const folder = join(newFolder(), "<b>net");
  const [model] = writeTfjsDense(folder, "<img src=x>");
  await choose(page, folder, "Choose a folder");
  await page.getByRole("heading", { name: "<b>net/model.json" }).waitFor();
  await page.getByRole("row", { name: "in <img src=x> float32" }).waitFor();
  assert.equal((await assertZipIs(page, model)).name, "b-net.zip");
  assert.equal(await page.locator("main").locator("img, b").count(), 0);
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
