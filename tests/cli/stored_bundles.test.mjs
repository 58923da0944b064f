// Users keep bundles. format-1/ is one in miniature, with all that the commands may ask of that format. Never edit it.

import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { compile, newFolder, webkilnJson } from "../support/program.mjs";
import { tensor } from "../support/tensors.mjs";
import { AFFINE, assertFails, dataFolder, npy, snapshot, typesOf } from "./fixtures.mjs";

const STORED = join(import.meta.dirname, "format-1");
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

test("the commands open a bundle of format 1", async () => {
  const [x, y] = [tensor("float32", [2], [1, -3]), tensor("float32", [2], [2, -6])];
  assert.deepEqual((await webkilnJson(["run", STORED, "--input", npy(x)])).outputs[0].data, [2, -6]);
  const data = dataFolder({ inputs: [x], outputs: [y] });
  assert.equal((await webkilnJson(["check", STORED, "--data", data, "--max-download", "1KB"])).passed, true);
  const inspected = await webkilnJson(["inspect", STORED, "--html", join(newFolder(), "report.html")]);
  assert.deepEqual([inspected.operatorCounts, inspected.backends[0].activationBytes], [{ Mul: 1 }, 16]);
  const { results } = await webkilnJson(["bench", STORED, "--seconds", "0", "--profile"]);
  assert.deepEqual(results[0].profile[0].nodes, [{ name: "double", op: "Mul" }]);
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
  const { folder } = await compile("g (float[2] x) => (float[2] y) <float[2] w = {2, 3}> { y = Mul(x, w) }");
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
