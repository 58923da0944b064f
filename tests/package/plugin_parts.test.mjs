// The parts of the plugin that need no bundler: queries, paths on Windows, and the cache's upkeep.

import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { basename, dirname, join, win32 } from "node:path";
import { test } from "node:test";
import { evict, findEntry, storeEntry } from "../../npm/plugin/cache.ts";
import { hashOf } from "../../npm/plugin/hashes.ts";
import { checkOptions, flagsFor, parseQuery } from "../../npm/plugin/options.ts";
import { isModelImport, specifierOf, splitQuery, withSlashes } from "../../npm/plugin/specifiers.ts";
import { newFile, newFolder } from "../support/program.mjs";

test("a query states any flag", () => {
  const query =
    "?backend=wasm,js&shape=input:0:?x3&shape=m=1x2&dim=n:4&const=gain:1e+3&output=a&output=b" +
    "&first-nodes=9&state=past:present&state=a:0=b:0&weights=int8&weights=f16&name=n%C3%A9";
  assert.deepEqual(parseQuery(query).flags, {
    backend: ["wasm", "js"],
    shape: { "input:0": "?x3", m: "1x2" },
    dim: { n: 4 },
    const: { gain: "1e+3" },
    output: ["a", "b"],
    firstNodes: 9,
    state: ["past=present", "a:0=b:0"],
    weights: "f16",
    name: "né",
  });
  assert.throws(() => parseQuery("?shape=1x3"), /shape in the query needs NAME:VALUE, not "1x3"/);
  assert.throws(() => parseQuery("?dim=n:many"), /dim in the query needs a whole number, not "many"/);
  assert.throws(() => parseQuery("?constructor=1"), /unknown option "constructor"/);
  assert.throws(() => checkOptions({ models: { "a.onnx": { types: false } } }), /"types" in .* for a\.onnx/);
});

test("the query overrides the model's options, and those the plugin's", () => {
  const file = newFile("a.onnx", "");
  const root = dirname(dirname(file));
  const name = `${basename(dirname(file))}/a.onnx`;
  const models = { [name]: { weights: "f16", precision: "f16", dim: { n: 2, m: 3 } } };
  const options = { weights: "int8", backend: "js", ops: "ops.json", dim: { n: 1, k: 5 }, models, types: false };
  assert.deepEqual(flagsFor(file, parseQuery("?precision=f32&dim=m:4&const=w:w.npy&const=v:2").flags, options, root), {
    weights: "f16",
    precision: "f32",
    backend: "js",
    ops: join(root, "ops.json"),
    dim: { n: 2, m: 4, k: 5 },
    const: { w: join(dirname(file), "w.npy"), v: "2" },
  });
  assert.equal(flagsFor(newFile("a.onnx", ""), {}, options, root).weights, "int8");
  assert.throws(() => flagsFor(file, {}, { models: { "typo.onnx": {} } }, root), /names typo\.onnx, but there is no/);
});

test("which imports are models", () => {
  const models = ["./a.onnx", "pkg/A.ONNX?weights=f16", "./a.onnxtxt", "./model.json?webkiln", "C:\\a b\\é.onnx"];
  const others = ["./a.onnx?url", "./a.onnx?raw", "./a.onnx?url&no-inline", "./model.json", "./a.onnx.js", "\0a.onnx"];
  assert.deepEqual([...models, ...others].filter(isModelImport), models);
});

test("paths on Windows", () => {
  const file = "C:\\my äpp\\node_modules\\.cache\\w.bin";
  assert.equal(withSlashes(file, win32), "C:/my äpp/node_modules/.cache/w.bin");
  assert.equal(specifierOf(file, "c:\\my äpp\\src", win32), "../node_modules/.cache/w.bin");
  assert.equal(specifierOf(file, "C:\\my äpp\\node_modules", win32), "./.cache/w.bin");
  assert.equal(specifierOf(file, "D:\\models", win32), file);
  assert.deepEqual(splitQuery("\\\\?\\C:\\a.onnx?shape=x:?x3"), { path: "\\\\?\\C:\\a.onnx", query: "?shape=x:?x3" });
});

const model = newFile("model.onnx", "model");
const bundle = { files: new Map([["weights.bin", new Uint8Array(100).fill(7)]]), sources: [model], warnings: [] };
const store = (cache, request, isCurrent = true) =>
  storeEntry(cache, hashOf(request), dirname(model), bundle, async () => isCurrent);

test("builds that store one entry at once all get it whole", async () => {
  const cache = newFolder();
  for (const { folder } of await Promise.all(Array.from({ length: 8 }, () => store(cache, "same")))) {
    assert.deepEqual(new Uint8Array(readFileSync(join(folder, "weights.bin"))), bundle.files.get("weights.bin"));
  }
  assert.equal(await store(cache, "saved meanwhile", false), undefined);
  assert.equal(readdirSync(cache).length, 1);
});

test("eviction takes what is abandoned, old or too much, and nothing else", async () => {
  const cache = newFolder();
  const age = (folder, hours) => {
    const time = new Date(Date.now() - hours * 3_600_000);
    utimesSync(folder, time, time);
    return basename(folder);
  };
  const folderOfAge = (name, hours) => {
    mkdirSync(join(cache, name));
    writeFileSync(join(cache, name, "part"), "");
    return age(join(cache, name), hours);
  };
  const entries = [];
  for (const request of [0, 1, 2, 3, 4]) entries.push((await store(cache, request)).folder);
  const [inUse, recent, , usedAgain] = [0, 1, 2, 3, 24 * 31].map((hours, at) => age(entries[at], hours));
  const others = [folderOfAge("webkiln-scrap-being-written", 0), folderOfAge("someone else's", 9999)];
  folderOfAge("webkiln-scrap-of-a-killed-build", 1);
  assert.ok(await findEntry(cache, hashOf(3), dirname(model)));

  await evict(cache);
  assert.equal(readdirSync(cache).length, 6);
  await evict(cache, 300);
  assert.deepEqual(readdirSync(cache).sort(), [inUse, recent, usedAgain, ...others].sort());
  await evict(cache, 0);
  assert.deepEqual(readdirSync(cache).sort(), [inUse, usedAgain, ...others].sort());
});
