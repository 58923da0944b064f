// A bundle among an application's sources, under the tools that are run over those.

import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { execute, newFolder, ROOT } from "../support/program.mjs";
import { compileDense, compileTo, denseInput, denseOutput, importBundle, scratch } from "./support/models.mjs";

async function succeed(program, words, cwd) {
  const { status, stdout, stderr } = await execute(program, words, { cwd });
  assert.equal(status, 0, stdout + stderr);
  return stdout + stderr;
}

const tool = (name) => join(ROOT, "node_modules/.bin", name);
const descriptorsIn = (folder) => readdirSync(folder).filter((name) => /^(js|wasm)\..*json$/.test(name));

// The bytes of 0.54 read as "q=\n?", so to git these weights would pass for text.
const NAME = "naïve  <x>";
const compileScale = (name) =>
  compileTo(
    name,
    `g (float[16] "${NAME}") => (float[16] y) <float[16] w = {${[...Array(15).fill(0.54), 0.55]}}> {
      y = Mul("${NAME}", w)
    }`,
    "--backend",
    "wasm,js",
  );

async function assertWorks(folder) {
  const { load } = await importBundle(folder);
  for (const options of [{ backend: "js" }, { backend: "wasm", threads: 2, worker: true }]) {
    const model = await load(options);
    const { y } = await model.run({ [NAME]: new Float32Array(16).fill(2) }).finally(model.dispose);
    assert.deepEqual([model.threads, y.data[0]], [options.threads ?? 1, Math.fround(1.08)]);
  }
}

const FORMATTERS = {
  Prettier: (folder) => succeed(tool("prettier"), ["--write", "--end-of-line", "crlf", "."], folder),
  Biome: (folder) => succeed(tool("biome"), ["format", "--write", "."], folder),
  async "Python's json.tool, which escapes names"(folder) {
    for (const name of descriptorsIn(folder))
      await succeed("python3", ["-m", "json.tool", "--sort-keys", name, name], folder);
  },
};

for (const [at, [name, format]] of Object.entries(FORMATTERS).entries()) {
  test(`after ${name}, a bundle works, and a changed descriptor is still refused`, async () => {
    const folder = compileScale(`formatted${at}`);
    await format(folder);
    await assertWorks(folder);
    const path = join(folder, descriptorsIn(folder)[0]);
    const text = readFileSync(path, "utf8");
    assert.match(text, /\n/);
    writeFileSync(path, text.replace("ve  ", "ve "));
    await assert.rejects((await importBundle(folder)).load({ backend: "js" }), /cannot load js\..*another build/);
  });
}

test("a bundle works from a checkout whose line endings git has converted", async () => {
  const [folder, clone] = [compileScale("committed"), newFolder()];
  await succeed("git", ["init", "--quiet"], folder);
  await succeed("git", ["add", "."], folder);
  await succeed("git", ["-c", "core.autocrlf=true", "checkout-index", "--all", `--prefix=${clone}/`], folder);
  assert.match(readFileSync(join(clone, "index.js"), "utf8"), /\r\n/);
  await assertWorks(clone);
});

test("Vitest runs a bundle under jsdom, happy-dom and Node", async () => {
  const root = join(scratch, "my app");
  mkdirSync(join(root, "src"), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(root, "node_modules"));
  compileDense("my app/src/model", { backends: "webgpu,webgl,wasm,js" });
  const environments = ["jsdom", "happy-dom", "node"];
  for (const environment of environments) {
    writeFileSync(
      join(root, `src/${environment}.test.js`),
      `// @vitest-environment ${environment}
      import { expect, test } from "vitest";
      import { capabilities, load } from "./model/index.js";
      ${denseInput}
      test.each([{}, { backend: "js" }, { threads: 2 }, { threads: 2, worker: true }])("%j", async (options) => {
        expect(typeof location).toBe("${environment === "node" ? "undefined" : "object"}");
        const model = await load({ threads: 1, ...options });
        const { y } = await model.run(denseInput(2));
        model.dispose();
        expect([model.backend, model.threads]).toEqual([options.backend ?? "wasm", options.threads ?? 1]);
        expect([...y.data]).toEqual(${JSON.stringify(denseOutput(2))});
        expect((await capabilities()).webgl).toBe(null);
      });`,
    );
  }
  const printed = await succeed(tool("vitest"), ["run", "--no-color", "--no-cache"], root);
  assert.match(printed, /Tests +12 passed \(12\)/);
  assert.doesNotMatch(printed, /not implemented/i);
});
