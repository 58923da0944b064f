import assert from "node:assert/strict";
import { webkilnJson } from "../support/program.mjs";
import { tensor } from "../support/tensors.mjs";
import { random, testModel, tf } from "./graph-model.mjs";

const window = (padding, stride = 1, rest = {}) => ({
  padding,
  strides: [1, stride, stride, 1],
  dilations: [1, 1, 1, 1],
  data_format: "NHWC",
  ...rest,
});
const fused = (...ops) => ({ fused_ops: ops, num_args: ops.includes("Prelu") ? 2 : 1 });
const jsOnly = { backends: ["js"] };

testModel(
  "convolutions and pools pad as TensorFlow does, at odd and even sizes",
  (g) => {
    const x = g.input("x", [-1, -1, -1, 4]);
    const [filter, bias] = [random([3, 3, 4, 5], 2), random([5], 3)].map((weight) => g.constant(weight));
    g.node("_FusedConv2D", [x, filter, bias, random([1, 1, 5], 4)], window("SAME", 2, fused("BiasAdd", "Prelu")));
    g.node(
      "FusedDepthwiseConv2dNative",
      [x, random([3, 3, 4, 1]), random([4])],
      window("SAME", 2, fused("BiasAdd", "Relu6")),
    );
    g.node("AvgPool", [x], window("SAME", 2, { ksize: [1, 3, 3, 1] }));
    g.node("MaxPool", [x], window("SAME", 2, { ksize: [1, 2, 3, 1] }));
    g.node("ResizeBilinear", [x, [9, 4]], { half_pixel_centers: true });
  },
  [{ x: random([1, 7, 6, 4]) }, { x: random([2, 4, 5, 4]) }],
);

testModel(
  "the other forms of convolution",
  (g) => {
    const x = g.input("x", [2, 7, 6, 4]);
    const filter = g.constant(random([3, 2, 4, 5], 2));
    g.node("Conv2D", [x, filter], window("SAME", 1, { dilations: [1, 2, 3, 1] }));
    g.node("Conv2D", [x, filter], window("EXPLICIT", 2, { explicit_paddings: [0, 0, 2, 0, 1, 3, 0, 0] }));
    g.node("Conv2D", [g.node("Transpose", [x, [0, 3, 1, 2]]), filter], window("VALID", 1, { data_format: "NCHW" }));
    const leaky = { ...fused("BiasAdd", "LeakyRelu"), leakyrelu_alpha: 0.3 };
    g.node("_FusedConv2D", [x, filter, random([5])], window("VALID", 1, leaky));
    g.node("DepthwiseConv2dNative", [x, random([2, 3, 4, 3])], window("SAME"));
    g.node("Conv2DBackpropInput", [[2, 13, 12, 3], random([3, 3, 3, 4]), x], window("SAME", 2));
    g.node("Conv2DBackpropInput", [[2, 16, 14, 3], random([3, 3, 3, 4]), x], window("VALID", 2));
    const volume = g.node("Reshape", [x, [1, 4, 7, 6, 2]]);
    const cube = { strides: [1, 2, 1, 2, 1], padding: "SAME", data_format: "NDHWC" };
    g.node("Conv3D", [volume, random([3, 2, 3, 2, 3])], { ...cube, dilations: [1, 1, 1, 1, 1] });
    g.node("MaxPool3D", [volume], { ...cube, ksize: [1, 2, 2, 3, 1] });
    const variance = tensor("float32", [4], [1, 2, 0.5, 0.01]);
    g.node("FusedBatchNormV3", [x, random([4], 2), random([4], 3), random([4], 4), variance], { epsilon: 0.01 });
    g.node("LRN", [x], { depth_radius: 1, alpha: 0.3, beta: 0.6, bias: 1.5 });
  },
  [{ x: random([2, 7, 6, 4]) }],
  jsOnly,
);

