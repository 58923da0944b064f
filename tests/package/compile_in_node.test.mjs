// `compile()` in Node, against the native program.

import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { listen } from "../../runtime/commands/host/server.ts";
import { newProject } from "../support/package.mjs";
import { newFile, newFolder, ROOT, webkiln, webkilnJson, writeModel } from "../support/program.mjs";
import { noise, tensor, toNpy } from "../support/tensors.mjs";
import { typeCheck } from "../support/types.mjs";

const project = await newProject({ files: { "entry.js": 'export * from "webkiln";' } });
const { compile } = await import(pathToFileURL(join(project, "entry.js")));
const temporary = newFolder();
process.env.TMPDIR = temporary;

const DIGITS = join(ROOT, "examples/digits/digits.onnx");
const SHIFT = `<ir_version: 10, opset_import: ["" : 21]>
  g (float[2] x) => (float[2] y) <float[2] w = ["location": "data/w #1.bin"]> { y = Add(x, w) }`;
const SHIFT_DATA = new Uint8Array(Float32Array.of(1, 2).buffer);
const bytesOf = (text) => new TextEncoder().encode(text);

async function natively(model, ...words) {
  const folder = join(newFolder(), "bundle");
  const { bundle: _, ...summary } = await webkilnJson(["compile", model, "-o", folder, ...words]);
  const names = readdirSync(folder).sort();
  return { summary, files: new Map(names.map((name) => [name, new Uint8Array(readFileSync(join(folder, name)))])) };
}

async function assertShifts(bundle) {
  const model = await bundle.load({ backend: "wasm" });
  const { y } = await model.run({ x: Float32Array.of(10, 20) });
  model.dispose();
  assert.deepEqual([model.backend, ...y.data], ["wasm", 11, 22]);
}

const requests = [];
const served = {
  "/a/shift.onnx": SHIFT,
  "/a/data/w #1.bin": SHIFT_DATA,
  "/b/shift.onnx": SHIFT,
  "/c/shift.onnx": SHIFT,
};
const server = await listen(0, (path, request, response) => {
  requests.push(request.url);
  response.writeHead(served[path] ? 200 : path.startsWith("/c/") ? 503 : 404).end(served[path]);
});
after(() => server.close());

test("a path, bytes, a Blob and a file URL all give the command's files and summary", async () => {
  const expected = await natively(DIGITS);
  const bytes = readFileSync(DIGITS);
  for (const source of [DIGITS, bytes, Uint8Array.from(bytes).buffer, new Blob([bytes]), pathToFileURL(DIGITS)]) {
    const { files, summary } = await compile(source);
    assert.deepEqual({ files, summary }, expected);
  }
  assert.deepEqual(readdirSync(temporary), []);
});

test("the options are the flags", async () => {
  const model =
    writeModel(`g (float[n,256] x, float[256,256] w, float k, float[a,b] z) => (float[n,256] y, float[a,b] u) {
    p = MatMul(x, w) y = Mul(p, k) u = Neg(z) unused = Abs(z) }`);
  const w = newFile("w.npy", toNpy(tensor("float32", [256, 256], noise(256 * 256))));
  const words = `--backend js,wasm --shape z=2x? --typical n=7 --const k=0.5 --const w=${w} --weights int8 --name dense
    --output y --output u --skip-pass fuse-maps`;
  const expected = await natively(model, ...words.split(/\s+/));
  const { files, summary, sources } = await compile(model, {
    backend: ["js", "wasm"],
    shape: { z: [2, -1] },
    typical: { n: 7 },
    const: { k: 0.5, w },
    weights: "int8",
    name: "dense",
    output: ["y", "u"],
    skipPass: "fuse-maps",
  });
  assert.deepEqual({ files, summary }, expected);
  assert.equal(summary.weights.errors.length, 2);
  assert.deepEqual(sources.sort(), [model, w].sort());
});

