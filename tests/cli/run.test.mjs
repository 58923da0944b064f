// The commands that run a bundle: run, check, bench and record.

import assert from "node:assert/strict";
import { appendFileSync, readdirSync, readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BACKENDS } from "../support/backends.mjs";
import { compile, execute, newFile, newFolder, webkiln, webkilnJson } from "../support/program.mjs";
import { bytesOf, noise, npyFile, tabulate, tensor } from "../support/tensors.mjs";
import * as fixtures from "./fixtures.mjs";

const { AFFINE, AFFINE_INPUT, AFFINE_OUTPUT, assertFails, check, dataFolder, npy } = fixtures;
const { folder, model } = await compile(AFFINE, { backends: BACKENDS });
const right = { inputs: [AFFINE_INPUT], outputs: [AFFINE_OUTPUT] };
const expecting = (values, shape = [2, 2]) => ({ ...right, outputs: [tensor("float32", shape, values)] });

test("run reads .npy in any axis order, byte order, width and version", async () => {
  const values = [1, 0, 0, 1, 1, 1];
  const body = (Type, list) => Buffer.from(Type.from(list).buffer);
  const files = [
    npyFile({ descr: "<f4", shape: [2, 3], fortran: true }, body(Float32Array, [1, 1, 0, 1, 0, 1])),
    npyFile({ descr: ">f4", shape: [2, 3], version: 2 }, body(Float32Array, values).swap32()),
    npyFile({ descr: ">f8", shape: [2, 3], version: 3 }, body(Float64Array, values).swap64()),
    npyFile({ descr: "|u1", shape: [2, 3] }, body(Uint8Array, values)),
  ];
  for (const contents of files) {
    const { outputs } = await webkilnJson(["run", folder, "--input", `x=${newFile("x.npy", contents)}`]);
    assert.deepEqual(outputs, [{ name: "y", dtype: "float32", shape: [2, 2], data: [11, 22, 19, 32] }]);
  }
});

test("run writes .npy files that NumPy reads", async () => {
  const bundle = await compile(`g (float[2] x) => (float16[2] half, int64 place, bool[2] "../flag") {
    half = Cast<to = 10>(x)
    place = ArgMax<keepdims = 0>(x)
    "../flag" = IsNaN(x)
  }`);
  const cwd = newFolder();
  await webkilnJson(["run", bundle.folder, "--input", npy(tensor("float32", [2], [0.5, 3])), "-o", cwd]);
  const script = "import numpy, sys\nfor a in map(numpy.load, sys.argv[1:]): print(a.dtype, a.tolist())";
  const { stdout } = await execute("python", ["-c", script, ...readdirSync(cwd)], { cwd });
  assert.equal(stdout, "bool [False, False]\nfloat16 [0.5, 3.0]\nint64 1\n");
});

test("run spells in JSON the floats that are not finite", async () => {
  const bundle = await compile("g (float[3] x) => (float[3] y) { y = Neg(x) }");
  const x = npy(tensor("float32", [3], [Number.NaN, Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY]));
  const { outputs } = await webkilnJson(["run", bundle.folder, "--input", x]);
  assert.deepEqual(outputs[0].data, ["NaN", "-Infinity", "Infinity"]);
});

test("run writes every digit of an integer, and a whole float as a float", async () => {
  const bundle = await compile("g (int64 k, float x) => (int64 j, float y) { j = Neg(k) y = Neg(x) }");
  const { stdout } = await webkiln(["--json", "run", "--input", "k=9007199254740993", "x=2", "--", bundle.folder]);
  assert.match(stdout, /\s-9007199254740993\s[\s\S]*\s-2\.0\s/);
});

test("a bundle that prints, or that ends the process, spoils neither the JSON nor the verdict", async () => {
  const checkAfter = async (code) => {
    const bundle = (await compile(AFFINE)).folder;
    appendFileSync(join(bundle, "index.js"), `\n${code}`);
    const { status, stdout, stderr } = await webkiln(["check", bundle, "--data", dataFolder(right), "--json"]);
    return { status, stderr, ...JSON.parse(stdout) };
  };
  const talkative = await checkAfter('console.log("hello\\x1b");');
  assert.deepEqual([talkative.status, talkative.passed, talkative.stderr], [0, true, "warning: hello\\x1b\n"]);
  const never = "await new Promise(() => {});";
  for (const code of ["process.exit(0);", never, `setTimeout(() => { throw new Error("late"); }); ${never}`]) {
    const { status, error } = await checkAfter(code);
    assert.deepEqual([status, error.exitCode], [4, 4], code);
  }
});

