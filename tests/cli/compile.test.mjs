import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { BACKENDS, runOn } from "../support/backends.mjs";
import {
  compile,
  execute,
  newFile,
  newFolder,
  PROGRAM,
  webkiln,
  webkilnJson,
  writeModel,
} from "../support/program.mjs";
import { noise, tensor } from "../support/tensors.mjs";
import * as fixtures from "./fixtures.mjs";

const { AFFINE, assertFails, npy, snapshot } = fixtures;
const NEGATE = "g (float[2] x) => (float[2] y) { y = Neg(x) }";
const compileTo = (folder, model, ...words) => ["compile", model, "-o", folder, "--backend", "js", ...words];

/** A model with 30 MB of weights, whose element at each position is that position. */
function largeModel() {
  const count = 7_500_000;
  const table = tensor(
    "int32",
    [count],
    new Int32Array(count).map((_, i) => i),
  );
  const text = `g (int32[${count}] table, int64[3] i) => (int32[3] y) { y = Gather(table, i) }`;
  return [writeModel(text), `--const=table=${npy(table)}`];
}

test("the same model and options give the same bytes, wherever and however they are spelled", async () => {
  const first = await compile(AFFINE, { backends: BACKENDS });
  const [cwd, model] = [newFolder(), newFile("renamed.onnxtxt", fs.readFileSync(first.model))];
  const env = { ...process.env, TZ: "Asia/Tokyo", TMPDIR: newFolder() };
  await webkilnJson(["compile", model, "-o", "other/", "--backend", BACKENDS.toReversed().join()], { cwd, env });
  assert.deepEqual(snapshot(join(cwd, "other")), snapshot(first.folder));
});

test("a bundle lists its files, holds no other backend's, and is as large as the summary says", async () => {
  const { folder, backends } = await compile(AFFINE);
  const names = fs.readdirSync(folder);
  assert.deepEqual(JSON.parse(fs.readFileSync(join(folder, "package.json"))).files, names.toSorted());
  assert.doesNotMatch(names.join(), /wasm|webg|routines|thread/);
  const gzipped = backends[0].files.reduce(
    (sum, { name }) => sum + gzipSync(fs.readFileSync(join(folder, name))).length,
    0,
  );
  assert.ok(Math.abs(backends[0].codeGzipBytes / gzipped - 1) < 0.03);
  const types = fs.readFileSync(join(folder, "index.d.ts"), "utf8");
  assert.match(types, /"x": ShapedInput<"float32">;[\s\S]*"y": Tensor<"float32">;/);
});

test("--shape takes every usual spelling, and --dim a name", async () => {
  const model = "g (float[n,c,h] x) => (float[n,c,h] y) { y = Neg(x) }";
  const shapeWith = async (...options) => (await compile(model, { options })).inputs[0].shape;
  for (const spelling of ["1x3x4", "1X3X4", "1,3,4", "[1, 3, 4]", "(1,3,4)", "1×3×4"]) {
    assert.deepEqual(await shapeWith("--shape", `x=${spelling}`), [1, 3, 4], spelling);
  }
  assert.deepEqual(await shapeWith("--shape", "x=?x3x-1"), ["n", 3, "h"]);
  assert.deepEqual(await shapeWith("--dim", "n=2", "--dim", "h=5"), [2, "c", 5]);
});

test("ONNX text may have a byte order mark and any line ends", async () => {
  const { folder, model } = await compile(AFFINE);
  for (const end of ["\r\n", "\r"]) {
    const saved = newFile("model.onnxtxt", `\ufeff# A comment\n${fs.readFileSync(model)}`.replaceAll("\n", end));
    const other = newFolder();
    await webkilnJson(compileTo(other, saved));
    assert.deepEqual(snapshot(other), snapshot(folder));
  }
});

test("--output cuts the graph, and --emit-source and --dump-ir keep what was made", async () => {
  const [sources, dumps] = [newFolder(), newFolder()];
  const options = ["--output", "product", "--emit-source", sources, "--dump-ir", dumps];
  const { folder } = await compile(AFFINE, { options });
  const [{ outputs }] = await runOn(folder, "js", [{ x: fixtures.AFFINE_INPUT }]);
  assert.deepEqual(outputs, { product: tensor("float32", [2, 2], [1, 2, 9, 12]) });
  assert.notEqual(fs.readdirSync(join(sources, "js")).length, 0);
  assert.match(fs.readFileSync(join(dumps, "00-import.txt"), "utf8"), /MatMul/);
  assert.ok(fs.readdirSync(dumps).length > 5);
});

test("--skip-pass changes the steps and not the values", async () => {
  const [fused, plain] = [await compile(AFFINE), await compile(AFFINE, { options: ["--skip-pass", "all"] })];
  assert.ok(plain.backends[0].stepCount > fused.backends[0].stepCount);
  const [{ outputs }] = await runOn(plain.folder, "js", [{ x: fixtures.AFFINE_INPUT }]);
  assert.deepEqual(outputs.y, fixtures.AFFINE_OUTPUT);
});

