// A short, seeded run of each fuzzer. scripts/fuzz makes the long ones.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { compile, execute, newFolder, PROGRAM, ROOT } from "../support/program.mjs";
import { noise } from "../support/tensors.mjs";

const MUTATIONS = 2000;

for (const name of ["onnx", "onnx_text", "tensor_proto", "tfjs", "manifest", "npy", "report"]) {
  test(`the ${name} reader survives ${MUTATIONS} mutations`, async () => {
    const seeds = newFolder();
    const seeded = await execute("python3", [join(import.meta.dirname, "seeds.py"), name, seeds]);
    assert.equal(seeded.status, 0, seeded.stderr);
    const runs = readdirSync(seeds).length + MUTATIONS;
    const { status, stderr } = await execute(join(dirname(PROGRAM), "tests/fuzz", `${name}_fuzzer`), [
      newFolder(),
      seeds,
      "-seed=1",
      `-runs=${runs}`,
      // Without coverage, all seeds look alike.
      "-keep_seed=1",
      "-timeout=60",
      "-rss_limit_mb=4096",
      `-artifact_prefix=${ROOT}/build/${name}-`,
    ]);
    assert.equal(status, 0, stderr.slice(-4000));
    assert.match(stderr, new RegExp(`Done ${runs} runs`));
  });
}

test("the runtime refuses a descriptor with any bit changed, and names it", async () => {
  const { folder } = await compile("g (float[n] x) => (float[n] y) { y = Softmax(x) }");
  const name = readdirSync(folder, { recursive: true }).find((file) => /^js\b.*\.json$/.test(file));
  const whole = readFileSync(join(folder, name));
  const { load } = await import(pathToFileURL(join(folder, "index.js")));
  for (const share of noise(24)) {
    const bit = Math.floor(Math.abs(share) * 8 * whole.length);
    const damaged = whole.map((byte, at) => (at === bit >> 3 ? byte ^ (1 << (bit & 7)) : byte));
    writeFileSync(join(folder, name), damaged);
    await assert.rejects(load({ backend: "js" }), ({ message }) => message.includes(name) && /corrupt/.test(message));
  }
  writeFileSync(join(folder, name), whole);
  (await load({ backend: "js" })).dispose();
});

test(`the runtime survives ${MUTATIONS} mutations of a descriptor whose hash is right`, async () => {
  // It has no loop, since a descriptor is a program, and a changed one may rightly never end.
  const { folder } = await compile(`g (float[n,2] x, float[m,2] z, bool flag) => (float[?] y) {
    w = Constant<value = float[2,2] {1, 2, 3, 4}>()
    sum = Add(x, z)
    product = MatMul(sum, w)
    signed = If(flag) <
      then_branch = yes () => (float[?,2] a) { a = Relu(product) },
      else_branch = no () => (float[?,2] b) { b = Neg(product) }
    >
    kept = Cast<to = 9>(signed)
    flat = Constant<value = int64[1] {-1}>()
    mask = Reshape(kept, flat)
    y = Compress(signed, mask)
  }`);
  const script = join(import.meta.dirname, "descriptor.mjs");
  const { status, stdout, stderr } = await execute(process.execPath, [script, folder, MUTATIONS], { timeout: 120_000 });
  assert.equal(status, 0, stderr.slice(-4000));
  const { outcomes, afterwards } = JSON.parse(stdout);
  assert.deepEqual(outcomes.sort(), ["load refused", "ran", "run refused"]);
  // relu([[2, -1], [-1, 3]] w) is [[0, 0], [8, 10]].
  assert.deepEqual(afterwards, [8, 10]);
});
