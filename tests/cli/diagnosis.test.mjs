// The commands on which `compile --weights`, `compile --ops` and `check --locate` rest: compare, validate and interpret.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { compile, execute, newFile, newFolder, webkiln, webkilnJson, writeModel } from "../support/program.mjs";
import { tensor } from "../support/tensors.mjs";
import { assertFails, dataFolder, npy } from "./fixtures.mjs";

const scaling = (factors) =>
  compile(`g (float[n,2] x) => (float[n,2] y) <float[2] k = {${factors}}> { y = Mul(x, k) }`);
const [reference, moved] = [await scaling("1, 1"), await scaling("1, 1.25")];
const rows = (...values) => ({ inputs: [tensor("float32", [values.length / 2, 2], values)], outputs: [] });

test("compare gives each output's worst error over the sets", async () => {
  // (3, 4) becomes (3, 5), and (64, 8) becomes (64, 10).
  const data = dataFolder(rows(3, 4), rows(64, 8));
  const { errors, assumptions } = await webkilnJson(["compare", moved.folder, reference.folder, "--data", data]);
  assert.deepEqual(errors, [{ output: "y", largest: 2, relativeLargest: 0.25, relativeRms: 0.2 }]);
  assert.equal(assumptions, "");
});

test("compare makes up the same inputs for both, and says what it assumed", async () => {
  const { stdout } = await webkiln(["compare", reference.folder, reference.folder]);
  assert.match(stdout, /assume n = 1, from the bundle's typical values[\s\S]*\n {2}y +0 +0% +0%/);
});

test("compare refuses bundles whose ports differ", async () => {
  const other = await compile("g (float[n,2] x) => (float[n,2] z) { z = Neg(x) }");
  await assertFails(["compare", other.folder, reference.folder], 2, /different outputs[\s\S]*"z"[\s\S]*"y"/);
});

test("validate parses modules without running them, and names each one's first mistake", async () => {
  const modules = [
    ["process.exit(9);\nfunction kernel() {}\nexport { kernel as default };"],
    ['// import "./a.js"; export default 1\nconst text = `\nexport default 0`;', 1, /must `export default/],
    ['const name = "./a.js";\nexport default 1;\nexport * from "./a.js";', 3, /imports \.\/a\.js/],
    ["export default 1;\nexport default 2;", 2, /^SyntaxError: Duplicate export/],
  ];
  const files = modules.map(([source]) => newFile("kernel.js", source));
  const { status, stdout } = await webkiln(["validate", ...files, "--json"]);
  assert.equal(status, 1);
  for (const [i, result] of JSON.parse(stdout).results.entries()) {
    const [, line, pattern] = modules[i];
    assert.deepEqual([result.file, result.passed, result.line], [files[i], !pattern, line]);
    if (pattern) assert.match(result.message, pattern);
  }
  assert.equal((await webkiln(["validate", files[0]])).status, 0);
  await assertFails(["validate", newFile("kernel.txt", "")], 2, /cannot tell the language/);
});

test("validate gives the line of a mistake in a whole shader", async () => {
  const glsl = newFile("a.glsl", "#version 300 es\nout highp vec4 colour;\nvoid main() { colour = red; }");
  const wgsl = newFile("a.wgsl", "@compute @workgroup_size(1)\nfn main() { let a = blue; }");
  assert.match((await webkiln(["validate", glsl, wgsl])).stdout, /a\.glsl:3: .*red.*\n.*a\.wgsl:2: .*blue/);
});

const STEPS = writeModel(`g (float[n] x, int32 k) => (float[n] early, float[n] y) {
  [first] early = Neg(x)
  [second] square = Mul(x, x)
  [third] scale = Cast<to = 1>(k)
  [last] y = Mul(square, scale)
}`);
const INPUTS = ["--input", `x=${npy(tensor("float32", [2], [2, -3]))}`, "k=10"];

async function interpret(...words) {
  const { nodes, outputs } = await webkilnJson(["interpret", STEPS, ...INPUTS, "-o", newFolder(), ...words]);
  const script = "import json, numpy, sys; print(json.dumps([numpy.load(f).tolist() for f in sys.argv[1:]]))";
  const { stdout } = await execute("python", ["-c", script, ...outputs.map(({ file }) => file)]);
  return { nodes: nodes.map(({ name }) => name), names: outputs.map(({ name }) => name), values: JSON.parse(stdout) };
}

test("interpret runs a model without compiling it", async () => {
  assert.deepEqual(await interpret(), {
    nodes: ["first", "second", "third", "last"],
    names: ["early", "y"],
    values: [
      [-2, 3],
      [40, 90],
    ],
  });
  const words = ["interpret", STEPS, "-o", newFolder(), ...INPUTS.slice(0, 2)];
  await assertFails(words, 2, /input "k" has no value/);
  await assertFails([...words, "k=0.5"], 2, /int32 cannot hold/);
  await assertFails([...words, "k=1", "z=1"], 2, /no input "z"/);
});

test("--first-nodes cuts a model at the same place for interpret and for compile", async () => {
  const { nodes, names, values } = await interpret("--first-nodes", "2");
  assert.deepEqual([nodes, names[0], values.flat()], [["first", "second"], "early", [-2, 3, 4, 9]]);
  const folder = join(newFolder(), "cut");
  await webkilnJson(["compile", STEPS, "-o", folder, "--backend", "js", "--first-nodes", "2"]);
  const { outputs } = await webkilnJson(["run", folder, ...INPUTS]);
  assert.deepEqual([outputs.map(({ name }) => name), outputs.map(({ data }) => data)], [names, values]);
});
