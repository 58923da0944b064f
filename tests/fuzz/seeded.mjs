// A short, seeded run of each fuzzer. scripts/fuzz makes the long ones.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { readReport } from "../../runtime/commands/report.ts";
import { parseNpy, toNpy } from "../../runtime/commands/tensors/npy.ts";
import { parseTensorProto } from "../../runtime/commands/tensors/tensor-proto.ts";
import { elementCount } from "../../runtime/src/dtypes.ts";
import { compile, execute, newFolder, PROGRAM, ROOT } from "../support/program.mjs";
import { noise, tabulate } from "../support/tensors.mjs";

const MUTATIONS = 2000;

/** Fills a new folder with the fuzzer's seeds. */
async function seedsFor(name) {
  const seeds = newFolder();
  const seeded = await execute("python3", [join(import.meta.dirname, "seeds.py"), name, seeds]);
  assert.equal(seeded.status, 0, seeded.stderr);
  return seeds;
}

/** The commands that run bundles read these files too, in TypeScript. Each may refuse its input as a usage error. */
const READERS = {
  npy(contents) {
    const written = toNpy(parseNpy(contents));
    assert.deepEqual(toNpy(parseNpy(written)), written);
  },
  tensor_proto(contents, folder) {
    const { shape, data } = parseTensorProto(contents, join(folder, "0"));
    assert.equal(data.length, elementCount(shape));
  },
  report(contents, folder) {
    writeFileSync(join(folder, "package.json"), '{"webkiln": {"format": 1}, "files": []}');
    writeFileSync(join(folder, "report.json"), contents);
    assert.ok(readReport(folder).backends.length > 0);
  },
};

/** Each seed must be read or refused, and so must each with a byte changed, dropped or doubled, or cut short there. */
function fuzzReader(read, folder) {
  const seeds = readdirSync(folder).map((name) => readFileSync(join(folder, name)));
  const shares = noise(4 * MUTATIONS).values();
  const below = (limit) => Math.floor(Math.abs(shares.next().value) * limit);
  const mutated = tabulate(MUTATIONS, () => {
    const seed = seeds[below(seeds.length)];
    const at = below(seed.length);
    const [head, rest, byte] = [seed.subarray(0, at), seed.subarray(at + 1), Buffer.of(below(256))];
    const own = seed.subarray(at, at + 1);
    return Buffer.concat([[head, byte, rest], [head, rest], [head, own, own, rest], [head]][below(4)]);
  });
  const outcomes = [...seeds, ...mutated].map((contents) => {
    try {
      read(contents, folder);
      return "read";
    } catch (error) {
      assert.equal(error.exitCode, 2, `${error.stack}\non ${contents.toString("hex", 0, 400)}`);
      return "refused";
    }
  });
  assert.deepEqual([...new Set(outcomes.slice(seeds.length))].sort(), ["read", "refused"]);
}

for (const [name, read] of Object.entries(READERS)) {
  test(`the commands' ${name} reader survives ${MUTATIONS} mutations`, async () =>
    fuzzReader(read, await seedsFor(name)));
}

for (const name of ["onnx", "onnx_text", "tensor_proto", "tfjs", "tflite", "manifest", "npy", "report"]) {
  test(`the ${name} reader survives ${MUTATIONS} mutations`, async () => {
    const seeds = await seedsFor(name);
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

test("no lowering fails an assertion, however its node is misused", async () => {
  const seeds = await seedsFor("lowerings");
  const fuzzer = join(dirname(PROGRAM), "tests/fuzz/lowerings_fuzzer");
  const artifacts = `-artifact_prefix=${ROOT}/build/lowerings-`;
  const { status, stderr } = await execute(fuzzer, [seeds, "-runs=0", artifacts], { timeout: 300_000 });
  assert.equal(status, 0, /what\(\):.*\n.*/.exec(stderr)?.[0] ?? stderr.slice(-4000));
  assert.ok(Number(/Done (\d+) runs/.exec(stderr)[1]) >= readdirSync(seeds).length);
});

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
