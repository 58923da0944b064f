// Small files that ask for too much. The program runs under a cap on memory and on processor time.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { execute, newFile, newFolder, PROGRAM, writeModel } from "../support/program.mjs";
import { tabulate } from "../support/tensors.mjs";

function compileCapped(model, backend) {
  const words = ["compile", model, "-o", join(newFolder(), "bundle"), "--backend", backend, "--json"];
  return execute("sh", ["-c", 'ulimit -v 1000000; ulimit -t 10; exec "$@"', "sh", PROGRAM, ...words]);
}

const ones = (size, body) => `g (float[1,${size}] x) => (float[?,?] y) <int64[2] s = {${size}, ${size}}> {
  k = ConstantOfShape<value = float[1] {1}>(s) ${body} }`;
const doublings = tabulate(29, (n) => `a${n + 1} = Concat<axis = 0>(a${n}, a${n})`).join(" ");

const LEFT_TO_RUN_TIME = {
  "a weight of 3.6 GB": ones(30_000, "y = MatMul(x, k)"),
  "a sum of 1.6 billion constants": ones(40_000, "y = ReduceSum(k)"),
  "a constant that doubles 29 times": `g () => (float[?] a29) <float[2] a0 = {1, 2}> { ${doublings} }`,
};

for (const [request, text] of Object.entries(LEFT_TO_RUN_TIME)) {
  test(`compile does not make ${request}`, async () => {
    const { status, stdout, stderr } = await compileCapped(writeModel(text), "js");
    assert.equal(status, 0, stderr);
    assert.ok(JSON.parse(stdout).weights.bytes < 100_000);
  });
}

const PAST_A_LIMIT = {
  "33 axes": [writeModel(`g (float[${Array(33).fill(1)}] x) => (float[] y) { y = Neg(x) }`), /32 axes/],
  "4,000 axes that data chooses": [
    writeModel("g (float[n,3] x, int64[4000] axes) => (float[] y) { y = ReduceSum(x, axes) }"),
    /length 4000, past the limit of 32/,
  ],
  "a trillion elements": [writeModel(ones(1_000_000, "y = Add(x, k)")), /limit of 2\^31 - 1 elements/],
  "activations that wasm cannot address": [writeModel(ones(40_000, "y = Add(x, k)")), /6\.0 GiB.*limit of 4 GiB/],
  "an extent of 1e30": [
    newFile(
      "model.json",
      '{"modelTopology": {"node": [{"name": "x", "op": "Placeholder", "attr": {"shape": {"shape": {"dim": [{"size": 1e30}]}}}}]}}',
    ),
    /1e\+30 is too large/,
  ],
  "JSON nested without end": [
    newFile("model.json", `{"a": ${"[".repeat(300_000)}${"]".repeat(300_000)}, "b": 1, "c": 2}`),
    /levels of nesting/,
  ],
};

for (const [request, [model, pattern]] of Object.entries(PAST_A_LIMIT)) {
  test(`compile refuses ${request}`, async () => {
    const { status, stderr } = await compileCapped(model, "wasm");
    assert.match(stderr, pattern);
    assert.equal(status, 3);
  });
}
