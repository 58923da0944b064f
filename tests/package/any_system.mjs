// Installs the package and uses it, with nothing but Node and npm, on any system:
//   node tests/package/any_system.mjs TARBALL BUNDLE [--wine]
// BUNDLE is what the native program makes of examples/digits/digits.onnx. Wine has no browser, and its cmd
// cannot run the launchers that npm writes.

import assert from "node:assert/strict";
import { exec, execFile } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, parse, resolve, sep, toNamespacedPath } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { parseArgs, promisify } from "node:util";

const { positionals, values } = parseArgs({ allowPositionals: true, options: { wine: { type: "boolean" } } });
const [tarball, nativeBundle] = positionals.map((path) => resolve(path));
const isWindows = process.platform === "win32";

const scratch = fs.mkdtempSync(join(tmpdir(), "webkiln-test-"));
after(() => fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));
const project = join(scratch, "my größe 模型 #1 50%");
const at = (...names) => join(project, ...names);

function write(name, contents) {
  fs.mkdirSync(dirname(at(name)), { recursive: true });
  fs.writeFileSync(at(name), contents);
  return at(name);
}

const digits = fileURLToPath(new URL("../../examples/digits", import.meta.url));
for (const name of ["digits.onnx", "test_data_set_0/input_0.pb", "test_data_set_0/output_0.pb"]) {
  write(join("mödel", name), fs.readFileSync(join(digits, name)));
}
write("package.json", '{ "private": true }');
write("webkiln.tgz", fs.readFileSync(tarball));
const inShell = async (line, cwd = project) => (await promisify(exec)(line, { cwd })).stdout;
// npm itself cannot install a tarball in a folder whose name has a "#" or a "%".
const plainer = project.replace(" #1 50%", "");
fs.renameSync(project, plainer);
await inShell("npm install ./webkiln.tgz --prefer-offline --no-audit --no-fund", plainer);
fs.renameSync(plainer, project);
const installed = JSON.parse(fs.readFileSync(at("node_modules/webkiln/package.json")));

const node = async (...words) => (await promisify(execFile)(process.execPath, words, { cwd: project })).stdout;
const webkiln = async (...words) =>
  JSON.parse(await node(at("node_modules/webkiln", installed.bin.webkiln), ...words, "--json"));

function hashesIn(folder) {
  const hashOf = (name) => createHash("sha256").update(fs.readFileSync(join(folder, name)));
  return Object.fromEntries(fs.readdirSync(folder).map((name) => [name, hashOf(name).digest("hex")]));
}

const floats = (...numbers) => new Uint8Array(Float32Array.from(numbers).buffer);
const writeModel = (name, graph) => write(name, `<ir_version: 10, opset_import: ["" : 21]>\n${graph}`);
const [MODEL, BUNDLE] = [at("mödel/digits.onnx"), at("the site/bündle")];

test("compile replaces a bundle, and gives the native program's bytes", async () => {
  await webkiln("compile", join("mödel", "digits.onnx"), "-o", `the site${sep}bündle${sep}`, "--backend", "js");
  await webkiln("compile", MODEL, "-o", BUNDLE);
  assert.deepEqual(hashesIn(BUNDLE), hashesIn(nativeBundle));
  assert.deepEqual(fs.readdirSync(dirname(BUNDLE)), ["bündle"]);
});

test("two compiles at once into one folder leave one whole bundle", async () => {
  await Promise.all([1, 2].map(() => webkiln("compile", MODEL, "-o", at("twice/bundle"))));
  assert.deepEqual(hashesIn(at("twice/bundle")), hashesIn(nativeBundle));
  assert.deepEqual(fs.readdirSync(at("twice")), ["bundle"]);
});

test("inspect takes a path in each of the system's spellings", async () => {
  const { root } = parse(BUNDLE);
  const onWindows = [
    BUNDLE.replaceAll("\\", "/"),
    BUNDLE.toLowerCase(),
    toNamespacedPath(BUNDLE),
    `\\${BUNDLE.slice(root.length)}`,
    `${root.slice(0, 2)}the site\\bündle`,
  ];
  for (const path of [["..", parse(project).base, "the site", "bündle"].join(sep), ...(isWindows ? onWindows : [])]) {
    assert.equal((await webkiln("inspect", path)).outputs[0].name, "probabilities", path);
  }
});