test("run refuses inputs that do not fit", async () => {
  const refuses = (contents, pattern) =>
    assertFails(["run", folder, "--input", `x=${newFile("x.npy", contents)}`], 2, pattern);
  const bytes = bytesOf(AFFINE_INPUT);
  await refuses("", /empty/);
  await refuses("PK\x03\x04", /npz/);
  await refuses(npyFile({ descr: "<f4", shape: [2, 3] }, bytes).subarray(0, 30), /truncated/);
  await refuses(npyFile({ descr: "<f4", shape: [1e9, 3000] }, bytes), /truncated/);
  await refuses(npyFile({ descr: "|O", shape: [2, 3] }, bytes), /not plain/);
  await refuses(npyFile({ descr: "<f4", shape: [3, 2] }, bytes), /\[batch, 3\].*\[3, 2\]/);
  await assertFails(["run", folder], 2, /missing: "x"/);
  await assertFails(["run", folder, "--input", `z=${npy(AFFINE_INPUT)}`], 2, /no input "z"/);
  await assertFails(["run", folder, "--backend", "native"], 2, /no native backend/);
  const whole = await compile("g (int8[1] x) => (int8[1] y) { y = Neg(x) }");
  for (const value of [0.5, 300]) {
    await assertFails(["run", whole.folder, "--input", npy(tensor("float32", [1], [value]))], 2, /int8 cannot hold/);
  }
});

test("check passes on every backend, with data that record took from ONNX Runtime", async () => {
  const data = newFolder();
  await webkilnJson(["record", model, "-o", data, "--input", `x=${npy(AFFINE_INPUT)}`]);
  await webkilnJson(["record", model, "-o", data, "--dim", "batch=5"]);
  const { results } = await webkilnJson(["check", folder, "--data", data, "--browser"]);
  const expected = BACKENDS.flatMap((backend) => [0, 1].map((set) => `${backend} test_data_set_${set} true`));
  assert.deepEqual(results.map(({ backend, name, passed }) => `${backend} ${name} ${passed}`).sort(), expected.sort());
  await assertFails(["record", model, "-o", data], 2, /--shape or --dim/);
});

