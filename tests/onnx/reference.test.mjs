// Operators agree with ONNX Runtime, with dynamic dimensions, where ONNX's own cases do not reach.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BACKENDS } from "../support/backends.mjs";
import { newFolder, webkiln, webkilnJson, writtenBy } from "../support/program.mjs";

// Attention runs on every backend, since each has a kernel of its own that takes the masks in. So do
// quantised weights, which each decodes in its own way.
const SCRIPTS = { "reference_cases.py": ["js"], "attention_cases.py": BACKENDS, "quantized_cases.py": BACKENDS };

for (const [script, backends] of Object.entries(SCRIPTS)) {
  const cases = await writtenBy(join(import.meta.dirname, script));

  for (const name of readdirSync(cases)) {
    test(name.replaceAll("_", " "), async () => {
      const [data, bundle] = [join(cases, name), join(newFolder(), "bundle")];
      await webkilnJson(["compile", join(data, "model.onnx"), "-o", bundle, "--backend", backends.join()]);
      const { status, stdout, stderr } = await webkiln(["check", bundle, "--data", data, "--rtol=1e-4", "--atol=1e-5"]);
      assert.equal(status, 0, stdout + stderr);
    });
  }
}
