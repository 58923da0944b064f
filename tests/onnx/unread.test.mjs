// An attribute or an input that nothing applies must not pass in silence.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { testGraph } from "../support/graphs.mjs";
import { newFolder, webkiln, writeModel } from "../support/program.mjs";

const HEADER = `<ir_version: 10, opset_import: ["" : 21, "local" : 1, "com.microsoft" : 1]>`;
const graphOf = (nodes) => `${HEADER} g (float[2, 2] x) => (float[2, 2] y) { ${nodes} }`;

const REFUSED = {
  "an attribute": [graphOf("y = Relu<max_value = 6.0>(x)"), /node "y" \(Relu\): the attribute "max_value" is not/],
  "an input": [graphOf("y = Relu(x, x)"), /node "y" \(Relu\): input 1 is not supported/],
  "all of them at once": [
    graphOf("y = MatMul<alpha = 2.0, transA = 1>(x, x, , x)"),
    /the attribute "alpha" and the attribute "transA" and input 3 are not supported/,
  ],
  "an attribute that is harmless only on another operator": [
    graphOf("y = Relu<sorted = 1>(x)"),
    /the attribute "sorted" is not supported/,
  ],
  "an attribute of an operator that ONNX defines as a function": [
    graphOf("n = Size(x) y = HannWindow<power = 2>(n)"),
    /\(HannWindow\): the attribute "power" is not supported/,
  ],
  "an attribute that a quantised operator hands on": [
    graphOf(`s = Constant<value_float = 0.5>() q = QuantizeLinear(x, s)
             y = com.microsoft.QLinearSigmoid<slope = 2.0>(q, s, , s)`),
    /node "y" .*the attribute "slope" is not supported/,
  ],
  "an attribute that a function hands on": [
    `${graphOf("y = local.Cap<top = 6.0>(x)")}
     <domain: "local", opset_import: ["" : 21]> Cap <top> (x) => (y) { y = Relu<max_value: float = @top>(x) }`,
    /\(Relu\): the attribute "max_value" is not supported/,
  ],
};

for (const [what, [model, pattern]] of Object.entries(REFUSED)) {
  test(`the importer refuses by name ${what}`, async () => {
    const { status, stderr } = await webkiln([
      "compile",
      writeModel(model),
      "-o",
      join(newFolder(), "b"),
      "--backend=js",
    ]);
    assert.match(stderr, pattern);
    assert.equal(status, 3);
  });
}

testGraph(
  "hints, notes and arguments that the others leave without effect pass",
  `${HEADER} g (float[1, 2] x) => (float[1, 2] noted, float[1, 1] product, float[1, 2] kept, float[1, 4] wide)
     <float half = {0.5}, float[4] crop = {0, 0, 1, 1}, float[2] twice = {1, 2}> {
    noted = Relu<_source = "line 3", consumed_inputs = [0]>(x)
    product = Gemm<transB = 1, beta = 0.0>(x, x, half)
    kept = Dropout<seed = 1>(x, half)
    wide = Resize<mode = "nearest", cubic_coeff_a = -0.5, extrapolation_value = 9.0>(x, crop, twice)
  }`,
  {
    backends: ["js"],
    inputs: { x: [-1, 2] },
    outputs: { noted: [0, 2], product: [5], kept: [-1, 2], wide: [-1, -1, 2, 2] },
  },
);
