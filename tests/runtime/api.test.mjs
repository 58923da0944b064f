// The bundle's API on the CPU backends, in Node.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import disk from "node:fs/promises";
import { syncBuiltinESMExports } from "node:module";
import { basename, join, relative } from "node:path";
import { describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import { typeCheck } from "../support/types.mjs";
import { compileDense, compileTo, denseInput, denseOutput, importBundle, scratch } from "./support/models.mjs";

const denseFolder = compileDense("dense", { backends: "native,wasm,js" });
const dense = await importBundle(denseFolder);
const mixed = await importBundle(
  compileTo(
    "mixed",
    `mixed (float[2] "__proto__", int64[n] ids, int64[n] more, bool[2] flags, float16[1] half)
       => (float[2] "constructor", int64[n] total, bool[2] flipped, float16[1] doubled) {
      "constructor" = Neg("__proto__")
      total = Add(ids, more)
      flipped = Not(flags)
      doubled = Add(half, half)
    }`,
    "--backend",
    "native,wasm,js",
  ),
);

const scalarsFolder = compileTo(
  "scalars",
  `scalars (int64 sr, float gain, bool flag, uint8[1] level, float[n] x)
     => (int64 rate, float[n] y, bool flipped, uint8[1] same) {
    rate = Neg(sr)
    y = Mul(x, gain)
    flipped = Not(flag)
    same = Identity(level)
  }`,
  "--backend",
  "native,wasm,js",
);
const scalars = await importBundle(scalarsFolder);

const mixedInputs = (changes) => ({
  ["__proto__"]: Float32Array.of(1, -2),
  ids: { data: [1, 2n ** 60n], shape: [2] },
  more: { data: BigInt64Array.of(10n, 1n), shape: [2] },
  flags: Uint8Array.of(0, 7),
  half: Float32Array.of(1.5),
  ...changes,
});

async function open(t, bundle, options) {
  const model = await bundle.load(options);
  t.after(() => model.dispose());
  assert.equal(model.backend, options.backend);
  return model;
}

const SETTINGS = [
  { backend: "js" },
  { backend: "wasm", threads: 1 },
  { backend: "wasm", threads: 3, relaxedSimd: false },
  { backend: "wasm", threads: 2, worker: true },
  { backend: "native", threads: 2 },
];

for (const options of SETTINGS) {
  describe(JSON.stringify(options), () => {
    test("describes itself, and runs at any size", async (t) => {
      const model = await open(t, dense, options);
      assert.equal(model.threads, options.threads ?? 1);
      if (options.relaxedSimd === false) assert.equal(model.variant, "simd");
      assert.deepEqual(model.inputs, [{ name: "x", dtype: "float32", shape: ["rows", 256] }]);
      assert.deepEqual(model.outputs, [{ name: "y", dtype: "float32", shape: ["rows", 256] }]);
      await model.warmup({ rows: 2 });
      for (const rows of [3, 0, 61, 1, 61]) {
        const { y } = await model.run(denseInput(rows, rows));
        assert.deepEqual(y, { data: Float32Array.from(denseOutput(rows, rows)), shape: [rows, 256], dtype: "float32" });
      }
    });

    test("overlapping runs queue, keep their own inputs and outputs, and outlast dispose", async (t) => {
      const model = await open(t, dense, options);
      const inputs = denseInput(5);
      const runs = [1, 2, 3].map((seed) => {
        inputs.x.data.set(denseInput(5, seed).x.data);
        return model.run(inputs);
      });
      model.dispose();
      await assert.rejects(model.run(inputs), /disposed/);
      const outputs = await Promise.all(runs);
      assert.deepEqual(
        outputs.map(({ y }) => [...y.data]),
        [1, 2, 3].map((seed) => denseOutput(5, seed)),
      );
    });

    test("takes every type and any name", async (t) => {
      const outputs = await (await open(t, mixed, options)).run(mixedInputs());
      assert.deepEqual(outputs.constructor.data, Float32Array.of(-1, 2));
      assert.deepEqual(outputs.total.data, BigInt64Array.of(11n, 2n ** 60n + 1n));
      assert.deepEqual(outputs.flipped, { data: Uint8Array.of(1, 0), shape: [2], dtype: "bool" });
      assert.deepEqual(outputs.doubled, { data: Float32Array.of(3), shape: [1], dtype: "float16" });
    });

    test("says what is wrong with an input, and stays usable", async (t) => {
      const model = await open(t, mixed, options);
      const refusals = [
        [{ typo: Float32Array.of(1) }, /unknown input "typo": expected "__proto__" \(float32 \[2\]\), "ids"/],
        [{ flags: undefined }, /missing input "flags"/],
        [{ half: Float64Array.of(1) }, /"half": expected float16 data in a Float32Array, got Float64Array/],
        [{ flags: new Uint8Array(3) }, /"flags": expected 2 elements for shape \[2\], got 3/],
        [{ flags: { data: new Uint8Array(2), shape: [1, 2] } }, /expected bool of shape \[2\], got \[1, 2\]/],
        [{ ids: BigInt64Array.of(1n, 2n) }, /"ids".* dynamic, so pass \{ data, shape \}/],
        [{ ids: { data: [], shape: [-1] } }, /"ids": expected int64 of shape \[n\], got \[-1\]/],
        [{ ids: { data: [1, 2.5], shape: [2] } }, /"ids": expected whole numbers .* element 1 is 2.5/],
        [{ ids: { data: [1, 2, 3], shape: [3] } }, /"more".* n = 3 as elsewhere, got \[2\]/],
      ];
      for (const [changes, message] of refusals) await assert.rejects(model.run(mixedInputs(changes)), message);
      await assert.rejects(model.run(Float32Array.of(1)), /expected an object with the inputs/);
      await assert.rejects(model.run(mixedInputs(), { output: "gpu" }), /GPUBuffer/);
      assert.deepEqual((await model.run(mixedInputs())).doubled.data, Float32Array.of(3));
    });

    test("takes a shape of bigints", async (t) => {
      const model = await open(t, dense, options);
      await model.warmup({ rows: 2n });
      const { data } = denseInput(3).x;
      for (const shape of [[3n, 256n], [3, 256n], BigInt64Array.of(3n, 256n), Int32Array.of(3, 256)]) {
        const { y } = await model.run({ x: { data, shape } });
        assert.deepEqual([y.shape, [...y.data]], [[3, 256], denseOutput(3)]);
      }
      await assert.rejects(model.run({ x: { data, shape: [3, "256"] } }), /extent 1 is no number but String/);
    });

    test("takes a scalar as one, if it fits", async (t) => {
      const model = await open(t, scalars, options);
      const given = { sr: 16000, gain: 0.5, flag: false, level: 0, x: { data: Float32Array.of(2, 6), shape: [2] } };
      const run = async (changes) =>
        Object.values(await model.run({ ...given, ...changes })).flatMap(({ data }) => [...data]);
      assert.deepEqual(await run(), [-16000n, 1, 3, 1, 0]);
      const others = { sr: 2n ** 60n + 1n, gain: 3n, flag: true, level: { data: 255n, shape: [1] } };
      assert.deepEqual(await run(others), [-(2n ** 60n) - 1n, 6, 18, 0, 255]);
      for (const wrong of [{ sr: 0.5 }, { sr: 2n ** 63n }, { sr: true }, { level: 256 }, { level: -1 }, { flag: 2 }]) {
        await assert.rejects(run(wrong), new RegExp(`"${Object.keys(wrong)}": expected .* fit`));
      }
      await assert.rejects(run({ sr: "16000" }), /"sr": expected int64 data .* got String/);
      await assert.rejects(run({ x: 1 }), /"x".* dynamic/);
    });

    test("memory does not grow over 200 runs", async (t) => {
      const model = await open(t, dense, options);
      const inputs = [1, 3, 0, 2].map(denseInput);
      const sweep = async (runs) => {
        for (let run = 0; run < runs; run++) await model.run(inputs[run % inputs.length]);
        return model.memoryBytes;
      };
      const settled = await sweep(inputs.length);
      assert.ok(settled > 256 * 1024);
      assert.equal(await sweep(200), settled);
    });

    test("a profile counts each step's arithmetic", async (t) => {
      const steps = await (await open(t, dense, options)).profile(denseInput(4));
      assert.ok(steps.every((step) => step.calls === 1 && step.milliseconds >= 0));
      assert.ok(steps.reduce((sum, step) => sum + step.operations, 0) >= 2 * 4 * 256 * 256);
    });
  });
}

test("a backend is had by name, from a list, or refused with the reason", async (t) => {
  const warn = t.mock.method(console, "warn", () => {});
  await assert.rejects(dense.load({ backend: "webgpu" }), /cannot use webgpu: .* compiled without it/);
  await assert.rejects(dense.load({ backend: "cuda" }), /expected one or more of .*wasm.*"cuda"/);
  await assert.rejects(dense.load({ threads: 0 }), /threads: expected/);
  for (let round = 0; round < 2; round++) {
    const model = await dense.load({ backend: ["webgl", "js", "wasm"] });
    assert.deepEqual([model.backend, model.fallbacks.map(({ backend }) => backend)], ["js", ["webgl"]]);
    model.dispose();
  }
  assert.equal(warn.mock.callCount(), 1);
});

test("a missing file is named, and baseUrl finds files that have moved", async (t) => {
  const moved = join(scratch, "moved");
  cpSync(denseFolder, moved, { recursive: true });
  const weights = readdirSync(moved).find((name) => name.endsWith(".bin"));
  rmSync(join(moved, weights));
  const { load } = await importBundle(moved);
  await assert.rejects(load(), ({ message }) => message.startsWith(`cannot load ${weights}`));
  const model = await open(t, { load }, { backend: "wasm", baseUrl: denseFolder });
  assert.deepEqual([...(await model.run(denseInput(1))).y.data], denseOutput(1));
});

test("index.d.ts allows scalars and bigint shapes where they work", async () => {
  writeFileSync(
    join(scratch, "use.mts"),
    `import { load } from "./scalars/index.js";
    const model = await load();
    const inputs = { sr: 16000, gain: 0.5, flag: true, level: 1n, x: { data: new Float32Array(2), shape: [2n] } };
    await model.run(inputs);
    await model.run({ ...inputs, sr: BigInt64Array.of(8000n) });
    // @ts-expect-error: this is no scalar.
    await model.run({ ...inputs, x: 1 });
    // @ts-expect-error: this is no flag.
    await model.run({ ...inputs, sr: true });`,
  );
  const { status, stdout } = await typeCheck("use.mts", scratch);
  assert.equal(status, 0, stdout);
});

test("baseUrl may be any path, or its URL", async (t) => {
  const folder = join(scratch, "C# 100%41?v=1");
  cpSync(denseFolder, folder, { recursive: true });
  mkdirSync(join(scratch, "alone"));
  for (const name of ["index.js", "package.json"]) cpSync(join(folder, name), join(scratch, "alone", name));
  const alone = await importBundle(join(scratch, "alone"));
  for (const baseUrl of [folder, relative(".", folder), pathToFileURL(folder), pathToFileURL(folder).href]) {
    const model = await open(t, alone, { backend: "wasm", threads: 2, worker: baseUrl === folder, baseUrl });
    assert.deepEqual([model.threads, [...(await model.run(denseInput(1))).y.data]], [2, denseOutput(1)]);
  }
});

test("baseUrl may be a Windows path", async (t) => {
  // Drive C: and a share, both of which hold the bundle.
  const folders = new Set();
  const readFile = t.mock.method(disk, "readFile", async (url) => {
    folders.add(new URL(".", url).href);
    return readFileSync(join(denseFolder, basename(url.pathname)));
  });
  syncBuiltinESMExports();
  t.after(() => {
    readFile.mock.restore();
    syncBuiltinESMExports();
  });
  for (const baseUrl of ["C:\\My models\\c#", "C:/My models/c#/", "\\\\host\\share\\50%"]) {
    const model = await open(t, dense, { backend: "js", baseUrl });
    assert.deepEqual([...(await model.run(denseInput(1))).y.data], denseOutput(1));
  }
  assert.deepEqual([...folders], ["file:///C:/My%20models/c%23/", "file://host/share/50%25/"]);
});

test("a tensor past wasm's 4 GiB is refused, and the model stays usable", async (t) => {
  const graph = "outer (float[n, 1] a, float[1, n] b) => (float[n, n] y) { y = Add(a, b) }";
  const model = await open(t, await importBundle(compileTo("outer", graph, "--backend", "wasm")), { backend: "wasm" });
  const run = (n) =>
    model.run({
      a: { data: new Float32Array(n).fill(1), shape: [n, 1] },
      b: { data: new Float32Array(n).fill(2), shape: [1, n] },
    });
  await assert.rejects(run(40_000), /4 GiB|too (large|many)/);
  assert.deepEqual([...(await run(2)).y.data], [3, 3, 3, 3]);
});

/** Runs a module in a Node of its own, which must end by itself, and returns what it printed. */
function runScript(body) {
  const script = `import { load } from ${JSON.stringify(pathToFileURL(join(denseFolder, "index.js")))};\n${denseInput}\n${body}`;
  return execFileSync(process.execPath, ["--expose-gc", "--input-type=module", "-e", script], {
    encoding: "utf8",
    timeout: 60_000,
  });
}

test("threads and workers keep Node alive only while they are needed", () => {
  const printed = runScript(`for (const worker of [false, true]) {
    const model = await load({ backend: "wasm", threads: 2, worker });
    console.log(model.threads, (await model.run(denseInput(30))).y.data.length);
  }`);
  assert.equal(printed, "2 7680\n2 7680\n");
});

test("20 rounds of load and dispose leave no memory and no worker behind", () => {
  const printed = runScript(`
    let workers = 0;
    process.on("worker", (worker) => (workers++, worker.on("exit", () => workers--)));
    const models = [];
    const settle = async () => {
      for (let turn = 0; turn < 3 || workers; turn++) await new Promise((done) => setTimeout(done, 20)), gc();
      return process.memoryUsage().external;
    };
    const rounds = async (count) => {
      for (let round = 0; round < count; round++) {
        const model = await load({ backend: round % 2 ? "js" : "wasm", threads: round % 10 ? 1 : 2 });
        await model.run(denseInput(1));
        model.dispose();
        models.push(model);
      }
      return settle();
    };
    const before = await rounds(2);
    console.log((await rounds(20)) - before);`);
  assert.ok(Number(printed) < 256 * 1024, `${printed} bytes remain, though each model's weights take 256 KiB`);
});