testModel(
  "the gradients of convolutions",
  (g) => {
    const [x, w, dy] = [g.input("x", [2, 5, 6, 2]), g.input("w", [3, 2, 2, 2]), g.input("dy", [2, 3, 3, 4])];
    g.node("Conv2DBackpropFilter", [x, [3, 2, 2, 4], dy], window("SAME", 2), "filter");
    g.node("DepthwiseConv2dNativeBackpropInput", [[2, 5, 6, 2], w, dy], window("SAME", 2), "depthwise_input");
    g.node("DepthwiseConv2dNativeBackpropFilter", [x, [3, 2, 2, 2], dy], window("SAME", 2), "depthwise_filter");
    const cube = { strides: [1, 1, 2, 2, 1], padding: "SAME" };
    const [volume, dy3] = [x, dy].map((value) => g.node("ExpandDims", [value, 0]));
    g.node("Conv3DBackpropInputV2", [[1, 2, 5, 6, 2], random([2, 3, 2, 2, 4]), dy3], cube, "volume");
    g.node("Conv3DBackpropFilterV2", [volume, [2, 3, 2, 2, 4], dy3], cube, "volume_filter");
  },
  [{ x: random([2, 5, 6, 2]), w: random([3, 2, 2, 2], 2), dy: random([2, 3, 3, 4], 3) }],
  {
    ...jsOnly,
    reference({ x, w, dy }) {
      const kernel = (name, inputs, settings) =>
        tf.engine().runKernel(name, inputs, { strides: 2, dilations: 1, pad: "same", dataFormat: "NHWC", ...settings });
      const [x3, dy3] = [x, dy].map((value) => tf.expandDims(value));
      const cube = { strides: [1, 2, 2], filterShape: [2, 3, 2, 2, 4], inputShape: x3.shape };
      const filter3 = tf.tensor(random(cube.filterShape).data, cube.filterShape);
      return {
        filter: kernel("Conv2DBackpropFilter", { x, dy }, { filterShape: [3, 2, 2, 4] }),
        depthwise_input: kernel("DepthwiseConv2dNativeBackpropInput", { dy, filter: w }, { inputShape: x.shape }),
        depthwise_filter: kernel("DepthwiseConv2dNativeBackpropFilter", { x, dy }, { filterShape: w.shape }),
        volume: kernel("Conv3DBackpropInputV2", { dy: dy3, filter: filter3 }, cube),
        volume_filter: kernel("Conv3DBackpropFilterV2", { x: x3, dy: dy3 }, cube),
      };
    },
  },
);

testModel(
  "every convention of resizing",
  (g) => {
    const x = g.input("x", [1, 5, 4, 2]);
    for (const op of ["ResizeBilinear", "ResizeNearestNeighbor"]) {
      for (const convention of [{}, { align_corners: true }, { half_pixel_centers: true }]) {
        g.node(op, [x, [9, 7]], convention);
        g.node(op, [x, [3, 1]], convention);
      }
    }
  },
  [{ x: random([1, 5, 4, 2]) }],
  jsOnly,
);

testModel(
  "StridedSlice's masks, and the other ways to cut",
  (g) => {
    const x = g.input("x", [-1, 4, 6]);
    const slice = (begin, end, strides, masks) => g.node("StridedSlice", [x, begin, end, strides], masks);
    slice([1, 9, -1], [0, 9, 0], [1, -1, -2], { begin_mask: 2, end_mask: 3 });
    slice([-1, 1], [0, -1], [1, 1], { shrink_axis_mask: 1 });
    slice([0, 2], [0, 3], [1, 1], { ellipsis_mask: 1, shrink_axis_mask: 2 });
    slice([0, 0, 0, 1], [0, 0, 0, 99], [1, 1, 1, 1], { new_axis_mask: 5, ellipsis_mask: 2 });
    slice([0, 3], [1, 3], [1, 1], {});
    slice([0, 1], [9, -1], [2, 3], {});
    slice([-3], [-7], [-1], {});
    slice([0, -2], [0, -1], [1, 1], { begin_mask: 3, end_mask: 1, shrink_axis_mask: 2 });
    g.node("Slice", [x, [1, 0, 2], [-1, 3, -1]]);
    g.node("Identity", [`${g.node("Split", [-1, x], { num_split: 3 })}:2`]);
    g.node("Identity", [`${g.node("SplitV", [x, [1, -1, 2], 2], { num_split: 3 })}:1`]);
    g.node("Identity", [`${g.node("Unpack", [x], { num: 4, axis: 1 })}:3`]);
  },
  [{ x: random([2, 4, 6]) }, { x: random([3, 4, 6]) }],
  jsOnly,
);

