// What a kernel is given in each language, and how backends mix.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { testGraph } from "../support/graphs.mjs";
import { compile, newFolder, webkiln, webkilnJson, writeModel } from "../support/program.mjs";
import { operator, ops, withDomain } from "./manifests.mjs";

// wide repeats each element `times` times, times the scale, plus the column's bias. facts describes the operands.
const STRETCH = {
  "stretch.js": `export default async function ({ inputs: [x, bias], outputs: [wide, facts], attributes }) {
    const { times, scale, marks } = attributes;
    for (let at = 0; at < wide.data.length; at++) {
      const from = Math.floor(at / times);
      wide.data[at] += x.data[from] * scale + bias.data[from % x.shape[1]];
    }
    facts.data = [x.shape.length, x.data.length, wide.shape[1], marks.length, marks.at(-1)];
  }`,
  "stretch.cpp": `void compute(const Inputs& in, const Outputs& out, const Attributes& a) {
    for (int at = 0; at < out.wide.size(); ++at) {
      out.wide[at] += in.x[at / a.times] * a.scale + in.bias[at / a.times % in.x.shape[1]];
    }
    const int facts[] = {in.x.rank(), in.x.size(), out.wide.extent(-1), a.marks.size(), a.marks[a.marks.size() - 1]};
    for (int at = 0; at < 5 && a.mode == "plain"; ++at) out.facts[at] = facts[at];
  }`,
  "stretch.wgsl": `// someone@example@ is no tag.
    fn wide_at(at: i32) -> f32 {
      return x_at(at / times_value()) * scale_value() + bias_at(at / times_value() % x_shape(1));
    }
    fn facts_at(at: i32) -> i32 { return array(x_rank(), x_size(), wide_shape(-1), marks_size(), marks_at(-1))[at]; }`,
  "stretch.glsl": `float wide_at(int at) {
      return x_at(at / times_value()) * scale_value() + bias_at(at / times_value() % x_shape(1));
    }
    int facts_at(int at) { return int[](x_rank(), x_size(), wide_shape(-1), marks_size(), marks_at(-1))[at]; }`,
};

const stretch = operator("Stretch", {
  inputs: ["x", "bias"],
  outputs: [
    { name: "wide", dtype: "float32", shape: ["x[0]", "x[-1] * times"] },
    { name: "facts", dtype: "int32", shape: ["ceil(bias[0] / 2) + 3"] },
  ],
  attributes: { times: 2, scale: 0.5, marks: [7], mode: "plain" },
  kernels: { js: "stretch.js", wasm: "stretch.cpp", webgpu: "stretch.wgsl", webgl: "stretch.glsl" },
});

testGraph(
  "kernels get dynamic shapes, attributes, a float16 weight and two zeroed outputs",
  withDomain(`g (float[n,3] x) => (float[n,6] a, int32[5] a_facts, float[n,3] b, int32[5] b_facts)
    <float16[3] bias = {15360, 16384, 16896}> {
    a, a_facts = my.Stretch(x, bias)
    b, b_facts = my.Stretch<times = 1, scale = -2, marks = [4, 5]>(x, bias)
  }`),
  {
    options: ops([stretch], STRETCH),
    runs: [
      {
        inputs: { x: { shape: [2, 3], data: [2, 4, 6, 8, 10, 12] } },
        outputs: {
          a: { shape: [2, 6], data: [2, 2, 4, 4, 6, 6, 5, 5, 7, 7, 9, 9] },
          a_facts: [2, 6, 6, 1, 7],
          b: { shape: [2, 3], data: [-3, -6, -9, -15, -18, -21] },
          b_facts: [2, 6, 3, 2, 5],
        },
      },
      {
        inputs: { x: { shape: [1, 3], data: [0, 0, 2] } },
        outputs: { a: { shape: [1, 6], data: [1, 1, 2, 2, 4, 4] }, a_facts: [2, 3, 6, 1, 7] },
      },
      {
        inputs: { x: { shape: [0, 3], data: [] } },
        outputs: { a: { shape: [0, 6], data: [] }, a_facts: [2, 0, 6, 1, 7] },
      },
    ],
  },
);

const ONE_NODE = withDomain("g (float[2] x) => (float[2] y) { [only] y = my.Op(x) }");

