// Builds the playground, and uses it as a visitor would.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { unzipSync } from "fflate";
import { build } from "vite";
import { listen, sendFile } from "../../runtime/commands/host/server.ts";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { newFolder, ROOT, webkilnJson } from "../support/program.mjs";

export const site = newFolder();
const newVisitor = await launchChromium();

/** Opens the playground on a static host. `answer` may answer a request in its place, and then returns true. */
export async function open(t, { headers = {}, answer = () => false } = {}) {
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
export const sendAfter = (code, path, response) =>
  response.writeHead(200, { "Content-Type": "text/javascript" }).end(code + readFileSync(join(site, path)));

export const press = (page, name) => page.getByRole("button", { name }).press("Enter");
export const statusIs = (page, text) => page.getByRole("status").filter({ hasText: text }).waitFor();
export const tileOf = (page, name) => page.getByRole("group", { name }).innerText();

export async function choose(page, paths, button = "Choose files") {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), press(page, button)]);
  await chooser.setFiles(paths);
}

export function drop(page, paths) {
  const files = paths.map((path) => [basename(path), readFileSync(path, "base64")]);
  return page.evaluate((files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, bytes] of files) dataTransfer.items.add(new File([Uint8Array.fromBase64(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  }, files);
}

/** Downloads the zip, which must hold just what the command writes, and gives its name and its files. */
export async function assertZipIs(page, model, ...options) {
  const link = page.getByRole("link", { name: "Download" });
  const [download] = await Promise.all([page.waitForEvent("download"), link.press("Enter")]);
  const files = unzipSync(new Uint8Array(readFileSync(await download.path())));
  const folder = join(newFolder(), "bundle");
  await webkilnJson(["compile", model, "-o", folder, "--no-measure", ...options]);
  assert.deepEqual(Object.keys(files).sort(), readdirSync(folder).sort());
  for (const [name, bytes] of Object.entries(files)) assert.ok(readFileSync(join(folder, name)).equals(bytes), name);
  return { name: download.suggestedFilename(), files };
}

/** Builds the page with the package that `project` has installed, in a folder below the site's root. */
export function buildPlayground(project) {
  return build({
    root: join(ROOT, "examples/playground"),
    configLoader: "native",
    logLevel: "warn",
    resolve: { alias: { webkiln: join(project, "node_modules/webkiln/dist/browser.js") } },
    build: { outDir: join(site, "any/path"), emptyOutDir: false },
  });
}
