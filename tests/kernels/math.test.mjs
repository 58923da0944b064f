// The CPU kernels' own elementary functions, against JavaScript's.

import assert from "node:assert/strict";
import { testGraph } from "../support/graphs.mjs";
import { tabulate } from "../support/tensors.mjs";

const sweep = (from, to) => tabulate(1001, (i) => Math.fround(from + ((to - from) * i) / 1000));

/** By Simpson's rule. */
function erf(x) {
  const steps = 2000;
  const weight = (i) => (i === 0 || i === steps ? 1 : 2 + 2 * (i % 2));
  const terms = tabulate(steps + 1, (i) => weight(i) * Math.exp(-(((x * i) / steps) ** 2)));
  return (terms.reduce((a, b) => a + b) * x * 2) / (3 * steps * Math.sqrt(Math.PI));
}

const inputs = {
  a: [...sweep(-86, 88), -Infinity, Infinity, 100, Number.NaN],
  b: [...sweep(-100, 88).map((power) => Math.fround(Math.exp(power))), 0, -1, Infinity, Number.NaN, 1],
  c: [...sweep(-10, 10), 1e-20, 1e30, -Infinity, Number.NaN],
  d: [...sweep(-6, 6), 1e-20],
};

testGraph(
  "exp, log, tanh and erf are right to a millionth over their whole range",
  `g (float[i] a, float[j] b, float[k] c, float[l] d) => (float[i] e, float[j] f, float[k] t, float[l] r) {
    e = Exp(a)
    f = Log(b)
    t = Tanh(c)
    r = Erf(d)
  }`,
  {
    backends: ["wasm", "js"],
    inputs,
    outputs: { e: inputs.a.map(Math.exp), f: inputs.b.map(Math.log), t: inputs.c.map(Math.tanh), r: inputs.d.map(erf) },
    rtol: 1e-6,
    atol: 0,
  },
);

{
  const x = [...sweep(-9, 9), 0, 1e30, -1e30, Infinity, Number.NaN];
  const y = x.map((v) => (v / 2) * (1 + (Math.abs(v) > 9 ? Math.sign(v) : erf(v / Math.SQRT2))));
  testGraph(
    "GELU is right to a millionth, as an operator and as PyTorch spells it out",
    `g (float[n] x) => (float[n] y, float[n] spelt, float[n] doubled)
       <float root = {1.4142135}, float one = {1}, float half = {0.5}> {
      y = Gelu(x)
      scaled = Div(x, root)
      odd = Erf(scaled)
      raised = Add(odd, one)
      doubled = Mul(x, raised)
      spelt = Mul(doubled, half)
    }`,
    {
      backends: ["wasm", "native", "js"],
      inputs: { x },
      outputs: { y, spelt: y, doubled: y.map((v) => 2 * v) },
      rtol: 1e-6,
      atol: 1e-6,
    },
  );
}

for (const [reach, rtol, ends] of [
  [8, 1e-6, [0, 1e-20, 1e30, -1e30, Infinity, -Infinity, Number.NaN]],
  // Far out, the input's last bit alone moves the result by 8e-6.
  [84, 1e-5, []],
]) {
  const x = [...sweep(-reach, reach), ...ends];
  testGraph(
    `sigmoid is right to ${rtol} up to ${reach}, however it is written`,
    `g (float[n] x) => (float[n] y, float[n] mirrored) <float one = {1}> {
      y = Sigmoid(x)
      power = Exp(x)
      sum = Add(one, power)
      mirrored = Div(one, sum)
    }`,
    {
      backends: ["wasm", "native", "js"],
      inputs: { x },
      outputs: { y: x.map((v) => 1 / (1 + Math.exp(-v))), mirrored: x.map((v) => 1 / (1 + Math.exp(v))) },
      rtol,
      atol: 0,
    },
  );
}

const halves = new Float16Array(Uint16Array.from({ length: 1 << 16 }, (_, bits) => bits).buffer);

testGraph(
  "every float16 weight widens exactly",
  "g (int32[1024] rows, float16[1024,64] table) => (float16[1024,64] y) { y = Gather(table, rows) }",
  {
    backends: ["wasm", "native", "js"],
    constants: { table: { dtype: "float16", shape: [1024, 64], data: halves } },
    inputs: { rows: tabulate(1024, (row) => row) },
    outputs: { y: [...halves] },
    inspect: (bundle) => assert.equal(bundle.weights.bytes, halves.byteLength),
    rtol: 0,
    atol: 0,
  },
);