test("a new bundle leaves nothing of the old one, and keeps the user's own files", async () => {
  const fresh = await compile(NEGATE);
  const { folder } = await compile(AFFINE);
  await webkilnJson(compileTo(folder, fresh.model));
  assert.deepEqual(snapshot(folder), snapshot(fresh.folder));
  assert.deepEqual(fs.readdirSync(dirname(folder)), ["bundle"]);

  await webkilnJson(compileTo(folder, writeModel(AFFINE)));
  fs.writeFileSync(join(folder, "index.html"), "mine");
  await webkilnJson(compileTo(folder, fresh.model));
  const { "index.html": own, ...rest } = snapshot(folder);
  assert.ok(own);
  assert.deepEqual(rest, snapshot(fresh.folder));
});

test("a link to a bundle stays a link, and the current folder stays the current folder", async () => {
  const [{ folder }, fresh] = [await compile(AFFINE), await compile(NEGATE)];
  const link = join(newFolder(), "link");
  fs.symlinkSync(folder, link);
  await webkilnJson(compileTo(link, fresh.model));
  assert.ok(fs.lstatSync(link).isSymbolicLink());
  assert.deepEqual(snapshot(folder), snapshot(fresh.folder));
  const { ino } = fs.statSync(folder);
  await webkilnJson(compileTo(".", fresh.model), { cwd: folder });
  assert.equal(fs.statSync(folder).ino, ino);
});

test("a reader that goes away does not fail the command", async () => {
  const child = spawn(PROGRAM, compileTo(newFolder(), writeModel(NEGATE)), { stdio: ["ignore", "pipe", "inherit"] });
  child.stdout.destroy();
  assert.deepEqual(await once(child, "exit"), [0, null]);
});

test("a folder that is no bundle, and a file, are left alone", async () => {
  const file = newFile("package.json", '{ "name": "app", "files": ["package.json"] }');
  const before = snapshot(dirname(file));
  await assertFails(compileTo(dirname(file), writeModel(NEGATE)), 2, /neither empty nor a bundle/);
  await assertFails(compileTo(file, writeModel(NEGATE)), 2, /is a file/);
  assert.deepEqual(snapshot(dirname(file)), before);
});

test("large weights", async (context) => {
  const large = largeModel();
  const { folder, model } = await compile(AFFINE);
  const before = snapshot(folder);

  await context.test("a write that fails, as on a full disk, leaves the earlier bundle whole", async () => {
    const { status, stderr } = await execute("sh", [
      "-c",
      'ulimit -f 2000; exec "$@"',
      "sh",
      PROGRAM,
      ...compileTo(folder, ...large),
    ]);
    assert.equal(status, 4);
    assert.match(stderr, /cannot write .*weights/);
    assert.deepEqual(snapshot(folder), before);
    assert.deepEqual(fs.readdirSync(dirname(folder)), ["bundle"]);
  });

  const whole = newFolder();
  await webkilnJson(compileTo(whole, ...large));
  await context.test("are cut into files under 25 MiB, which load as one", async () => {
    for (const name of fs.readdirSync(whole)) assert.ok(fs.statSync(join(whole, name)).size < 25 * 2 ** 20);
    const positions = [2_097_151, 2_097_152, 7_499_999];
    const [{ outputs }] = await runOn(whole, "js", [{ i: tensor("int64", [3], positions) }]);
    assert.deepEqual([...outputs.y.data], positions);
  });

  await context.test("a kill while writing leaves a whole bundle, and the next compile tidies up", async () => {
    const child = spawn(PROGRAM, compileTo(folder, ...large), { stdio: "ignore" });
    const watcher = fs.watch(dirname(folder), () => child.kill("SIGKILL"));
    await once(child, "exit");
    watcher.close();
    const after = snapshot(folder);
    assert.deepEqual(after, after["index.js"] === before["index.js"] ? before : snapshot(whole));
    await webkilnJson(compileTo(folder, model));
    assert.deepEqual(fs.readdirSync(dirname(folder)), ["bundle"]);
  });
});

test("--weights shrinks the download, and reports a larger error for each smaller type", async () => {
  const results = [];
  for (const storage of ["f32", "f16", "int8", "int4"]) {
    results.push((await compile(fixtures.WIDE, { options: [fixtures.wideWeight(), "--weights", storage] })).weights);
  }
  const [f32, f16, int8, int4] = results;
  assert.ok(f32.bytes / f16.bytes > 1.9 && f32.bytes / int8.bytes > 3.5 && f32.bytes / int4.bytes > 6);
  const [half, byte, nibble] = [f16, int8, int4].map(({ errors }) => errors[0].relativeRms);
  assert.ok(0 < half && half < 1e-3 && half < byte && byte < 0.02 && byte < nibble && nibble < 0.2);
});

test("int8 keeps each output's sum of weights to half a code", async () => {
  const { folder } = await compile(fixtures.WIDE, { options: [fixtures.wideWeight(), "--weights", "int8"] });
  const [{ outputs }] = await runOn(folder, "js", [{ x: tensor("float32", [1, 256], Array(256).fill(1)) }]);
  for (const [column, actual] of outputs.y.data.entries()) {
    const sum = fixtures.WIDE_VALUES.reduce((total, value, at) => (at % 256 === column ? total + value : total), 0);
    assert.ok(Math.abs(actual - Math.max(sum, 0)) < 0.51 / 127, `column ${column}`);
  }
});

