// Weights stream from the model's file to the bundle's.

import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { execute, newFolder, PROGRAM, webkiln, writtenBy } from "../support/program.mjs";

test("a model of 500 MB compiles in 300 MB of memory, to the right values", async () => {
  const data = await writtenBy(join(import.meta.dirname, "large_model.py"));
  const bundle = join(newFolder(), "bundle");
  const model = join(data, "model.onnx");
  assert.ok(statSync(model).size + statSync(join(data, "outside.bin")).size > 499e6);

  const limited = ["-c", `ulimit -d ${Math.floor(300e6 / 1024)}; exec "$@"`, "sh", PROGRAM];
  const compiled = await execute("sh", [...limited, "compile", model, "-o", bundle]);
  assert.equal(compiled.status, 0, compiled.stderr);
  const { status, stdout, stderr } = await webkiln(["check", bundle, "--data", data, "--backend", "wasm"]);
  assert.equal(status, 0, stdout + stderr);
});
