import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

function compare(...options) {
  const script = fileURLToPath(new URL("run.py", import.meta.url));
  const { status, stdout, stderr } = spawnSync("python", [script, ...options], { encoding: "utf8" });
  assert.equal(status, 0, `${stdout}${stderr}`);
}

// scripts/random-graphs is the long run.
test("random graphs agree with ONNX Runtime on js", () => compare("--count", "8", "--backend", "js"));
test("random graphs agree with ONNX Runtime on every backend", () =>
  compare("--seed", "8", "--count", "1", "--length", "8"));

// Each graph runs on three bindings of its dynamic extents in turn.
const TUNED = { convolutions: ["conv", "pool"], products: ["dense", "quantized", "norm"], attention: ["attention"] };
for (const [name, steps] of Object.entries(TUNED)) {
  test(`random ${name} agree with ONNX Runtime on the tuned kernels`, () =>
    compare("--count", "3", "--length", "3", "--passes", "on", "--backend", "wasm,webgpu,webgl", "--only", ...steps));
}