testGraph("what a kernel throws rejects the run with the node's name, and the model stays usable", ONE_NODE, {
  options: ops([operator("Op", { kernels: { js: "op.js" } })], {
    "op.js": `export default ({ inputs: [x], outputs: [y] }) => {
      if (x.data[0] < 0) throw new Error("no negatives");
      y.data.set(x.data.map(Math.sqrt));
    };`,
  }),
  runs: [
    { inputs: { x: [-1, 1] }, error: /node "only" \(Op\): no negatives/ },
    { inputs: { x: [4, 9] }, outputs: { y: [2, 3] } },
  ],
});

testGraph(
  "a kernel between convolutions sees the model's own axis order",
  withDomain(`g (float[1,2,1,3] x) => (float[1,2,1,3] y) <float[2,2,1,1] w = {1, 0, 0, 2}> {
    first = Conv(x, w)
    marked = my.AddPosition(first)
    y = Conv(marked, w)
  }`),
  {
    options: ops([operator("AddPosition", { kernels: { js: "op.js" } })], {
      "op.js": "export default ({ inputs: [x], outputs: [y] }) => y.data.set(x.data.map((v, at) => v + 10 * at));",
    }),
    inputs: { x: [1, 2, 3, 4, 5, 6] },
    outputs: { y: [1, 12, 23, 76, 100, 124] },
  },
);

for (const [language, file, kernel, details] of [
  ["webgl", "op.glsl", "float y_at(int at) { return x_at(at) + float(at % x_shape(-1)) * gain_value(); }", {}],
  [
    "webgpu",
    "op.wgsl",
    `fn compute_group(row: i32, column: i32) {
      let at = row * x_shape(-1) + column;
      if (column < x_shape(-1)) { y_store(at, x_at(at) + f32(column) * gain_value()); }
    }`,
    { workgroups: { count: "x[0]", size: 4 } },
  ],
]) {
  const options = ops([operator("Op", { attributes: { gain: 10.5 }, kernels: { [language]: file }, ...details })], {
    [file]: kernel,
  });
  testGraph(
    `an operator that has only a ${language} kernel runs inside a model on any backend`,
    withDomain(`g (float[n,3] x) => (float[3,n] y) {
      a = Neg(x)
      b = my.Op(a)
      turned = Transpose(b)
      y = my.Op(turned)
    }`),
    {
      backends: ["js", "wasm", "webgpu", "webgl"],
      browser: true,
      options,
      runs: [
        { inputs: { x: { shape: [1, 3], data: [1, 2, 3] } }, outputs: { y: { shape: [3, 1], data: [-1, 8.5, 18] } } },
        {
          inputs: { x: { shape: [2, 3], data: [1, 2, 3, 4, 5, 6] } },
          outputs: { y: { shape: [3, 2], data: [-1, 6.5, 8.5, 16, 18, 25.5] } },
        },
      ],
    },
  );
}

const ONLY_GLSL = [
  [operator("Op", { kernels: { webgl: "op.glsl" } })],
  { "op.glsl": "float y_at(int at) { return x_at(at); }" },
];

testGraph("where an operator's only shader cannot run, the load says so", ONE_NODE, {
  backends: ["js"],
  options: ops(...ONLY_GLSL),
  error: /node "only" \(Op\) has only a webgl kernel, which cannot run here: WebGL2 is not available/,
});

test("run takes a model on a CPU backend to Chromium if an operator has only a shader", async () => {
  const model = withDomain("g (float[1] x) => (float[1] y) { y = my.Op(x) }");
  const { folder } = await compile(model, { options: ops(...ONLY_GLSL) });
  const { backend, outputs } = await webkilnJson(["run", folder, "--input", "x=3"]);
  assert.deepEqual([backend, outputs[0].data], ["js", [3]]);
});

test("a node that none of its kernels can take is refused at compile time", async () => {
  const model = writeModel(ONE_NODE.replaceAll("float[", "double["));
  const { status, stderr } = await webkiln(["compile", model, "-o", newFolder(), ...ops(...ONLY_GLSL)]);
  assert.equal(status, 3);
  assert.match(stderr, /node "only" \(Op\) cannot run: .*on webgl, GPUs have no float64/);
});

test("a byte order mark, CRLF and the manifest's folder make no difference to the bundle", async () => {
  const bundleOf = async (saved) => {
    const manifest = JSON.stringify({ ops: [operator("Op", { kernels: { js: "op.js" } })] }, null, 2);
    const kernel = "export default function ({ outputs }) {\n  outputs[0].data.fill(1);\n}\n";
    const { folder } = await compile(ONE_NODE, { options: ops(saved(manifest), { "op.js": saved(kernel) }) });
    return readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "utf8")]);
  };
  assert.deepEqual(await bundleOf((text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`), await bundleOf((text) => text));
});