testModel(
  "moving and padding",
  (g) => {
    const x = g.input("x", [-1, 3, 4, 4]);
    const margins = g.node("Reshape", [
      [0, 0, 1, 2, 2, 0, 0, 1],
      [4, 2],
    ]);
    g.node("PadV2", [x, margins, g.scalar(-7)]);
    for (const mode of ["REFLECT", "SYMMETRIC"]) g.node("MirrorPad", [x, margins], { mode });
    const crops = g.node("Reshape", [
      [1, 0, 0, 2],
      [2, 2],
    ]);
    const blocks = g.node("SpaceToBatchND", [x, [2, 3], crops]);
    g.node("Identity", [blocks]);
    g.node("BatchToSpaceND", [g.node("Cumsum", [blocks, 0], { exclusive: true }), [2, 3], crops]);
    g.node("DepthToSpace", [x], { block_size: 2, data_format: "NHWC" });
    g.node("ConcatV2", [x, g.node("ReverseV2", [x, [0, -1]]), -2], { N: 2 });
    g.node("Pack", [x, g.node("Fill", [g.node("Shape", [x]), g.scalar(2)])], { axis: -1 });
    g.node("Tile", [g.node("Squeeze", [g.node("ExpandDims", [x, -1])], { squeeze_dims: [4] }), [1, 2, 1, 1]]);
    const steps = g.node("Range", [g.node("Size", [x]), 0, -20], { Tidx: "DT_INT32" });
    g.node("BroadcastTo", [steps, g.node("Pack", [2, g.node("Size", [steps])])]);
  },
  [{ x: random([1, 3, 4, 4]) }, { x: random([2, 3, 4, 4]) }],
  jsOnly,
);

testModel(
  "arithmetic",
  (g) => {
    const [x, y, n] = [g.input("x", [2, 4]), g.input("y", [4]), g.input("n", [4], "int32")];
    for (const op of ["Atan2", "DivNoNan", "SquaredDifference", "NotEqual", "Prelu", "BiasAdd"]) g.node(op, [x, y]);
    for (const op of ["FloorDiv", "FloorMod", "RealDiv"]) g.node(op, [n, [2, 2, -2, -3]]);
    for (const op of ["Relu6", "LeakyRelu", "Elu", "Selu", "Softplus", "Softmax", "Round", "Expm1"]) g.node(op, [x]);
    for (const op of ["Sum", "Mean", "Max", "Prod"]) g.node(op, [x, [-1]], { keep_dims: op === "Mean" });
    for (const op of ["Log1p", "Expm1"])
      g.node("Mul", [g.node(op, [g.node("Mul", [x, g.scalar(1e-8)])]), g.scalar(1e8)]);
    g.node("Reciprocal", [g.node("Log1p", [g.node("Reciprocal", [g.node("Abs", [x])])])]);
    g.node("Mul", [x, n]);
    g.node("Any", [g.node("Greater", [x, g.scalar(1)]), 0]);
    g.node("Cast", [x], { DstT: "DT_INT64" });
    g.node("ClipByValue", [x, g.scalar(-1), g.scalar(2)]);
    g.node("_FusedMatMul", [x, random([3, 4]), random([3])], { transpose_b: true, ...fused("BiasAdd", "Relu") });
    g.node("BatchMatMulV2", [random([3, 2, 5]), g.node("ExpandDims", [x, 0])], { adj_x: true });
  },
  [
    {
      x: tensor("float32", [2, 4], [0, 2.5, -1.5, 7, -3, 0.5, 1, -0.25]),
      y: tensor("float32", [4], [0, -2, -0.5, 3]),
      n: tensor("int32", [4], [7, -7, 7, -6]),
    },
  ],
  jsOnly,
);

testModel(
  "indices",
  (g) => {
    const [x, n] = [g.input("x", [2, 5]), g.input("n", [2, 2], "int32")];
    const top = g.node("TopKV2", [x, 3], { sorted: true });
    g.node("Identity", [top]);
    g.node("Identity", [`${top}:1`]);
    g.node("ArgMax", [x, -1]);
    g.node("GatherV2", [x, n, 1], { batch_dims: 1 });
    g.node("GatherV2", [x, n, -1]);
    g.node("GatherNd", [x, n]);
    g.node("OneHot", [g.node("Sub", [n, 1]), 4, g.scalar(3), g.scalar(-1)], { T: "DT_FLOAT" });
    g.node("ScatterNd", [n, random([2]), [2, 5]]);
    g.node("SparseToDense", [n, [2, 5], random([2]), g.scalar(9)]);
    const isPositive = g.node("Greater", [x, g.scalar(0)]);
    g.node("Where", [isPositive]);
    g.node("SelectV2", [isPositive, x, g.scalar(5)]);
  },
  [{ x: tensor("float32", [2, 5], [1, 3, -2, 3, 0, -1, -1, 4, 2, -5]), n: tensor("int32", [2, 2], [0, 4, 1, 2]) }],
  jsOnly,
);

