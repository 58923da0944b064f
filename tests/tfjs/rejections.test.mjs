// What TensorFlow treats as an error in the data rejects the run.

import assert from "node:assert/strict";
import { test } from "node:test";
import { BACKENDS, runOn } from "../support/backends.mjs";
import { tensor } from "../support/tensors.mjs";
import { compileModel, Graph } from "./graph-model.mjs";

/** Each of `runs` is the value of the int32 input `n`, and then the one output or a pattern for the rejection. */
function testRuns(name, build, runs, options = []) {
  test(name, async (context) => {
    const graph = new Graph();
    build(graph, graph.input("n", [], "int32"));
    const { folder } = await compileModel(graph.write().path, options, BACKENDS);
    const feeds = runs.map(([n]) => ({ n: tensor("int32", [], [n]) }));
    for (const backend of BACKENDS) {
      await context.test(backend, async () => {
        for (const [at, { outputs, error }] of (await runOn(folder, backend, feeds)).entries()) {
          const [, expected] = runs[at];
          if (expected instanceof RegExp) assert.match(error ?? "the run succeeded", expected);
          else assert.deepEqual(error ?? [...Object.values(outputs)[0].data], expected);
        }
      });
    }
  });
}

const FAILS = /node "positive" \(Assert\): its condition is false/;
const assertPositive = (g, n) => g.node("Assert", [g.node("Greater", [n, 0]), n], { summarize: 3 }, "positive");

testRuns("an Assert that a node waits for", (g, n) => g.node("Neg", [n, `^${assertPositive(g, n)}`]), [
  [0, FAILS],
  [2, [-2]],
]);

testRuns(
  "an Assert in a function whose result nothing reads",
  (g, n) => {
    const f = g.define("checks", ["k"], (body) => {
      assertPositive(body, "k");
      return [body.node("Identity", ["k"])];
    });
    g.node("Neg", [n, `^${g.node("StatefulPartitionedCall", [n], { f })}`]);
  },
  [
    [-1, FAILS],
    [2, [-2]],
  ],
);

testRuns(
  "an Assert counts only in the branch that runs",
  (g, n) => {
    const sides = g.node("Switch", [n, g.node("Less", [n, -5])]);
    g.node("Merge", [g.node("Neg", [sides, `^${assertPositive(g, sides)}`]), g.node("Abs", [`${sides}:1`])]);
  },
  [
    [-1, FAILS],
    [-9, [9]],
    [2, [-2]],
  ],
);

testRuns(
  "a cut leaves out the Asserts after it",
  (g, n) => g.node("Abs", [n, `^${assertPositive(g, g.node("Neg", [n], {}, "cut"))}`]),
  [[2, [-2]]],
  ["--output", "cut"],
);

testRuns("a gather out of range", (g, n) => g.node("GatherV2", [[4, 5], n, 0], {}, "pick"), [
  [2, /node "pick" \(\w+\): the index 2 is outside an axis of extent 2/],
  [1, [5]],
]);

testRuns("an integer divided by zero", (g, n) => g.node("FloorDiv", [-7, n], {}, "half"), [
  [0, /node "half" \(FloorDiv\): an integer is divided by zero/],
  [2, [-4]],
]);

testRuns(
  "a write past the end of a list",
  (g, n) => {
    const list = g.node("TensorListFromTensor", [[4, 5], []], { element_dtype: "DT_INT32" });
    g.node("TensorListStack", [g.node("TensorListSetItem", [list, n, 9], {}, "write"), []]);
  },
  [
    [2, /node "write" \(TensorListSetItem\): the index is 2, but must be from 0 to 1/],
    [0, [9, 5]],
  ],
);

test("a loop whose body gives a scalar for a list is refused by compile", async () => {
  const g = new Graph();
  const n = g.input("n", [], "int32");
  const variables = ["i", "list"];
  const cond = g.define("cond", variables, (f) => [f.node("Less", ["i", 9])]);
  const body = g.define("body", variables, (f) => [f.node("Add", ["i", 1]), f.node("Neg", ["i"])]);
  g.node("While", [n, g.node("TensorListReserve", [-1, n], { element_dtype: "DT_FLOAT" })], { cond, body });
  await assert.rejects(compileModel(g.write().path), /exited with 3.*the list that its body gives/s);
});
