// How a model is put together: functions, the order of nodes, inputs and their dimensions, cuts and limits.

import assert from "node:assert/strict";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { testGraph } from "../support/graphs.mjs";
import { compile, newFolder, webkiln, writeModel } from "../support/program.mjs";
import { tensor } from "../support/tensors.mjs";

const backends = ["js"];
const OPSETS = `opset_import: ["" : 21, "local" : 1, "com.microsoft" : 1]`;
const HEADER = `<ir_version: 10, ${OPSETS}>`;
const LOCAL = `<domain: "local", ${OPSETS}>`;
const compileFile = (file) => webkiln(["compile", file, "-o", join(newFolder(), "bundle"), "--backend", "js"]);

testGraph(
  "functions nest, pass attributes on and have defaults",
  `${HEADER} g (float[2] x) => (float[2] a, float[2] b) { a = local.Twice<slope = 0.5>(x) b = local.Leak(x) }
   ${LOCAL} Twice <slope> (x) => (y) { t = local.Leak<k: float = @slope>(x) y = local.Leak<k: float = @slope>(t) }
   ${LOCAL} Leak <k: float = 0.1> (x) => (y) { y = LeakyRelu<alpha: float = @k>(x) }`,
  { backends, inputs: { x: [-8, 3] }, outputs: { a: [-2, 3], b: [-0.8, 3] } },
);

testGraph(
  "nodes may be out of order, and unused ones may be unsupported",
  `${HEADER} g (float[2] x) => (float[2] y) { y = Neg(a) unused = local.Mystery(y) a = Abs(x) }`,
  { backends, inputs: { x: [-8, 3] }, outputs: { y: [-8, -3] } },
);

testGraph(
  "a cut drops the nodes after it and the inputs that only they read",
  `${HEADER} g (float[2] x, string[1] other) => (float[2] y) { a = Abs(x) y = local.Mystery(a, other) }`,
  { backends, options: ["--output", "a"], inputs: { x: [-8, 3] }, outputs: { a: [8, 3] } },
);

testGraph(
  "--const replaces the initialiser of an input",
  "g (float[2] x, float[2] k = {1, 1}) => (float[2] y) { y = Mul(x, k) }",
  { backends, constants: { k: tensor("float64", [2], [2, 3]) }, inputs: { x: [5, 7] }, outputs: { y: [10, 21] } },
);

testGraph(
  "two axes of one input may share a name and differ",
  'g (float[n,n] x) => (float[?] y) { y = Einsum<equation = "ij->i">(x) }',
  {
    backends,
    inputs: { x: { shape: [2, 3], data: [1, 2, 3, 4, 5, 6] } },
    outputs: { y: [6, 15] },
  },
);

testGraph(
  "ConvGrad gives the three gradients of a strided, padded convolution",
  `${HEADER} g (float[1,1,2] dy, float[1,1,4] x, float[1,1,3] w) => (float[1,1,4] dx, float[1,1,3] dw, float[1] db) {
     dx, dw, db = com.microsoft.ConvGrad<strides = [2], pads = [1, 0]>(dy, x, w) }`,
  {
    backends,
    inputs: { dy: [1, 10], x: [1, 2, 3, 4], w: [5, 6, 7] },
    outputs: { dx: [6, 57, 60, 70], dw: [20, 31, 42], db: [11] },
  },
);

test("a mask whose length has a name of its own leaves a decoder's attention one kernel", async () => {
  const model = `g (float[1,2,s,8] x, float[1,2,p,8] past, float[1,1,1,total] mask) => (float[1,2,s,8] y) {
    keys = Concat<axis = 2>(past, x) columns = Transpose<perm = [0, 1, 3, 2]>(keys) scores = MatMul(x, columns)
    masked = Add(scores, mask) weights = Softmax(masked) y = MatMul(weights, keys) }`;
  const { stdout } = await webkiln(["inspect", writeModel(model), "--backend", "js"]);
  assert.match(stdout, /after fusion:.* 1 Attention/);
});

testGraph(
  "an input that the chosen branch ignores may be empty, whatever its dimensions are called",
  `merged (bool cached, float[batch, heard] encoded, float[batch, heard] past) => (float[batch, ?] y) {
    y = If(cached) <
      then_branch = later () => (float[batch, ?] a) { a = Add(past, encoded) },
      else_branch = first () => (float[batch, ?] b) { b = Neg(encoded) }>
  }`,
  {
    backends,
    runs: [
      [0, [], [-1, -2]],
      [1, [10, 20], [11, 22]],
    ].map(([cached, past, y]) => {
      const row = (data) => ({ shape: [1, data.length], data });
      return { inputs: { cached: [cached], encoded: row([1, 2]), past: row(past) }, outputs: { y: row(y) } };
    }),
  },
);

test("a pinned shape pins the dimensions that share its names", async () => {
  const model = "g (float[n,s] a, float[n,m] b) => (float[n,?] y) { y = Concat<axis = 1>(a, b) }";
  const { inputs } = await compile(model, { options: ["--shape", "a=2x3"] });
  assert.deepEqual(inputs[1].shape, [2, "m"]);
});