testModel(
  "NonMaxSuppression",
  (g) => {
    const inputs = [g.input("boxes", [5, 4]), g.input("scores", [5]), 4, g.scalar(0.5), g.scalar(0.2)];
    g.node("NonMaxSuppressionV3", inputs);
    const padded = g.node("NonMaxSuppressionV4", inputs, { pad_to_max_output_size: true });
    g.node("Identity", [padded]);
    g.node("Identity", [`${padded}:1`]);
    g.node("Identity", [`${g.node("NonMaxSuppressionV5", [...inputs, g.scalar(0)])}:1`]);
  },
  [
    [0.6, 0.9, 0.7, 0.1, 0.3],
    [0.1, 0.1, 0.1, 0.1, 0.1],
  ].map((scores) => ({
    boxes: tensor("float32", [5, 4], [0, 0, 1, 1, 0, 0.1, 1, 1.1, 3, 3, 2, 2, 5, 5, 6, 6, 0, 0.8, 1, 1.8]),
    scores: tensor("float32", [5], scores),
  })),
);

testModel(
  "TopKV2 and NonMaxSuppression among thousands of candidates, many of them tied or overlapping",
  (g) => {
    const [boxes, scores] = [g.input("boxes", [3000, 4]), g.input("scores", [3000])];
    g.node("NonMaxSuppressionV3", [boxes, scores, 2000, g.scalar(0.1), g.scalar(-0.9)]);
    const steps = g.node("Round", [g.node("Mul", [scores, g.scalar(40)])]);
    g.node("Identity", [`${g.node("TopKV2", [steps, 90], { sorted: true })}:1`]);
  },
  [{ boxes: random([3000, 4]), scores: random([3000], 2) }],
  jsOnly,
);

testModel(
  "channels joined on a narrow image stay last, so the next convolution needs no transpose",
  (g) => {
    const x = g.input("x", [1, 2, 2, 8]);
    const parts = [2, 3, 4, 5].map((seed) => g.node("Conv2D", [x, random([1, 1, 8, 8], seed)], window("VALID")));
    const joined = g.node("ConcatV2", [...parts, 3], { N: 4 });
    g.node("Conv2D", [joined, random([1, 1, 32, 8])], window("VALID"));
    g.node("MaxPool", [joined], window("SAME", 1, { ksize: [1, 2, 2, 1] }));
  },
  [{ x: random([1, 2, 2, 8]) }],
  {
    ...jsOnly,
    async inspect({ folder }) {
      const [{ steps }] = (await webkilnJson(["inspect", folder])).backends;
      const maps = steps.filter(({ kind }) => kind === "Map").map(({ output }) => output);
      // The pooling is the only Map.
      assert.deepEqual(maps, ["float32[1, 2, 2, 32]"]);
    },
  },
);

testModel(
  "each plain operator is the function of its name",
  (g) => {
    const [x, y] = [g.input("x", [2, 3]), g.input("y", [2, 3])];
    const aboveOne = g.node("Exp", [g.node("Abs", [x])]);
    const flags = [g.node("Less", [x, y]), g.node("Greater", [x, g.scalar(0)])];
    const each = (names, inputs, attributes) => {
      for (const name of names.split(" ")) g.node(name, inputs, attributes);
    };
    each("Acos Asin Asinh Atan Atanh Ceil Cos Cosh Elu Erf Expm1 Floor IsFinite IsInf IsNan Log1p LogSoftmax", [x]);
    each("Neg OnesLike Reciprocal Relu Relu6 Round Selu Sigmoid Sign Sin Sinh Softmax Softplus", [x]);
    each("Square Tan Tanh ZerosLike", [x]);
    each("Acosh Log Rsqrt Sqrt", [aboveOne]);
    each("AddN AddV2 Div Equal GreaterEqual LessEqual Maximum Minimum Mod NotEqual Prelu Sub", [x, y]);
    each("Pow", [aboveOne, y]);
    each("LogicalAnd LogicalOr", flags);
    each("LogicalNot", [flags[0]]);
    each("All Any", [flags[1], [1]]);
    each("Max Mean Min Prod Sum", [x, [-1]], { keep_dims: true });
    each("ArgMin Cumprod Cumsum", [x, 1]);
    each("Select", [flags[0], x, y]);
    each("Einsum", [x, y], { equation: "ij,kj->ik", N: 2 });
    each("TensorScatterUpdate", [x, [[1, 2]], random([1])]);
  },
  [{ x: random([2, 3]), y: tensor("float32", [2, 3], [random([2, 3]).data[0], 0.5, -0.25, 0.75, -0.5, 0.125]) }],
  jsOnly,
);
