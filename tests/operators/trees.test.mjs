import assert from "node:assert/strict";
import { test } from "node:test";
import { testGraph } from "../support/graphs.mjs";
import { compile, newFolder, webkiln, webkilnJson } from "../support/program.mjs";
import { tabulate } from "../support/tensors.mjs";

// The probabilities are the sums of the weights, by hand.
testGraph(
  "a random forest of two classes votes with the probability of the second",
  `<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3]>
  forest (float[n,2] x) => (int64[n] label, float[n,2] probabilities) {
    label, probabilities = ai.onnx.ml.TreeEnsembleClassifier<classlabels_int64s = [4, 9],
      nodes_treeids = [0, 0, 0, 1, 1, 1], nodes_nodeids = [0, 1, 2, 0, 1, 2],
      nodes_modes = ["BRANCH_LEQ", "LEAF", "LEAF", "BRANCH_LEQ", "LEAF", "LEAF"],
      nodes_featureids = [0, 0, 0, 1, 0, 0], nodes_values = [0.5, 0.0, 0.0, 0.5, 0.0, 0.0],
      nodes_truenodeids = [1, 0, 0, 1, 0, 0], nodes_falsenodeids = [2, 0, 0, 2, 0, 0],
      class_treeids = [0, 0, 1, 1], class_nodeids = [1, 2, 1, 2], class_ids = [0, 0, 0, 0],
      class_weights = [0.125, 0.5, 0.0, 0.375]>(x)
  }`,
  {
    inputs: { x: { shape: [3, 2], data: [0, 0, 1, 0, 1, 1] } },
    outputs: { label: [4, 4, 9], probabilities: { shape: [3, 2], data: [0.875, 0.125, 0.5, 0.5, 0.125, 0.875] } },
  },
);

/** Each of 20 trees gives a twentieth to the second class if x is above the tree's number. */
function stumps(labels) {
  const each = (values) => `[${tabulate(20, values).flat()}]`;
  return `<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3]>
  forest (float[n,1] x) => (int64[n] label, float[n,2] probabilities) {
    label, probabilities = ai.onnx.ml.TreeEnsembleClassifier<classlabels_int64s = [${labels}],
      nodes_treeids = ${each((tree) => [tree, tree, tree])}, nodes_nodeids = ${each(() => [0, 1, 2])},
      nodes_modes = ${each(() => '"BRANCH_LEQ", "LEAF", "LEAF"')}, nodes_featureids = ${each(() => [0, 0, 0])},
      nodes_values = ${each((tree) => `${tree}.5, 0.0, 0.0`)}, nodes_truenodeids = ${each(() => [1, 0, 0])},
      nodes_falsenodeids = ${each(() => [2, 0, 0])}, class_treeids = ${each((tree) => [tree, tree])},
      class_nodeids = ${each(() => [1, 2])}, class_ids = ${each(() => [0, 0])}, class_weights = ${each(() => "0.0, 0.05")}>(x)
  }`;
}

// In float32, ten twentieths add up to more than a half.
testGraph("a tie of votes goes to the first class, as in scikit-learn", stumps([0, 1]), {
  inputs: { x: { shape: [3, 1], data: [9, 10, 11] } },
  outputs: { label: [0, 0, 1] },
});

test("check takes either label at a tie, and only there", async () => {
  const [{ folder, model }, swapped] = [await compile(stumps([0, 1])), await compile(stumps([1, 0]))];
  const [tied, clear] = [newFolder(), newFolder()];
  await webkilnJson(["record", model, "-o", tied, "--input", "x=10"]);
  await webkilnJson(["record", model, "-o", clear, "--input", "x=11"]);
  assert.equal((await webkiln(["check", folder, "--data", tied])).status, 0);
  assert.equal((await webkiln(["check", swapped.folder, "--data", clear])).status, 1);
});

// Walking a tree reads as many tensors as a shader can bind, which leaves no room for a further pass's result.
const [TREES, LEAVES] = [20, 256];
const forEach = (count, entry) => `[${tabulate(TREES * count, (at) => entry(at % count, Math.floor(at / count)))}]`;
const forNodes = (inner, leaf) => forEach(2 * LEAVES - 1, (node) => (node < LEAVES - 1 ? inner(node + 1) : leaf));
const middleOf = (place) => ((place + 0.5) / 2 ** Math.floor(Math.log2(place)) - 1) * LEAVES;
testGraph(
  "each tree of a large forest rounds a number up, by halving the range",
  `<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3]>
  forest (float[n,2] x) => (float[n,1] y) {
    y = ai.onnx.ml.TreeEnsembleRegressor<n_targets = 1, nodes_treeids = ${forEach(2 * LEAVES - 1, (_, tree) => tree)},
      nodes_nodeids = ${forEach(2 * LEAVES - 1, (node) => node)}, nodes_modes = ${forNodes(() => '"BRANCH_LEQ"', '"LEAF"')},
      nodes_featureids = ${forNodes((place) => place % 2, 0)}, nodes_values = ${forNodes((place) => `${middleOf(place)}.0`, "0.0")},
      nodes_truenodeids = ${forNodes((place) => 2 * place - 1, 0)}, nodes_falsenodeids = ${forNodes((place) => 2 * place, 0)},
      target_treeids = ${forEach(LEAVES, (_, tree) => tree)}, target_ids = ${forEach(LEAVES, () => 0)},
      target_nodeids = ${forEach(LEAVES, (leaf) => LEAVES - 1 + leaf)}, target_weights = ${forEach(LEAVES, (leaf) => `${leaf + 1}.0`)}>(x)
  }`,
  {
    inputs: { x: { shape: [3, 2], data: [0.5, 0.5, 99.25, 99.25, 255.5, 255.5] } },
    outputs: { y: { shape: [3, 1], data: [20, 2000, 5120] } },
  },
);
