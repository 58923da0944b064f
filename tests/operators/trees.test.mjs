import { testGraph } from "../support/graphs.mjs";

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
