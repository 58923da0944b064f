// What the store of weights keeps as a site's models change.

import assert from "node:assert/strict";
import { cpSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ContentHash } from "../../runtime/src/core/hash.ts";
import { newFolder } from "../support/program.mjs";
import { launchChromium } from "./support/browsers.mjs";
import { compileDense, denseOutput } from "./support/models.mjs";
import { Site } from "./support/site.mjs";

const newVisitor = await launchChromium();
const isWeights = (path) => path.endsWith(".bin");
// A model is known here by its columns, which are also the KiB of its weights.
const bundles = Object.fromEntries(
  [8, 16, 24].map((columns) => [columns, compileDense(`${columns}`, { columns, backends: "js" })]),
);

async function loadAndList({ path, days = 0, quota }) {
  const now = Date.now() + days * 86_400_000;
  Date.now = () => now;
  if (quota) navigator.storage.estimate = async () => ({ quota });
  const model = await (await import(path)).load();
  const keys = await (await caches.open("webkiln")).keys();
  const stored = keys.map(({ url }) => url.split("-").pop() / 1024).sort((a, b) => a - b);
  return { stored, y: [...(await model.run(denseInput(1))).y.data] };
}

async function newSite(t) {
  const root = newFolder();
  const [site, visitor] = await Promise.all([Site.start(t, root), newVisitor(t)]);
  const paths = {};
  return {
    site,
    visitor,
    withdraw: (folder) => rmSync(join(root, folder), { recursive: true }),
    /** Several models may share a folder, as they do after a bundler. */
    deploy(columns, folder) {
      paths[columns] = `/${folder}/${columns}.js`;
      cpSync(bundles[columns], join(root, folder), { recursive: true });
      renameSync(join(root, folder, "index.js"), join(root, paths[columns]));
    },
    /** Resolves to the models that the store then holds. */
    async use(columns, settings) {
      site.requests = [];
      const { value, error, unhandled } = await site.run(visitor, loadAndList, { path: paths[columns], ...settings });
      assert.deepEqual([value?.y, unhandled], [denseOutput(1, 0, columns), []], error);
      return value.stored;
    },
  };
}

test("a retrained model takes the place of the last", async (t) => {
  const { deploy, use, withdraw } = await newSite(t);
  for (const columns of [8, 16, 24]) {
    deploy(columns, "model");
    assert.deepEqual(await use(columns), [columns]);
    withdraw("model");
  }
});

test("live models stay, in one folder or in two", async (t) => {
  const { deploy, use, site } = await newSite(t);
  deploy(8, "assets");
  deploy(16, "assets");
  deploy(24, "other");
  await use(8);
  await use(16);
  assert.deepEqual(await use(24, { days: 2 }), [8, 16, 24]);
  for (const columns of [8, 16, 24]) {
    await use(columns, { days: 2 });
    assert.deepEqual(site.requests.filter(isWeights), []);
  }
});

test("a neighbour stays while the server fails, and goes when a page answers for it", async (t) => {
  const { deploy, use, site } = await newSite(t);
  for (const columns of [8, 16, 24]) deploy(columns, "assets");
  const name = readdirSync(bundles[8]).find(isWeights);
  await use(8);
  site.interfere = (path, _, response) => path.endsWith(name) && response.writeHead(503).end();
  assert.deepEqual(await use(16), [8, 16]);
  site.interfere = (path, _, response) =>
    path.endsWith(name) && response.writeHead(200, { "Content-Type": "text/html" }).end();
  assert.deepEqual(await use(24), [16, 24]);
});

test("versions in folders of their own go once they are withdrawn, or unused for a month", async (t) => {
  const { deploy, use, withdraw } = await newSite(t);
  for (const columns of [8, 16, 24]) deploy(columns, `v${columns}`);
  await use(8);
  withdraw("v8");
  assert.deepEqual(await use(16, { days: 2 }), [16]);
  assert.deepEqual(await use(24, { days: 33 }), [24]);
});

test("past half of the quota, the least recently used goes", async (t) => {
  const { deploy, use } = await newSite(t);
  for (const columns of [8, 16, 24]) deploy(columns, `v${columns}`);
  for (const columns of [8, 16, 8]) await use(columns);
  assert.deepEqual(await use(24, { quota: 2 * 40 * 1024 }), [8, 24]);
});

test("weights that the first release stored are used, and age like the others", async (t) => {
  const { deploy, use, site, visitor } = await newSite(t);
  for (const columns of [8, 16, 24]) deploy(columns, `v${columns}`);
  const entries = [8, 16].map((columns) => {
    const data = new Uint8Array(readFileSync(join(bundles[columns], readdirSync(bundles[columns]).find(isWeights))));
    return [`https://webkiln.invalid/${new ContentHash().finish(data)}-${data.length}`, [...data]];
  });
  const store = async (entries) => {
    const cache = await caches.open("webkiln");
    for (const [key, data] of entries) await cache.put(key, new Response(Uint8Array.from(data)));
  };
  await site.run(visitor, store, entries);
  assert.deepEqual(await use(8), [8, 16]);
  assert.deepEqual(site.requests.filter(isWeights), []);
  assert.deepEqual(await use(24, { days: 31 }), [24]);
});
