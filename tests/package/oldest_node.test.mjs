// The package on the oldest Node that it supports. The release workflow runs the same script on each system.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { OLDEST_NODE } from "../support/oldest_node.mjs";
import { TARBALL } from "../support/package.mjs";
import { compile, execute, newFolder, ROOT, webkiln, webkilnJson } from "../support/program.mjs";

// The browser's own launcher needs the system's tools.
const env = { ...process.env, PATH: `${OLDEST_NODE}:/usr/bin:/bin`, NODE_TEST_CONTEXT: undefined };

test("the package installs, compiles, runs and checks", async () => {
  const bundle = join(newFolder(), "bundle");
  await webkilnJson(["compile", join(ROOT, "examples/digits/digits.onnx"), "-o", bundle]);
  const script = join(ROOT, "tests/package/any_system.mjs");
  const { status, stdout, stderr } = await execute("node", [script, TARBALL, bundle], { env });
  assert.equal(status, 0, stdout + stderr);
  assert.match(stdout, /^# pass [1-9]/m);
});

test("a bundle counts the cores though there is no navigator, and bench profiles it", async () => {
  const square = "float[128,128]";
  const { folder } = await compile(`g (${square} a, ${square} b) => (${square} y) { y = MatMul(a, b) }`, {
    backends: ["wasm"],
  });
  const cores = encodeURIComponent('import os from "node:os"; os.availableParallelism = () => 3;');
  const NODE_OPTIONS = `--import=data:text/javascript,${cores}`;
  const words = ["bench", folder, "--runs", "1", "--profile"];
  const { stdout, stderr } = await webkiln(words, { env: { ...env, NODE_OPTIONS } });
  assert.match(stdout, /^ +wasm .* 3 +simd$[\s\S]*^ +all /m, stderr);
});
