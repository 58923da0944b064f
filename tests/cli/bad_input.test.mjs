// Each mistake gets its exit code and a message that names the cause, and leaves the earlier bundle whole.

import assert from "node:assert/strict";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { compile, execute, newFile, newFolder, PROGRAM, webkiln, writeModel } from "../support/program.mjs";
import { AFFINE, assertFails, snapshot } from "./fixtures.mjs";

const { folder, model } = await compile(AFFINE);
const before = snapshot(folder);

/** Binary copies of the model: one whole, and three whose weights are in a file elsewhere. */
const binaries = newFolder();
const SAVE = `
import onnx, onnx.parser, sys
model = onnx.parser.parse_model(open(sys.argv[1]).read())
onnx.save(model, "whole.onnx")
weight = model.graph.initializer[0]
weight.ClearField("float_data")
weight.data_location = onnx.TensorProto.EXTERNAL
location = weight.external_data.add(key="location")
for name, location.value in ("absent", "absent.bin"), ("short", "short.bin"), ("outside", "../weights.bin"):
    open(name + ".onnx", "wb").write(model.SerializeToString())
`;
assert.equal((await execute("python", ["-c", SAVE, model], { cwd: binaries })).stderr, "");
writeFileSync(join(binaries, "short.bin"), Buffer.alloc(8));
writeFileSync(join(dirname(binaries), "weights.bin"), Buffer.alloc(24));
const whole = readFileSync(join(binaries, "whole.onnx"));

const onnx = (contents) => newFile("model.onnx", contents);
const POINTER = `version https://git-lfs.github.com/spec/v1\noid sha256:${"0".repeat(64)}\nsize 46812345\n`;
const UNKNOWN_OPERATORS = `<ir_version: 10, opset_import: ["" : 21, "com.example" : 1]>
g (float[2] x) => (float[2] y) { a = com.example.Alpha(x) b = Neg(a) y = com.example.Beta(b) }`;
const CONTRADICTION = "g (float[2,3] a, float[4,5] b) => (float[2,5] y) { [product] y = MatMul(a, b) }";

const MISTAKES = {
  "a missing model": [[join(binaries, "nothing.onnx")], 2, /nothing\.onnx/],
  "a folder as the model": [[binaries], 2, /not a file/],
  "an empty file": [[onnx("")], 3, /empty/],
  "a truncated file": [[onnx(whole.subarray(0, whole.length - 40))], 3, /truncated/],
  "a picture": [[onnx(Buffer.from("89504e470d0a1a0a0000000d49484452", "hex"))], 3, /ONNX/],
  "a Git LFS pointer": [[onnx(POINTER)], 3, /LFS/],
  "a web page": [[onnx("<!DOCTYPE html>\n<html><body>Sign in</body></html>")], 3, /HTML/],
  "missing external data": [[join(binaries, "absent.onnx")], 2, /absent\.bin/],
  "short external data": [[join(binaries, "short.onnx")], 3, /short\.bin/],
  "external data outside the model's folder": [[join(binaries, "outside.onnx")], 3, /\.\.\/weights\.bin/],
  "unsupported operators, all at once": [[writeModel(UNKNOWN_OPERATORS)], 3, /Alpha[\s\S]*Beta[\s\S]*--ops/],
  "shapes that contradict": [[writeModel(CONTRADICTION)], 3, /"product" \(MatMul\).*3.*4/],
  "text in UTF-16": [[onnx(Buffer.from(`\ufeff${AFFINE}`, "utf16le"))], 3, /save it as UTF-8/],
  "an unknown name in --shape": [[model, "--shape", "z=1x3"], 2, /"z"[\s\S]*x/],
  "a shape of the wrong rank": [[model, "--shape", "x=1x3x4"], 2, /"x"/],
  "a shape that is no shape": [[model, "--shape", "x=1x"], 2, /NAME=1x3x224x224/],
  "a shape with no name": [[model, "--shape", "1x3"], 2, /NAME=1x3x224x224/],
  "two shapes for one input": [[model, "--shape", "x=1x3", "--shape", "x=2x3"], 2, /two different/],
  "an unknown name in --dim": [[model, "--dim", "n=1"], 2, /"n"[\s\S]*batch/],
  "a negative --dim": [[model, "--dim", "batch=-2"], 2, /not negative/],
  "an unknown --output": [[model, "--output", "logits"], 2, /logits/],
  "a missing --const file": [[model, "--const", "x=absent.npy"], 2, /absent\.npy/],
  "an unknown backend": [[model, "--backend", "cuda"], 2, /"cuda"[\s\S]*webgpu/],
  "an unknown storage": [[model, "--weights", "int3"], 2, /int3[\s\S]*int4/],
  "an unknown pass": [[model, "--skip-pass", "magic"], 2, /magic/],
  "an unknown option": [[model, "--fast"], 2, /--fast/],
};

