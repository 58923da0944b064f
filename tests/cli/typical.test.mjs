import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { compile, newFolder, webkiln, webkilnJson } from "../support/program.mjs";

const BACKENDS = ["webgpu", "webgl", "wasm", "js"];

const product = (batch, rows) => `g (float[${batch}, ${rows}, 256] x, float[256, 256] w) => (float[?, ?, 256] y) {
  sums = MatMul(x, w)
  y = Softmax(sums)
}`;
const read = ({ folder }, file) => readFileSync(join(folder, file), "utf8");
const sourcesOf = (bundle) => JSON.parse(read(bundle, "report.json")).backends.map((it) => it.artifacts.sources);
const operationsOf = (bundle) => Number(read(bundle, "index.js").match(/"operations":([\d.e+]+)/)[1]);

test("renaming a model's dimensions changes no kernel, nor the figure by which load picks a backend", async () => {
  const [first, ...others] = await Promise.all(
    [product("batch", "length"), product("b", "batches"), product("z", "N")].map((model) =>
      compile(model, { backends: BACKENDS }),
    ),
  );
  assert.deepEqual(first.typical, { batch: 1, length: 128 });
  for (const other of others) {
    assert.deepEqual(sourcesOf(other), sourcesOf(first));
    assert.equal(operationsOf(other), operationsOf(first));
  }
});

test("--typical tunes, counts and warms up for its value, and any other still runs", async () => {
  const model = "g (float[batch, n] x) => (float[batch, n] y) { y = Neg(x) }";
  const usual = await compile(model);
  const large = await compile(model, { options: ["--typical", "batch=50", "--typical", "n=1280"] });
  assert.equal(large.backends[0].operations, usual.backends[0].operations * 500);
  assert.equal(large.backends[0].activationBytes, 2 * 50 * 1280 * 4);

  const loaded = await (await import(pathToFileURL(join(large.folder, "index.js")))).load();
  await loaded.warmup();
  assert.ok(loaded.memoryBytes >= 2 * 50 * 1280 * 4);
  assert.deepEqual([...(await loaded.run({ x: { data: Float32Array.of(3), shape: [1, 1] } })).y.data], [-3]);

  const many = await compile(product("b", "n"), { backends: ["webgpu"], options: ["--typical", "b=64"] });
  assert.notDeepEqual(sourcesOf(many), sourcesOf(await compile(product("b", "n"), { backends: ["webgpu"] })));
});

test("figures say which values they rest on, and exact ones say nothing", async () => {
  const { folder } = await compile("g (float[n] x) => (int64[1, ?] y) { y = NonZero(x) }");
  const assumed = "n = 128, 128 for each extent that a run computes";
  const page = join(newFolder(), "report.html");
  assert.ok((await webkiln(["inspect", folder, "--html", page])).stdout.includes(assumed));
  assert.ok(readFileSync(page, "utf8").includes(assumed));
  assert.ok((await webkilnJson(["check", folder, "--max-memory", "1MB"])).results[0].message.includes(assumed));

  const exact = await compile("g (float[2] x) => (float[2] y) { y = Neg(x) }");
  assert.equal(exact.assumptions, "");
  assert.doesNotMatch((await webkiln(["inspect", exact.folder])).stdout, /typical/);
});

test("bench makes up inputs at the typical values, and says so", async () => {
  const bench = async ({ folder }, ...words) => {
    const { results } = await webkilnJson(["bench", folder, "--runs", "1", "--seconds", "0", ...words]);
    return [results[0].inputs.map(({ shape }) => shape).join(" "), results[0].assumptions];
  };
  const images = await compile("g (float[b, 1, h, w] x) => (float[b, 1, h, w] y) { y = Neg(x) }", {
    options: ["--typical", "h=5"],
  });
  assert.deepEqual(await bench(images, "--dim", "b=2"), [
    "2,1,5,128",
    "h = 5, w = 128, from the bundle's typical values",
  ]);
  assert.deepEqual(await bench(images, "--shape", "x=1x1x2x3"), ["1,1,2,3", ""]);
  const { stdout } = await webkiln(["bench", images.folder, "--runs", "1", "--seconds", "0"]);
  assert.match(stdout, /the times assume b = 1, h = 5, w = 128, from the bundle's typical values/);

  const decoder = await compile(`g (float[1, n] x, float[1, past] cache, float[1, total] mask) => (float[1, ?] y) {
    all = Concat<axis = 1>(cache, x)
    y = Mul(all, mask)
  }`);
  const [shapes, assumptions] = await bench(decoder);
  assert.equal(shapes, "1,32 1,0 1,32");
  assert.match(assumptions, /a guess, since the model rejects its typical values/);
});

test("--typical refuses what is no dynamic dimension, and sizes that no run could have", async () => {
  const refused = (options, message) =>
    assert.rejects(compile(product("b", "n"), { options }), new RegExp(`exited with 2.*${message}`, "s"));
  await refused(["--typical", "m=4"], 'no dynamic dimension named "m"; it has "b", "n"');
  await refused(["--typical", "n=4", "--dim", "n=4"], "--dim has pinned n");
  await refused(["--typical", "n=0"], "must be 1 or more");
  await refused(["--typical", "n=many"], "--typical");
  await refused(["--typical", "n=100000000"], "past the limit");
});