test("external data may be a link beside the model's own target, but not one that leads elsewhere", async () => {
  const root = newFolder();
  for (const folder of ["blobs", "cached", "stray"]) mkdirSync(join(root, folder));
  const model = `${HEADER} g (float[2] x) => (float[2] y) <float[2] w = ["location": "w.bin"]> { y = Add(x, w) }`;
  writeFileSync(join(root, "blobs/model"), model);
  writeFileSync(join(root, "blobs/weights"), Buffer.alloc(8));
  symlinkSync("../blobs/model", join(root, "cached/model.onnx"));
  writeFileSync(join(root, "stray/model.onnx"), model);
  for (const folder of ["cached", "stray"]) symlinkSync("../blobs/weights", join(root, folder, "w.bin"));
  assert.equal((await compileFile(join(root, "cached/model.onnx"))).status, 0);
  assert.match((await compileFile(join(root, "stray/model.onnx"))).stderr, /outside the model's folder/);
});

const doubling = (n) => `${LOCAL} F${n} (x) => (y) { a = local.F${n + 1}(x) y = local.F${n + 1}(a) }`;
const EXPLOSION = `${HEADER} g (float[2] x) => (float[2] y) { y = local.F0(x) }
  ${Array.from({ length: 30 }, (_, n) => doubling(n)).join("\n")} ${LOCAL} F30 (x) => (y) { y = Neg(x) }`;
const unary = (body) => `g (float[2,3] x) => (float[?,?] y) ${body}`;

const REFUSALS = {
  "a cycle": [unary("{ [loop] a = Add(x, y) y = Neg(a) }"), /"loop" \(Add\).*cycle/],
  "a name that nothing defines": [unary("{ [sum] y = Add(x, ghost) }"), /"sum" \(Add\).*"ghost"/],
  "a name defined twice": [unary("{ y = Abs(x) y = Neg(x) }"), /"y" is defined twice/],
  "a missing input": [unary("{ y = Add(x) }"), /\(Add\): input 1 is missing/],
  "a mistyped attribute": [unary(`{ y = Softmax<axis = "last">(x) }`), /"axis" must be an integer/],
  "an axis that does not exist": [unary("{ y = Softmax<axis = 2>(x) }"), /axis 2 .* rank 2/],
  "a difference of bools": [unary("{ b = IsNaN(x) y = Sub(b, b) }"), /\(Sub\).* a number, not bool/],
  "a quotient of bools": [unary("{ b = IsNaN(x) y = Div(b, b) }"), /\(Div\).* a number, not bool/],
  "a negated bool": [unary("{ b = IsNaN(x) y = Neg(b) }"), /\(Neg\).* a number, not bool/],
  "mixed types": [unary("<int64 k = {1}> { y = Add(x, k) }"), /float32 and int64/],
  "shapes that do not broadcast": [unary("<float[2] k = {1, 2}> { y = Add(x, k) }"), /\[2, 3\] and \[2\]/],
  "a reshape to another size": [unary("<int64[2] s = {4, -1}> { y = Reshape(x, s) }"), /\[2, 3\] to \[4, 1\]/],
  "a constant index out of range": [unary("<int64[1] i = {2}> { y = Gather(x, i) }"), /index 2 .* extent 2/],
  "an output of another type": [unary("{ y = IsNaN(x) }"), /"y" is declared as float32.* bool/],
  "a tensor with too few values": [unary("<float[30000,30000] k = {1}> { y = Neg(k) }"), /"k".*holds 1 values/],
  "an input of unknown rank": ["g (float[] x) => (float[] y) { y = Neg(x) }", /"x".*--shape/],
  "an input of strings": ["g (string[2] x) => (string[2] y) { y = Identity(x) }", /"x".*string/],
  "an opset from the future": [`<ir_version: 10, opset_import: ["" : 99]> ${unary("{ y = Neg(x) }")}`, /opset 99/],
  "a function that calls itself": [
    `${HEADER} ${unary("{ y = local.F(x) }")} ${LOCAL} F (x) => (y) { y = local.F(x) }`,
    /32 levels/,
  ],
  "functions that expand to a billion nodes": [EXPLOSION, /1000000 nodes/],
  "text nested without end": [`g (${"seq(".repeat(100000)}`, /32 levels/],
  "an unsupported operator in a branch": [
    `g (bool c, float[2] x) => (float[2] y) {
       y = If(c) <then_branch = t () => (a) { a = Odd(x) }, else_branch = e () => (b) { b = Even(x) }> }`,
    /2 unsupported operators:\s+Even: node "b"\s+Odd: node "a"/,
  ],
};

for (const [mistake, [model, pattern]] of Object.entries(REFUSALS)) {
  test(`the importer refuses ${mistake}`, async () => {
    const { status, stderr } = await compileFile(writeModel(model));
    assert.match(stderr, pattern);
    assert.equal(status, 3);
  });
}