test("int8 keeps the sum of each channel's taps to one code", async () => {
  const [filters, channels] = [16, 32];
  const values = noise(filters * channels * 9);
  const text = `g (float[${channels},${channels},3,3] x) => (float[${channels},${filters},1,1] y)
    <float[${filters},${channels},3,3] w = {${values.map((value) => value.toFixed(6))}}> { y = Conv(x, w) }`;
  const { folder, weights } = await compile(text, { options: ["--weights", "int8"] });
  assert.ok(weights.bytes < 2 * values.length);
  // Image n is ones in channel n, and zeros elsewhere.
  const planes = Array.from(
    { length: channels * channels * 9 },
    (_, at) => +(Math.floor(at / 9) % (channels + 1) === 0),
  );
  const [{ outputs }] = await runOn(folder, "js", [{ x: tensor("float32", [channels, channels, 3, 3], planes) }]);
  const code = Math.max(...values.map(Math.abs)) / 127;
  for (const [at, actual] of outputs.y.data.entries()) {
    const first = ((at % filters) * channels + Math.floor(at / filters)) * 9;
    const sum = values.slice(first, first + 9).reduce((total, value) => total + value);
    assert.ok(Math.abs(actual - sum) < code, `output ${at}`);
  }
});

test("--no-measure gives the same bundle, and no error", async () => {
  const options = [fixtures.wideWeight(), "--weights", "int8"];
  const measured = await compile(fixtures.WIDE, { options });
  const { folder, weights } = await compile(fixtures.WIDE, { options: [...options, "--no-measure"] });
  assert.equal(weights.errors, undefined);
  assert.deepEqual(snapshot(folder), snapshot(measured.folder));
});

test("--weights measures its error on the user's data", async () => {
  const errorOn = async (values) => {
    const data = fixtures.dataFolder({ inputs: [tensor("float32", [1, 256], values)], outputs: [] });
    const options = [fixtures.wideWeight(), "--weights", "int8", "--data", data];
    return (await compile(fixtures.WIDE, { options })).weights.errors[0].largest;
  };
  const small = await errorOn(noise(256));
  assert.ok(small > 0);
  assert.equal(await errorOn(noise(256).map((x) => 1024 * x)), 1024 * small);
});

test("--weights does not measure on made-up inputs that would take gigabytes, and says what to pass", async () => {
  // At n = 16000, y has 16000 x 16000 floats.
  const model = writeModel(`g (float[n,256] x, float[256,256] w) => (float[n,n] y) {
    h = MatMul(x, w) y = Gemm<transB = 1>(h, x) }`);
  const words = [
    "compile",
    model,
    "-o",
    newFolder(),
    fixtures.wideWeight(),
    "--weights",
    "f16",
    "--typical",
    "n=16000",
  ];
  for (const backend of ["wasm", "webgpu"]) {
    const { status, stdout, stderr } = await webkiln([...words, "--backend", backend, "--json"]);
    assert.deepEqual([status, JSON.parse(stdout).weights.errors], [0, undefined]);
    assert.match(stderr, /warning: cannot measure .* n = 16000 needs 1\.\d+ GB.*\n.*--typical.*--data.*--no-measure/);
  }
  const data = fixtures.dataFolder({ inputs: [tensor("float32", [1, 256], noise(256))], outputs: [] });
  const { weights } = await webkilnJson([...words, "--backend", "js", "--data", data]);
  assert.ok(weights.errors[0].largest > 0);
});

test("--weights measures a model with state against the same state", async () => {
  const text = `g (float[1,256] x, float[1,256] past, float[256,256] w) => (float[1,256] present, float[1,256] y) {
    present = Add(past, x) y = MatMul(present, w) }`;
  const { weights } = await compile(text, { options: [fixtures.wideWeight(), "--weights", "f16", "--state", "auto"] });
  assert.equal(weights.errors[0].output, "y");
  assert.ok(0 < weights.errors[0].relativeRms && weights.errors[0].relativeRms < 1e-3);
});

test("compile and inspect name each node that a GPU backend leaves to the CPU, and check can forbid it", async () => {
  const text =
    "g (float[1,4,4] b, float[1,1,4] s, int64[1] n) => (int64[?,3] y) { [finder] y = NonMaxSuppression(b, s, n) }";
  const { folder, model } = await compile(text, { backends: ["webgpu", "js"] });
  for (const words of [
    ["compile", model, "-o", folder, "--backend", "webgpu"],
    ["inspect", folder],
  ]) {
    assert.match(
      (await webkiln(words)).stdout,
      /webgpu runs these on the CPU.*\n +"finder" \(NonMaxSuppression\): \w+/,
    );
  }
  const { status, stdout } = await webkiln(["check", folder, "--no-cpu-fallback"]);
  assert.equal(status, 1);
  assert.match(stdout, /FAIL +webgpu[\s\S]*"finder"/);
});
