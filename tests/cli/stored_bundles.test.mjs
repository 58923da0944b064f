// Users keep bundles. format-1.tar.gz holds the one that commit 73e00d0 made of AFFINE. Never replace it.

import assert from "node:assert/strict";
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ContentHash } from "../../runtime/src/core/hash.ts";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { Site } from "../runtime/support/site.mjs";
import { BACKENDS } from "../support/backends.mjs";
import { compile, execute, newFolder, webkilnJson } from "../support/program.mjs";
import {
  AFFINE,
  AFFINE_INPUT,
  AFFINE_OUTPUT,
  assertFails,
  dataFolder,
  npy,
  serve,
  snapshot,
  typesOf,
} from "./fixtures.mjs";

const STORED = newFolder();
assert.equal((await execute("tar", ["-xzf", join(import.meta.dirname, "format-1.tar.gz"), "-C", STORED])).status, 0);
const fresh = await compile(AFFINE, { options: ["--dim", "batch=1"] });
const compileTo = (folder) => ["compile", fresh.model, "-o", folder, "--backend", "js", "--dim", "batch=1"];
const read = (folder, name) => JSON.parse(readFileSync(join(folder, name), "utf8"));

/** A copy of the stored bundle, with these changes to its package.json. */
function storedWith(changes) {
  const folder = newFolder();
  cpSync(STORED, folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), JSON.stringify({ ...read(STORED, "package.json"), ...changes }));
  return folder;
}

const newVisitor = await launchChromium();
const STORED_BACKENDS = ["webgpu", "webgl", "wasm", "js"];
const backends = STORED_BACKENDS.filter((backend) => BACKENDS.includes(backend));
const chosen = ["--backend", backends.join()];

test("run and check get right values from a bundle of format 1", async () => {
  const { outputs } = await webkilnJson(["run", STORED, "--input", npy(AFFINE_INPUT)]);
  assert.deepEqual(outputs[0].data, [...AFFINE_OUTPUT.data]);
  const data = dataFolder({ inputs: [AFFINE_INPUT], outputs: [AFFINE_OUTPUT] });
  const { results } = await webkilnJson(["check", STORED, "--data", data, "--max-download", "30KB", ...chosen]);
  assert.deepEqual(
    results.filter(({ name }) => name !== "download").map(({ backend, largestError }) => [backend, largestError]),
    backends.map((backend) => [backend, 0]),
  );
});

test("inspect and bench open a bundle of format 1", async () => {
  const inspected = await webkilnJson(["inspect", STORED, "--html", join(newFolder(), "report.html")]);
  assert.deepEqual([inspected.operatorCounts, inspected.weights.bytes], [{ Add: 1, MatMul: 1 }, 160]);
  assert.deepEqual(
    inspected.backends.map(({ name }) => name),
    STORED_BACKENDS,
  );
  const { results } = await webkilnJson(["bench", STORED, "--seconds", "0", "--profile", ...chosen]);
  assert.deepEqual(
    results.map(({ backend }) => backend),
    backends,
  );
  for (const { profile } of results) assert.ok(profile.some(({ nodes }) => nodes.some(({ name }) => name === "dense")));
});

test("serve's page runs a bundle of format 1 on each backend", async (context) => {
  const page = await (await newVisitor(context)).context.newPage();
  await page.goto((await serve(context, STORED)).url);
  await page.locator("[data-done]").waitFor({ timeout: 120_000 });
  const table = await page.locator("#backends").innerText();
  for (const backend of STORED_BACKENDS) assert.match(table, new RegExp(`${backend}\\s+works`));
  const values = await page.evaluate(
    async (data) => {
      const model = await (await import("./index.js")).load();
      return [...(await model.run({ x: { shape: [2, 3], data: Float32Array.from(data) } })).y.data];
    },
    [...AFFINE_INPUT.data],
  );
  assert.deepEqual(values, [...AFFINE_OUTPUT.data]);
});

test("the checksum that keys cached weights is still the one in a bundle of format 1", () => {
  const listed = [
    ...readFileSync(join(STORED, "index.js"), "utf8").matchAll(/"name":"([^"]+)","bytes":\d+,"hash":"(\w+)"/g),
  ];
  assert.ok(listed.some(([, name]) => name.startsWith("weights")));
  for (const [, name, hash] of listed) {
    assert.equal(new ContentHash().finish(new Uint8Array(readFileSync(join(STORED, name)))), hash, name);
  }
});

test("a bundle of format 1 and a new one share a visitor's cache, and each keeps its weights", async (context) => {
  const root = newFolder();
  cpSync(STORED, join(root, "old"), { recursive: true });
  cpSync(fresh.folder, join(root, "new"), { recursive: true });
  const [site, visitor] = await Promise.all([Site.start(context, root), newVisitor(context)]);
  const runRow = async ({ folder, row }) => {
    const model = await (await import(`/${folder}/index.js`)).load({ backend: "js" });
    return [...(await model.run({ x: { shape: [1, 3], data: Float32Array.from(row) } })).y.data];
  };
  const downloadsOf = async (folder) => {
    site.requests = [];
    const { value, error } = await site.run(visitor, runRow, { folder, row: [...AFFINE_INPUT.data.slice(0, 3)] });
    assert.deepEqual(value, [...AFFINE_OUTPUT.data.slice(0, AFFINE_OUTPUT.shape[1])], error);
    return site.requests.filter((path) => path.endsWith(".bin")).length;
  };
  const weightsIn = (folder) =>
    readFileSync(
      join(
        folder,
        readdirSync(folder).find((name) => name.endsWith(".bin")),
      ),
    );
  // A release may lay weights out otherwise. If it does not, they are downloaded only once for both.
  const areEqual = weightsIn(STORED).equals(weightsIn(fresh.folder));
  const downloads = [];
  for (const folder of ["old", "new", "old", "new"]) downloads.push(await downloadsOf(folder));
  assert.deepEqual(downloads, [1, areEqual ? 0 : 1, 0, 0]);
});

test("compile swaps a bundle of format 1 for a new one", async () => {
  const folder = storedWith({});
  await webkilnJson(compileTo(folder));
  assert.deepEqual(snapshot(folder), snapshot(fresh.folder));
});

test("compile replaces a bundle of format 1, and keeps the files that its owner listed for npm", async () => {
  const folder = storedWith({ files: [...read(STORED, "package.json").files, "README.md"] });
  writeFileSync(join(folder, "README.md"), "mine");
  await webkilnJson(compileTo(folder));
  const { "README.md": own, ...rest } = snapshot(folder);
  assert.ok(own);
  assert.deepEqual(rest, snapshot(fresh.folder));
});

test("a new bundle says that it is of format 1, and its report has all that an earlier release reads", async () => {
  const { folder } = await compile(AFFINE);
  assert.deepEqual(read(folder, "package.json").webkiln, { format: 1 });
  const report = read(folder, "report.json");
  assert.partialDeepStrictEqual(typesOf(report), typesOf(read(STORED, "report.json")));
});

test("every command refuses a bundle of a later format, and leaves it as it is", async () => {
  const folder = storedWith({ webkiln: { format: 2 }, files: undefined });
  const before = snapshot(folder);
  const opening = ["run", "check", "inspect", "bench", "serve"].map((command) => [command, folder]);
  for (const words of [...opening, compileTo(folder)]) {
    await assertFails(words, 2, /format 2, from a later webkiln[\s\S]*upgrade/, { timeout: 60_000 });
  }
  assert.deepEqual(snapshot(folder), before);
});