test("external data comes from beside a path, from `files`, and from beside a URL", async () => {
  const model = newFile("shift.onnx", SHIFT);
  const data = join(dirname(model), "data/w #1.bin");
  mkdirSync(dirname(data));
  writeFileSync(data, SHIFT_DATA);
  const fromDisk = await compile(model);
  assert.deepEqual(fromDisk.sources, [model, realpathSync(data)]);
  await assertShifts(fromDisk);
  await assertShifts(await compile(bytesOf(SHIFT), { files: { "data/w #1.bin": SHIFT_DATA } }));
  await assertShifts(await compile(`${server.origin}/a/shift.onnx?token=1`));
  assert.deepEqual(requests.splice(0), ["/a/shift.onnx?token=1", "/a/data/w%20%231.bin?token=1"]);
});

test("a refusal has the command's message and exit code", async () => {
  const model = writeModel("g (float[2] x) => (float[2] y) { [odd] y = Unheard(x) }");
  const { error } = JSON.parse((await webkiln(["compile", model, "-o", newFolder(), "--json"])).stdout);
  assert.equal(error.exitCode, 3);
  await assert.rejects(compile(model), (thrown) => thrown instanceof Error);
  await assert.rejects(compile(model), error);
});

const MISTAKES = {
  "an unknown option": [() => compile(DIGITS, { backends: ["js"] }), 2, /^there is no option backends/],
  "an option of the wrong form": [() => compile(DIGITS, { shape: [1, 2] }), 2, /shape takes an object/],
  "a value that the compiler refuses": [() => compile(DIGITS, { weights: "int3" }), 2, /--weights cannot be "int3"/],
  "no source": [() => compile(), 2, /must be bytes, a Blob, a URL or a path/],
  "a missing path": [() => compile("absent.onnx"), 2, /^cannot read absent.onnx: no such file/],
  "a file that is no model": [() => compile(new File([Uint8Array.of(1, 2)], "cat.jpg")), 3, /^cat.jpg is not an ONNX/],
  "a name outside the folder": [() => compile(bytesOf(SHIFT), { files: { "../w": SHIFT_DATA } }), 2, /"\.\.\/w"/],
  "a missing URL": [() => compile(`${server.origin}/absent.onnx`), 2, /absent.onnx: the server has no such file/],
  "missing data": [() => compile(`${server.origin}/b/shift.onnx`), 2, /"data\/w #1.bin" is missing/],
  "a busy server": [() => compile(`${server.origin}/c/shift.onnx`), 4, /w%20%231.bin: HTTP 503/],
};
for (const [name, [attempt, exitCode, message]] of Object.entries(MISTAKES)) {
  test(`${name} is named`, async () => {
    await assert.rejects(attempt, { exitCode, message });
    assert.deepEqual(readdirSync(temporary), []);
  });
}

test("progress goes through the stages, and a signal stops the work at any of them", async () => {
  const heard = [];
  const { files } = await compile(DIGITS, { onProgress: (progress) => heard.push(progress) });
  const stages = [...new Set(heard.map(({ stage }) => stage))];
  assert.deepEqual(stages, ["starting", "importing", "optimizing", "generating", "writing"]);
  assert.ok(heard.at(-1).writtenBytes >= [...files.values()].reduce((sum, { length }) => sum + length, 0));
  for (const last of ["starting", "writing"]) {
    const stop = new AbortController();
    const onProgress = ({ stage }) => stage === last && stop.abort();
    await assert.rejects(compile(DIGITS, { signal: stop.signal, onProgress }), { name: "AbortError" });
    assert.deepEqual(readdirSync(temporary), []);
  }
});

test("the types take the documented call, and refuse a wrong one", async () => {
  writeFileSync(
    join(project, "use.ts"),
    `import { compile } from "webkiln";
    const bundle = await compile(new Blob(), { backend: ["wasm"], shape: { x: [1, 3] }, weights: "int8" });
    const size: number | undefined = bundle.files.get("index.js")?.length;
    const threads: number = (await bundle.load({ worker: true })).threads + bundle.summary.weights.bytes;
    // @ts-expect-error
    await compile("model.onnx", { weights: "int3" });`,
  );
  assert.deepEqual(await typeCheck("use.ts", project), { status: 0, stdout: "", stderr: "" });
});
