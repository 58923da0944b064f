// TFLite's operators agree with LiteRT's interpreter.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BACKENDS } from "../support/backends.mjs";
import { newFolder, webkiln, webkilnJson, writtenBy } from "../support/program.mjs";

// Codes must be the same on every backend. The float operators are made of nodes that other tests run there.
const SCRIPTS = { "float_cases.py": ["js", "wasm"], "quantized_cases.py": BACKENDS };

for (const [script, backends] of Object.entries(SCRIPTS)) {
  const cases = await writtenBy(join(import.meta.dirname, script));

  for (const name of readdirSync(cases)) {
    test(name.replaceAll("_", " "), async () => {
      const [data, bundle] = [join(cases, name), join(newFolder(), "bundle")];
      const { rtol, atol } = JSON.parse(readFileSync(join(data, "tolerance.json"), "utf8"));
      const chosen = process.env.WEBKILN_BACKENDS ?? backends.join();
      await webkilnJson(["compile", join(data, "model.tflite"), "-o", bundle, "--backend", chosen]);
      const { status, stdout, stderr } = await webkiln([
        "check",
        bundle,
        "--data",
        data,
        `--rtol=${rtol}`,
        `--atol=${atol}`,
      ]);
      assert.equal(status, 0, stdout + stderr);
    });
  }
}
