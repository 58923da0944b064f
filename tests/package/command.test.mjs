// The package's command, where it differs from the native program: its files, its locks and the tools that it starts.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { AFFINE, AFFINE_INPUT, dataFolder, snapshot } from "../cli/fixtures.mjs";
import { commandIn, newProject } from "../support/package.mjs";
import { compile, execute, newFile, newFolder, ROOT, webkiln, writeModel } from "../support/program.mjs";
import { tensor } from "../support/tensors.mjs";

const project = await newProject();
const installed = join(project, "node_modules/webkiln");
const packaged = (words, options) => execute(commandIn(project), words, options);

const onlyNode = { env: { PATH: newFolder() } };
fs.symlinkSync(process.execPath, join(onlyNode.env.PATH, "node"));

test("the package is small, and has neither an install script nor a native binary", () => {
  const { scripts } = JSON.parse(fs.readFileSync(join(installed, "package.json")));
  assert.equal(scripts, undefined);
  const entries = fs.readdirSync(join(project, "node_modules"), { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
  assert.deepEqual(
    files.filter((file) => /\.(node|exe|so|dylib|dll)$|binding\.gyp$/.test(file)),
    [],
  );
  const total = (sizes) => sizes.reduce((sum, size) => sum + size);
  assert.ok(total(files.map((file) => fs.statSync(file).size)) < 20e6);
  const fetched = ["browser.js", "page-worker.js", "webkiln.wasm"].map((name) => join(installed, "dist", name));
  assert.ok(total(fetched.map((file) => gzipSync(fs.readFileSync(file)).length)) < 2.2e6);
});

test("it answers as the native program does", async () => {
  const model = writeModel(AFFINE);
  const commands = [
    ["--help"],
    ["--version"],
    [],
    ["operators"],
    ["--json", "run", "--help"],
    ["inspect", model, "--steps"],
  ];
  for (const words of [
    ...commands,
    ["compile", model],
    ["compile", model, "-o", model],
    ["inspect", "absent", "--json"],
  ]) {
    assert.deepEqual(await packaged(words, onlyNode), await webkiln(words), words.join(" "));
  }
});

test("check --locate reaches the compiler", async () => {
  const { folder, model } = await compile(AFFINE);
  const data = dataFolder({ inputs: [AFFINE_INPUT], outputs: [tensor("float32", [2, 2], [0, 0, 0, 0])] });
  const words = ["check", folder, "--data", data, "--locate", "--model", model, "--max-download", "1MB", "--json"];
  const outcome = await packaged(words, onlyNode);
  assert.deepEqual([outcome.status, outcome], [1, await webkiln(words)]);
});

test("native and kernels in C++ use the machine's compilers, and name them when they are missing", async () => {
  const native = ["compile", writeModel(AFFINE), "--backend", "native", "-o"];
  const examples = join(ROOT, "examples/custom-operators");
  const custom = [
    "compile",
    join(examples, "sort.onnxtxt"),
    "--ops",
    join(examples, "ops.json"),
    "--backend=wasm",
    "-o",
  ];
  for (const [words, tool] of [
    [native, /clang\+\+ is not on PATH/],
    [custom, /em\+\+ is not on PATH/],
  ]) {
    const [ours, theirs] = [newFolder(), newFolder()];
    const { status, stderr } = await packaged([...words, ours], onlyNode);
    assert.equal(status, 4);
    assert.match(stderr, tool);
    assert.equal((await packaged([...words, ours])).status, 0);
    await webkiln([...words, theirs]);
    assert.deepEqual(snapshot(ours), snapshot(theirs));
  }
});

const scaling = (factor) => compile(`g (float[2] x) => (float[2] y) <float[2] w = {${factor}, 1}> { y = Mul(x, w) }`);
const [double, triple] = [await scaling(2), await scaling(3)];
const compileTo = (folder, { model }) => ["compile", model, "-o", folder, "--backend", "js"];

test("a compile waits for another, and finishes the work of one that was killed", async () => {
  const folder = join(newFolder(), "bundle");
  fs.cpSync(double.folder, folder, { recursive: true });
  // Stops for ever just before index.js would move in. Threads do not inherit flags, so it is a copy that has the pause.
  const copy = newFolder();
  fs.cpSync(installed, copy, { recursive: true });
  const worker = join(copy, "dist/node-worker.js");
  const pause = newFile(
    "pause.cjs",
    `const fs = require("node:fs"), rename = fs.renameSync;
    fs.renameSync = (from, to) => {
      if (!to.endsWith("index.js")) return rename(from, to);
      fs.writeSync(1, "paused");
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
    };
    require("node:module").syncBuiltinESMExports();`,
  );
  fs.writeFileSync(worker, `import ${JSON.stringify(pause)};\n${fs.readFileSync(worker, "utf8")}`);
  const stuck = spawn(process.execPath, [join(copy, "dist/cli.js"), ...compileTo(folder, triple)]);
  await once(stuck.stdout, "data");
  const whileStuck = () => fs.readFileSync(join(folder, "index.js"), "utf8");
  assert.equal(whileStuck(), fs.readFileSync(join(double.folder, "index.js"), "utf8"));

  const waiting = packaged(compileTo(folder, double));
  // A compile elsewhere, started later, shows that the one above has had the time to finish.
  for (let round = 0; round < 2; round++) await packaged(compileTo(newFolder(), triple));
  assert.equal(await Promise.race([waiting, "waiting"]), "waiting");
  stuck.kill("SIGKILL");
  assert.equal((await waiting).status, 0);
  assert.deepEqual(snapshot(folder), snapshot(double.folder));
});

test("a refusal leaves the earlier bundle and the user's files as they were", async () => {
  const folder = newFolder();
  await packaged(compileTo(folder, double));
  fs.writeFileSync(join(folder, "index.html"), "mine");
  const before = snapshot(folder);
  const model = writeModel("g (float[2] x) => (float[2] y) { y = Unheard(x) }");
  assert.equal((await packaged(compileTo(folder, { model }))).status, 3);
  assert.deepEqual(snapshot(folder), before);
  await packaged(compileTo(folder, triple));
  assert.deepEqual(snapshot(folder), { ...snapshot(triple.folder), "index.html": before["index.html"] });
});
