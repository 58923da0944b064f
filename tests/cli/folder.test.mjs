// The bundle's folder under compiles that overlap or are killed.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { runOn } from "../support/backends.mjs";
import { compile, execute, newFolder, PROGRAM, webkiln, webkilnJson, writeModel } from "../support/program.mjs";
import { tensor } from "../support/tensors.mjs";
import { assertFails, snapshot } from "./fixtures.mjs";

const library = join(newFolder(), "interrupt.so");
const source = join(import.meta.dirname, "interrupt.cpp");
assert.equal((await execute("clang++", ["-shared", "-fPIC", source, "-o", library, "-ldl"])).stderr, "");

const scaling = (factor) =>
  compile(`g (float[2] x) => (float[2] y) <float[2] w = {${factor}, 1}> { y = Mul(x, w) }`).then((bundle) => ({
    ...bundle,
    files: snapshot(bundle.folder),
  }));
const [double, triple, fivefold] = [await scaling(2), await scaling(3), await scaling(5)];

const compileTo = (folder, { model }, ...words) => ["compile", model, "-o", folder, "--backend", "js", ...words];
const interrupted = (words, settings, cwd) =>
  execute(PROGRAM, words, { cwd, env: { ...process.env, LD_PRELOAD: library, ...settings } });

/** A copy of `double`, with the user's files by name. */
function bundleWith(own) {
  const folder = join(newFolder(), "bundle");
  fs.cpSync(double.folder, folder, { recursive: true });
  for (const name of own) fs.writeFileSync(join(folder, name), "mine");
  return folder;
}

/** Asserts that the folder has the user's files and nothing beside it, and gives the rest of its files. */
function bundleIn(folder, own) {
  assert.deepEqual(fs.readdirSync(dirname(folder)), ["bundle"]);
  const files = snapshot(folder);
  for (const name of own) {
    assert.ok(files[name], name);
    delete files[name];
  }
  return files;
}

for (const own of [[], ["index.html", "app.0123456789abcdef.js"]]) {
  const kind = own.length ? "with the user's files" : "alone";

  test(`overlapping compiles leave one whole bundle, ${kind}`, async () => {
    for (const delay of [0, 20, 40, 60, 80]) {
      const folder = bundleWith(own);
      const runs = [triple, double, fivefold].map(async (bundle, order) => {
        await setTimeout(order * delay);
        const { status, stdout, stderr } = await interrupted(compileTo(folder, bundle, "--json"), { PAUSE_MS: 10 });
        assert.equal(status, 0, stderr);
        assert.deepEqual(JSON.parse(stdout).backends, bundle.backends);
      });
      await Promise.all(runs);
      const files = bundleIn(folder, own);
      const winner = [double, triple, fivefold].find((bundle) => bundle.files["index.js"] === files["index.js"]);
      assert.deepEqual(files, winner.files);
    }
  });

  test(`a compile that is killed at any point leaves a bundle that loads, ${kind}, and the next tidies up`, async () => {
    const factors = new Set();
    for (let point = 1, status; status !== 0; point++) {
      const folder = bundleWith(own);
      ({ status } = await interrupted(compileTo(folder, triple), { KILL_AT: point }));
      assert.ok([0, "SIGKILL"].includes(status));
      const [{ outputs, error }] = await runOn(folder, "js", [{ x: tensor("float32", [2], [1, 1]) }]);
      assert.equal(error, undefined);
      factors.add(outputs.y.data[0]);
      await webkilnJson(compileTo(folder, fivefold));
      assert.deepEqual(bundleIn(folder, own), fivefold.files);
    }
    assert.deepEqual([...factors], [2, 3]);
  });
}

test("a first compile into the current folder can be killed at any point and repeated", async () => {
  for (let point = 1, status; status !== 0; point++) {
    const cwd = newFolder();
    ({ status } = await interrupted(compileTo(".", triple), { KILL_AT: point }, cwd));
    assert.ok([0, "SIGKILL"].includes(status));
    await webkilnJson(compileTo(".", double), { cwd });
    assert.deepEqual(snapshot(cwd), double.files);
  }
});

test("a file that the user saves at the moment of the swap is kept, even if the compile is then killed", async () => {
  // The fifth change is the first after the swap.
  for (const point of [0, 5]) {
    const folder = bundleWith([]);
    const settings = { DROP_FILE: join(folder, "notes.txt"), KILL_AT: point };
    assert.equal((await interrupted(compileTo(folder, triple), settings)).status, point ? "SIGKILL" : 0);
    await webkilnJson(compileTo(folder, triple));
    assert.deepEqual(bundleIn(folder, ["notes.txt"]), triple.files);
  }
});

test("a folder keeps its mode", async () => {
  for (const mode of [0o700, 0o2775]) {
    for (const folder of [newFolder(), bundleWith([]), bundleWith(["index.html"])]) {
      fs.chmodSync(folder, mode);
      await webkilnJson(compileTo(folder, triple));
      assert.equal(fs.statSync(folder).mode & 0o7777, mode);
    }
  }
});

test("--dump-ir and --emit-source may write into a new bundle's folder, also after a compile that failed", async () => {
  for (const inner of ["", "debug/deep"]) {
    const folder = join(newFolder(), "bundle");
    const words = ["--dump-ir", join(folder, inner), "--emit-source", join(folder, inner)];
    const failed = await interrupted(compileTo(folder, double, ...words), { KILL_AT: 1 });
    assert.equal(failed.status, "SIGKILL");
    for (const bundle of [double, triple]) await webkilnJson(compileTo(folder, bundle, ...words));
    for (const name of ["00-import.txt", "js"]) assert.ok(fs.existsSync(join(folder, inner, name)), name);
    assert.deepEqual((await webkilnJson(["inspect", folder])).backends[0].files, triple.backends[0].files);
  }
  const site = newFolder();
  fs.writeFileSync(join(site, "index.js"), "mine");
  await assertFails(compileTo(site, double, "--dump-ir", site), 2, /neither empty nor a bundle/);
  assert.deepEqual(fs.readdirSync(site), ["index.js"]);
});

test("a model that is refused makes no folder", async () => {
  const folder = join(newFolder(), "bundle");
  const model = writeModel("g (float[2] x) => (float[2] y) { y = Unheard(x) }");
  assert.equal((await webkiln(compileTo(folder, { model }))).status, 3);
  assert.equal(fs.existsSync(folder), false);
});
