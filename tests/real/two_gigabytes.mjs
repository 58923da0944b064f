// The package has 4 GiB of memory, and sizes of 32 bits.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { digestsIn } from "../package/builds.mjs";
import { commandIn, newProject } from "../support/package.mjs";
import { execute, newFolder, PROGRAM } from "../support/program.mjs";

const command = commandIn(await newProject());

async function succeed(program, ...words) {
  const { status, stdout, stderr } = await execute(program, words);
  assert.equal(status, 0, stdout + stderr);
}

for (const layout of ["inside", "outside"]) {
  test(`the package compiles 2 GB of weights ${layout} the model's file, as the native program does`, async (t) => {
    const [data, bundle] = [newFolder(), newFolder()];
    t.after(() => {
      for (const folder of [data, bundle]) rmSync(folder, { recursive: true });
    });
    await succeed("python", "-B", join(import.meta.dirname, "two_gigabytes.py"), layout, data);
    const digests = [];
    for (const program of [PROGRAM, command]) {
      await succeed(program, "compile", join(data, "model.onnx"), "-o", bundle);
      digests.push(digestsIn(bundle));
    }
    assert.deepEqual(digests[1], digests[0]);
    await succeed(command, "check", bundle, "--data", data, "--backend", "wasm");
  });
}