test("check passes on threads, and holds the bundle to a budget", async () => {
  const words = ["--backend", "wasm,js", "--threads", "2", "--max-download", "1MB", "--junit", at("réports/check.xml")];
  const { passed, results } = await webkiln("check", BUNDLE, "--data", dirname(MODEL), ...words);
  assert.deepEqual([passed, results.length], [true, 4]);
  assert.match(fs.readFileSync(at("réports/check.xml"), "utf8"), /test_data_set_0/);
});

if (!values.wine) {
  test("npm's own launcher starts the command", async () => {
    const printed = await inShell(`${join("node_modules/.bin/webkiln")} --version`);
    assert.equal(printed.trim(), `webkiln ${installed.version}`);
  });

  test("check finds the system's browser, and passes in it", async () => {
    assert.ok((await webkiln("check", BUNDLE, "--data", "mödel", "--backend", "wasm", "--browser")).passed);
  });
}

test("external data is read, and each output gets a file that is an input again", async () => {
  write("external/the wëights/w.bin", floats(2, 3));
  const model = writeModel(
    "external/model.onnxtxt",
    `g (float[2] x) => (float[2] Y, float[2] y, float[2] "out:0", float[2] nul) <float[2] w = ["location": "the wëights/w.bin"]> {
      Y = Mul(x, w)  y = Add(x, w)  "out:0" = Sub(x, w)  nul = Neg(x)
    }`,
  );
  const header = `\x93NUMPY\x01\0\x76\0${"{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }".padEnd(117)}\n`;
  const x = write("x=1.npy", Buffer.concat([Buffer.from(header, "latin1"), floats(10, 100)]));
  await webkiln("compile", model, "-o", "external bundle", "--backend", "wasm", "--weights", "f16");
  const { outputs } = await webkiln("run", "external bundle", "--input", `x=${x}`, "-o", at("résults"));
  assert.equal(fs.readdirSync(at("résults")).length, 4);
  assert.deepEqual(
    outputs.map(({ file }) => new Uint8Array(fs.readFileSync(file).subarray(-8))),
    [floats(20, 300), floats(12, 103), floats(8, 97), floats(-10, -100)],
  );
  await webkiln("compile", model, "-o", "constant", "--backend", "js", "--const", `x=${outputs[0].file}`);
  assert.deepEqual((await webkiln("run", "constant")).outputs[0].data, [40, 900]);
});

test("external data outside the model's folder is refused", async () => {
  const outside = write("outside.bin", floats(2, 3));
  for (const location of [`..${sep}outside.bin`, outside]) {
    const weight = `float[2] w = ["location": ${JSON.stringify(location)}]`;
    const model = writeModel("escape/model.onnxtxt", `g (float[2] x) => (float[2] y) <${weight}> { y = Mul(x, w) }`);
    await assert.rejects(webkiln("compile", model, "-o", "escaped", "--backend", "js"), { code: 3, stderr: /outside/ });
  }
});

test("compile() takes a path or its URL, and a bundle loads from memory or from a path", async () => {
  write(
    "use.mjs",
    `import { pathToFileURL } from "node:url";
    import { compile } from "webkiln";
    import { load } from "./external bundle/index.js";
    const [path, baseUrl] = process.argv.slice(2);
    const bundles = [await compile(path, { backend: "wasm" }), await compile(pathToFileURL(path), { backend: "js" })];
    const values = [];
    for (const model of [await bundles[0].load(), await bundles[1].load(), await load({ baseUrl, worker: true })]) {
      values.push([...(await model.run({ x: Float32Array.of(10, 100) })).Y.data]);
      model.dispose();
    }
    console.log(JSON.stringify({ values, sources: bundles[0].sources }));`,
  );
  const paths = [at("external/model.onnxtxt"), at("external/the wëights/w.bin")];
  const { values, sources } = JSON.parse(await node("use.mjs", paths[0], at("external bundle")));
  assert.deepEqual(values, Array(3).fill([20, 300]));
  // The temporary folder is behind a link on macOS, and may have a short name on Windows.
  const real = (all) => all.map((path) => fs.realpathSync.native(path)).sort();
  assert.deepEqual(real(sources), real(paths));
});
