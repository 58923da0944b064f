import assert from "node:assert/strict";
import { test } from "node:test";
import { BACKENDS } from "../support/backends.mjs";
import { testGraph } from "../support/graphs.mjs";
import { compile } from "../support/program.mjs";
import { operator, ops, withDomain } from "./manifests.mjs";

const x = [-2.5, -0.5, 0, 0.75, 3];
const FORMULAS = {
  "1 - x - 2 * -x ** 2 / 4": (x) => 1 - x + x ** 2 / 2,
  "x * (1 / 3) + 2 ** -1 + 1e-1 + .5": (x) => x / 3 + 1.1,
  "x < -1 || x > 1 && !(x == 3) ? 7 : x >= 0 ? x % 0.5 : pi": (x) => (x < -1 ? 7 : x >= 0 ? x % 0.5 : Math.PI),
  "(x > 0) * x + sign(x) + clamp(x, -1, 1)": (x) => Math.max(x, 0) + Math.sign(x) + Math.min(Math.max(x, -1), 1),
  "log2(exp2(x)) + sinh(x) + log1p(abs(x))": (x) => x + Math.sinh(x) + Math.log1p(Math.abs(x)),
};
const formulas = Object.entries(FORMULAS);

testGraph(
  "operators bind as in C, and numbers are floats beside a float",
  withDomain(`g (float[5] x) => (${formulas.map((_, i) => `float[5] y${i}`)}) {
    ${formulas.map((_, i) => `y${i} = my.F${i}(x)`).join("\n")}
  }`),
  {
    options: ops(formulas.map(([expression], i) => operator(`F${i}`, { expression }))),
    inputs: { x },
    outputs: Object.fromEntries(formulas.map(([, meaning], i) => [`y${i}`, x.map(meaning)])),
  },
);

testGraph(
  "inputs broadcast, nodes override defaults, integers stay exact, and an output has its own type",
  withDomain(`g (float[2,1] a, float[3] b, int32[2] i) => (float[2,3] plain, float[2,3] set, int32[2] half, bool[2] odd) {
    plain = my.Blend(a, b)
    set = my.Blend<weight = 0.5, offsets = [0, 100]>(a, b)
    half = my.Divide<by = 2>(i)
    odd = my.IsOdd(i)
  }`),
  {
    options: ops([
      operator("Blend", {
        inputs: ["x", "z"],
        attributes: { weight: 1, offsets: [0, 10] },
        expression: "weight * x + z + offsets[-1]",
      }),
      operator("Divide", { attributes: { by: null }, expression: "x / by" }),
      operator("IsOdd", { outputs: [{ name: "y", like: "x", dtype: "bool" }], expression: "x % 2" }),
    ]),
    inputs: { a: [2, 4], b: [1, 2, 3], i: [2 ** 30 + 2, -7] },
    outputs: {
      plain: [13, 14, 15, 15, 16, 17],
      set: [102, 103, 104, 103, 104, 105],
      half: [2 ** 29 + 1, -3],
      odd: [0, 1],
    },
  },
);

testGraph(
  "an integer divided by zero rejects the run, unless the expression has ruled that side out",
  withDomain(`g (int32[2] a, int32[2] b, int32[2] c) => (int32[2] safe, int32[2] bare) {
    safe = my.Safe(a, b)
    bare = my.Bare(a, c)
  }`),
  {
    options: ops([
      operator("Safe", { inputs: ["x", "z"], expression: "z != 0 && x % z == 0 ? x / z : -1" }),
      operator("Bare", { inputs: ["x", "z"], expression: "1 + x / z" }),
    ]),
    runs: [
      { inputs: { a: [6, 8], b: [0, 2], c: [0, 2] }, error: /node "bare" \(Bare\): an integer is divided by zero/ },
      { inputs: { a: [6, 8], b: [0, 2], c: [3, 2] }, outputs: { safe: [-1, 4], bare: [3, 5] } },
    ],
  },
);

test("an expression after a Conv adds no step", async () => {
  const options = ops([operator("Mish", { expression: "x * tanh(log(1 + exp(x)))" })]);
  const steps = async (last) => {
    const graph = `g (float[1,4,6,6] x) => (float[1,2,6,6] y) <float[2,4,1,1] w = {1, 2, 3, 4, 5, 6, 7, 8}> {
      sums = Conv(x, w)
      active = ${last}(sums)
      y = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(active)
    }`;
    const bundle = await compile(withDomain(graph), { backends: BACKENDS, options });
    return bundle.backends.map(({ stepCount }) => stepCount);
  };
  assert.deepEqual(await steps("my.Mish"), await steps("Identity"));
});
