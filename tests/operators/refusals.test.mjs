// Attributes and types that make no sense are refused by name.

import assert from "node:assert/strict";
import { test } from "node:test";
import { compile } from "../support/program.mjs";

const HEADER = `<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3, "com.microsoft" : 1]>`;

function tree({ falseChild = 2, feature = 0, target = 0 }) {
  return `ai.onnx.ml.TreeEnsembleRegressor<n_targets = 1, nodes_treeids = [0, 0, 0], nodes_nodeids = [0, 1, 2],
    nodes_modes = ["BRANCH_LEQ", "LEAF", "LEAF"], nodes_featureids = [${feature}, 0, 0], nodes_values = [0.5, 0.0, 0.0],
    nodes_truenodeids = [1, 0, 0], nodes_falsenodeids = [${falseChild}, 0, 0],
    target_treeids = [0], target_nodeids = [1], target_ids = [${target}], target_weights = [1.0]>(x)`;
}
const blocks = (sizes) => `com.microsoft.MatMulNBits<${sizes}>(x, codes, scales)`;

for (const [fault, node, message] of [
  ["a tree with a cycle", tree({ falseChild: 0 }), "form a cycle"],
  ["a missing child", tree({ falseChild: 9 }), "tree 0 has no node 9"],
  ["a missing feature", tree({ feature: 16 }), "no feature 16"],
  ["a missing target", tree({ target: 1 }), "target 1 of 1"],
  ["too few offsets", "ai.onnx.ml.Scaler<offset = [1.0, 2.0], scale = [1.0]>(x)", "entries of offset"],
  ["the bits of a float", "BitwiseAnd(x, x)", "must be an integer or a bool, not float32"],
  ["a negative depth", blocks("K = -16, N = -1, block_size = 16"), "K is -16"],
  ["an enormous block", blocks(`K = 16, N = 1, block_size = ${2n ** 62n}`), "block_size is"],
]) {
  test(`${fault} is refused`, () =>
    assert.rejects(
      compile(`${HEADER} g (float[1,16] x) => (float[1,?] y)
        <uint8[8] codes = {1, 2, 3, 4, 5, 6, 7, 8}, float[1] scales = {1}> { y = ${node} }`),
      new RegExp(`exited with 3.*${message}`, "s"),
    ));
}