test("check fails on a wrong value, a NaN or a wrong shape, and says so in JUnit too", async () => {
  const sets = [
    right,
    expecting([11, 22, 19.5, 32]),
    expecting([11, 22, Number.NaN, 32]),
    expecting([11, 22, 19, 32], [4]),
  ];
  const junit = join(newFolder(), "check.xml");
  const data = dataFolder(...sets);
  const { status, results } = await check(folder, data, "--junit", junit);
  assert.equal(status, 1);
  assert.deepEqual(
    results.map(({ passed }) => passed),
    [true, false, false, false],
  );
  assert.match(results[1].message, /"y".*\[1, 0\]: got 19, expected 19.5/);
  assert.match(readFileSync(junit, "utf8"), /tests="4" failures="3"[\s\S]*<failure message="output/);
  for (const loose of [
    ["--rtol", "0.03"],
    ["--atol", "0.6"],
  ]) {
    const relaxed = await check(folder, data, ...loose);
    assert.deepEqual(
      relaxed.results.map(({ passed }) => passed),
      [true, true, false, false],
    );
  }
});

test("check holds integers exactly, at any tolerance", async () => {
  const bundle = await compile("g (int64[1] x) => (int64[1] y) { y = Abs(x) }");
  const pair = (output) => ({ inputs: [tensor("int64", [1], [2n ** 60n])], outputs: [tensor("int64", [1], [output])] });
  const { results } = await check(bundle.folder, dataFolder(pair(2n ** 60n), pair(2n ** 60n + 1n)), "--rtol", "1");
  assert.deepEqual(
    results.map(({ passed }) => passed),
    [true, false],
  );
});

test("check never passes for want of something to check, or on a bundle that does not load", async () => {
  await assertFails(["check", folder], 2, /nothing to check/);
  await assertFails(["check", folder, "--data", newFolder()], 2, /holds no data/);
  await assertFails(["check", folder, "--data", dataFolder({ ...right, outputs: [] })], 2, /no output_0/);
  await assertFails(["check", folder, "--data", dataFolder(right), "--rtol", "nan"], 2, /--rtol/);
  const broken = (await compile(AFFINE)).folder;
  const shard = readdirSync(broken).find((name) => name.startsWith("weights"));
  truncateSync(join(broken, shard), 8);
  const { status, results } = await check(broken, dataFolder(right));
  assert.equal(status, 1);
  assert.ok(results[0].message.includes(shard));
});

test("check holds a bundle to budgets", async () => {
  const statusWith = async (...budget) => (await webkiln(["check", folder, ...budget])).status;
  assert.equal(
    await statusWith("--max-download", "1MB", "--max-code", "200KB", "--max-memory", "1MiB", "--no-cpu-fallback"),
    0,
  );
  for (const option of ["--max-download", "--max-code", "--max-memory"])
    assert.equal(await statusWith(option, "20"), 1);
  for (const [size, shown] of Object.entries({ "1.5MB": "1.5 MB", "2 GiB": "2.1 GB", "900kb": "900.0 KB" })) {
    const { results } = await webkilnJson(["check", folder, "--max-code", size]);
    assert.ok(results[0].message.endsWith(`the budget is ${shown}`), results[0].message);
  }
  for (const size of ["-1", "MB", "1 parsec", "nan", "1e30"]) {
    await assertFails(["check", folder, `--max-code=${size}`], 2, /--max-code[\s\S]*1\.5MB/);
  }
});

test("--locate names the first node that parts from the interpreter, and no node if none does", async () => {
  const weight = fixtures.wideWeight();
  const lossy = await compile(fixtures.WIDE, { options: [weight, "--weights", "int4"] });
  const x = noise(256, 2);
  const column = (j) => x.reduce((sum, value, k) => sum + Math.abs(value) * fixtures.WIDE_VALUES[k * 256 + j], 0);
  const y = tabulate(256, (j) => Math.max(column(j), 0));
  const data = dataFolder({ inputs: [tensor("float32", [1, 256], x)], outputs: [tensor("float32", [1, 256], y)] });
  const located = await check(lossy.folder, data, "--locate", "--model", lossy.model, weight);
  assert.equal(located.status, 1);
  assert.deepEqual(located.results[0].node, { name: "dense", op: "MatMul" });

  const { results } = await check(folder, dataFolder(expecting([0, 0, 0, 0])), "--locate", "--model", model);
  assert.equal(results[0].node, undefined);
  assert.match(results[0].message, /agrees with the reference interpreter/);
  await assertFails(["check", folder, "--data", data, "--model", model], 2, /--model requires --locate/);
});

test("--locate compiles in the bundle's precision", { skip: !BACKENDS.includes("webgpu") }, async () => {
  const text =
    "g (float[4,4] x, float[4,4] w) => (float[4,4] y) { [first] a = MatMul(x, w) [second] y = MatMul(a, w) }";
  const half = await compile(text, { backends: ["webgpu"], options: ["--precision", "f16"] });
  // The first product is stored as float16, in which 2049 becomes 2048.
  const x = tensor("float32", [4, 4], Array(16).fill(2049));
  const identity = tensor(
    "float32",
    [4, 4],
    tabulate(16, (i) => Number(i % 5 === 0)),
  );
  const data = dataFolder({ inputs: [x, identity], outputs: [x] });
  const { stdout } = await webkiln([
    "check",
    half.folder,
    "--data",
    data,
    "--rtol=0",
    "--locate",
    "--model",
    half.model,
  ]);
  assert.match(stdout, /the first node to part .* is "(first|second)"/);
});

test("bench times every backend at the sizes asked for, and profiles each step", async () => {
  const { results } = await webkilnJson([
    "bench",
    folder,
    "--dim",
    "batch=7",
    "--runs",
    "4",
    "--seconds",
    "0",
    "--profile",
  ]);
  assert.deepEqual(results.map(({ backend }) => backend).sort(), BACKENDS.toSorted());
  for (const { backend, inputs, runs, minMs, medianMs, p90Ms, profile, peakGflops } of results) {
    assert.deepEqual([inputs[0].shape, runs], [[7, 3], 4]);
    assert.ok(minMs <= medianMs && medianMs <= p90Ms);
    assert.ok(profile.some(({ nodes }) => nodes.some(({ name }) => name === "dense")));
    assert.ok(backend === "webgl" || peakGflops > 0);
  }
  await assertFails(["bench", folder, "--shape", "x=1x4"], 2, /fits no input/);
});

test("a crash of Node is a tool's failure, and a request to stop reaches Node", async () => {
  const doing = async (code) => {
    const bundle = await compile(AFFINE);
    appendFileSync(join(bundle.folder, "index.js"), code);
    return webkiln(["check", bundle.folder, "--data", dataFolder(right), "--json"]);
  };
  const crashed = await doing('process.kill(process.pid, "SIGKILL");');
  assert.equal(crashed.status, 4);
  assert.match(JSON.parse(crashed.stdout).error.message, /Node stopped with status 137/);
  const stopped = await doing('process.kill(process.ppid, "SIGTERM"); await new Promise((go) => setTimeout(go, 6e5));');
  assert.equal(stopped.status, "SIGTERM");
});