for (const [mistake, [words, exitCode, pattern]] of Object.entries(MISTAKES)) {
  test(`compile refuses ${mistake}`, async () => {
    await assertFails(["compile", ...words, "-o", folder, "--backend", "js"], exitCode, pattern);
    assert.deepEqual(snapshot(folder), before);
  });
}

test("every command has help with an example, and refuses to run without its arguments", async () => {
  const overview = (await webkiln(["--help"])).stdout.replace(/\s+/g, " ");
  for (const command of "compile run check compare inspect interpret validate bench serve record".split(" ")) {
    const { status, stdout } = await webkiln([command, "--help"]);
    assert.ok(overview.includes(` ${command} ${stdout.split("\n")[0]} `), command);
    assert.equal(status, 0);
    assert.match(stdout, new RegExp(`--json[\\s\\S]*Example:\\s+webkiln ${command} `));
    await assertFails([command], 2, /required/);
  }
  await assertFails([], 2, /no command/);
  await assertFails(["transpile"], 2, /transpile/);
});

test("the commands that run bundles refuse a mistake in their options, and point to their help", async () => {
  const mistakes = [
    [["run", folder, "--fast"], /not expected: --fast\n {2}see: webkiln run --help/],
    [["run", folder, "extra"], /not expected: extra/],
    [["run", folder, "--threads", "0"], /--threads: Value 0 not in range \[1 - 1024\]/],
    [["run", folder, "-o", "a", "-o", "b"], /-o: At most 1/],
    [["check", folder, "--rtol", "small"], /--rtol = small/],
    [["bench", folder, "--backend", "js,cuda"], /no backend "cuda"/],
    [["bench", folder, "--dim", "batch=-2"], /not negative/],
    [["serve", folder, "--port", "1.5"], /--port: Value 1\.5/],
  ];
  await Promise.all(mistakes.map(([words, pattern]) => assertFails(words, 2, pattern)));
});

test("the commands that take a bundle refuse other folders", async () => {
  for (const command of ["run", "check", "inspect", "bench", "serve"]) {
    await assertFails([command, newFolder()], 2, /not a bundle/);
    await assertFails([command, join(binaries, "nowhere")], 2, /nowhere/);
  }
  const damaged = await compile(AFFINE);
  writeFileSync(join(damaged.folder, "report.json"), '{"inputs": 3');
  for (const command of ["inspect", "bench"]) await assertFails([command, damaged.folder], 2, /damaged/);
  // A folder with a model.json is a TensorFlow.js model, which inspect reads as compile does.
  await assertFails(["inspect", dirname(newFile("model.json", "{"))], 3, /model\.json/);
});

test("the default backends need no tool, and a missing one is named, with how to get it", async () => {
  // The program also looks for tools beside itself.
  const alone = join(newFolder(), "webkiln");
  copyFileSync(PROGRAM, alone);
  const without = (words) => execute(alone, words, { env: { PATH: "", WEBKILN_CACHE: newFolder() } });
  const demanded = await without(["compile", model, "-o", newFolder(), "--backend", "native"]);
  assert.equal(demanded.status, 4);
  assert.match(demanded.stderr, /clang\+\+ is not on PATH\n.*conda install/);
  const others = await without(["compile", model, "-o", newFolder(), "--json"]);
  assert.equal(others.stderr, "");
  assert.deepEqual(
    JSON.parse(others.stdout).backends.map(({ name }) => name),
    ["webgpu", "webgl", "wasm", "js"],
  );
  const nodeless = await without(["bench", folder]);
  assert.equal(nodeless.status, 4);
  assert.match(nodeless.stderr, /Node/);
  const oldNode = newFile("old.cjs", 'Object.defineProperty(process.versions, "node", { value: "18.20.0" });');
  const NODE_OPTIONS = `--require ${JSON.stringify(oldNode)}`;
  await assertFails(["bench", folder], 4, /Node 18\.20\.0\n.*install Node 20/, {
    env: { ...process.env, NODE_OPTIONS },
  });
  const env = { ...process.env, WEBKILN_CHROMIUM: join(binaries, "chromium") };
  await assertFails(["bench", folder, "--browser"], 4, /WEBKILN_CHROMIUM/, { env });
});
