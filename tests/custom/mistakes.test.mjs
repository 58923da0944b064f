// Every mistake is found by compile, which names the user's own file and line.

import assert from "node:assert/strict";
import { test } from "node:test";
import { newFolder, webkiln, writeModel } from "../support/program.mjs";
import { operator, ops, withDomain } from "./manifests.mjs";

const model = writeModel(withDomain("g (float[2] x) => (float[2] y) { y = my.Op<gain = 2.0>(x) }"));

async function assertRefused(options, pattern, { status = 3, backend = "js" } = {}) {
  const result = await webkiln(["compile", model, "-o", newFolder(), "--backend", backend, ...options]);
  assert.match(result.stderr, pattern);
  assert.equal(result.status, status);
}

/** The operator starts on line 2, and `third` and `fourth` are those lines. */
const manifest = (third, fourth, attributes = '{ "gain": 1.0 }') =>
  `\uFEFF{ "ops": [\r\n{ "domain": "my", "name": "Op", "inputs": ["x"], "attributes": ${attributes},\r\n${third},\r\n${fourth} }\r\n] }`;
const LIKE = '"outputs": [{ "name": "y", "like": "x" }]';
const COPY = '"expression": "x"';
const expression = (text) => manifest(LIKE, `"expression": "${text}"`);
const shaped = (extent) => manifest(`"outputs": [{ "name": "y", "like": "x", "shape": ["${extent}"] }]`, COPY);

const MANIFESTS = {
  "a trailing comma": [manifest(LIKE, `${COPY},`), /ops\.json:4: this is not valid JSON/],
  "a misspelt key": [manifest(LIKE, '"expresion": "x"'), /ops\.json:4: .*no key "expresion".*expression/],
  "like naming no input": [manifest(LIKE.replace('"x"', '"z"'), COPY), /ops\.json:3: "like" names "z"/],
  "an unknown dtype": [
    manifest('"outputs": [{ "name": "y", "dtype": "real" }]', COPY),
    /ops\.json:3: .*"real".*float32/,
  ],
  "an axis that the input lacks": [shaped("x[1]"), /ops\.json:3: there is no x\[1\]/],
  "a negative extent": [shaped("x[0] - 5"), /negative extent -3/],
  "an unknown name": [expression("x * gian"), /ops\.json:4: "gian" means nothing.*gain.*\n {2}x \* gian\n {6}\^/],
  "an unknown function": [expression("tanhh(x)"), /ops\.json:4: there is no function "tanhh".*tanh/],
  "too few arguments": [expression("pow(x)"), /ops\.json:4: pow takes 2 arguments, not 1/],
  "an open bracket": [expression("(x + 1"), /ops\.json:4: expected "\)"/],
  "a caret for a power": [expression("x ^ 2"), /ops\.json:4: .*pow\(a, b\)/],
  "nesting without end": [expression("(".repeat(100_000)), /ops\.json:4: .*limit of 1000/],
  "an attribute that is not listed": [manifest(LIKE, COPY, "{}"), /"gain", which .*ops\.json:2 does not list/],
  "a required attribute": [manifest(LIKE, COPY, '{ "gain": 1, "k": null }'), /needs the attribute "k"/],
  "an attribute of the wrong kind": [manifest(LIKE, COPY, '{ "gain": "high" }'), /"gain" is of another kind/],
};

for (const [name, [text, pattern]] of Object.entries(MANIFESTS)) {
  test(`a manifest with ${name}`, () => assertRefused(ops(text), pattern));
}

test("an operator both without a domain and under ai.onnx", () => {
  const twice = [undefined, "ai.onnx"].map((domain) => operator("Relu", { domain, expression: "x" }));
  return assertRefused(ops(twice), /defines Relu twice/);
});

test("a kernel that is not there", () =>
  assertRefused(ops(manifest(LIKE, '"kernels": { "js": "gone.js" }')), /ops\.json:4: .*gone\.js/, { status: 2 }));

const KERNELS = [
  ["js", "op.js", "// One.\r\nexport default function () {\r\n  let 3x;\r\n}", /op\.js:3: SyntaxError/],
  ["js", "op.js", "export function kernel() {}", /op\.js:1: the kernel must `export default/],
  [
    "js",
    "op.js",
    'export default help;\nimport { help } from "./help.js";',
    /op\.js:2: the kernel imports \.\/help\.js/,
  ],
  ["wasm", "op.cpp", "\nvoid compute(Inputs in, Outputs out, Attributes) {\n  in.x[0] = 1;\n}", /op\.cpp:3:\d+: error/],
  ["webgpu", "op.wgsl", "\n// Two.\nfn y_at(at: i32) -> f32 {\n  return x_at(at) * gian();\n}", /op\.wgsl:4: .*gian/],
  ["webgpu", "op.wgsl", "fn main() {}", /op\.wgsl:1: the kernel must define `fn y_at\(at: i32\) -> f32`/],
  ["webgl", "op.glsl", "\n// Two.\nfloat y_at(int at) {\n  return x_at(at) * 2;\n}", /op\.glsl:4: /],
];

for (const [backend, file, source, pattern] of KERNELS) {
  test(`a kernel for which compile says ${pattern}`, () =>
    assertRefused(ops([operator("Op", { kernels: { [backend]: file } })], { [file]: source }), pattern, { backend }));
}
