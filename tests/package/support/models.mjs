// Small models as a project's files. Each multiplies its input by two weights, so a test can work out the result.

import protobuf from "protobufjs";

export const floats = (...values) => new Uint8Array(Float32Array.from(values).buffer);

export const scaleAsText = (weights, input = "x") =>
  `scale (float[rows, 2] ${input}) => (float[rows, 2] y) <float[2] w = {${weights}}> { y = Mul(${input}, w) }`;

export const UNSUPPORTED = "scale (float[2] x) => (float[2] y) { y = Frobnicate(x) }";

/** The fields of onnx.proto that `scaleWithExternalData` sets. */
const { root } = protobuf.parse(`syntax = "proto2";
  message Pair { optional string key = 1; optional string value = 2; }
  message Tensor {
    repeated int64 dims = 1;
    optional int32 data_type = 2;
    optional string name = 8;
    repeated Pair external_data = 13;
    optional int32 data_location = 14;
  }
  message Dim { optional int64 value = 1; }
  message Shape { repeated Dim dim = 1; }
  message TensorType { optional int32 elem_type = 1; optional Shape shape = 2; }
  message Type { optional TensorType tensor_type = 1; }
  message Port { optional string name = 1; optional Type type = 2; }
  message Node { repeated string input = 1; repeated string output = 2; optional string op_type = 4; }
  message Graph { repeated Node node = 1; repeated Tensor initializer = 5; repeated Port input = 11; repeated Port output = 12; }
  message Opset { optional int64 version = 2; }
  message Model { optional int64 ir_version = 1; optional Graph graph = 7; repeated Opset opset_import = 8; }`);

/** A binary model that negates an input of any rank. */
export function negateAnyRank() {
  const port = (name) => ({ name, type: { tensorType: { elemType: 1 } } });
  const graph = { node: [{ input: ["x"], output: ["y"], opType: "Neg" }], input: [port("x")], output: [port("y")] };
  return root
    .lookupType("Model")
    .encode({ irVersion: 10, graph, opsetImport: [{ version: 21 }] })
    .finish();
}

/** A binary model whose two weights are in the file `location`. */
export function scaleWithExternalData(location) {
  const shape = { dim: [{ value: 1 }, { value: 2 }] };
  const port = (name) => ({ name, type: { tensorType: { elemType: 1, shape } } });
  const externalData = [{ key: "location", value: location }];
  const graph = {
    node: [{ input: ["x", "w"], output: ["y"], opType: "Mul" }],
    initializer: [{ name: "w", dims: [2], dataType: 1, dataLocation: 1, externalData }],
    input: [port("x")],
    output: [port("y")],
  };
  return root
    .lookupType("Model")
    .encode({ irVersion: 10, graph, opsetImport: [{ version: 21 }] })
    .finish();
}

/** A TensorFlow.js model.json whose two weights are in the file `shard`. */
export function scaleAsTensorFlow(shard) {
  const shape = { shape: { dim: [{ size: "1" }, { size: "2" }] } };
  const node = [
    { name: "x", op: "Placeholder", attr: { dtype: { type: "DT_FLOAT" }, shape } },
    { name: "w", op: "Const" },
    { name: "y", op: "Mul", input: ["x", "w"] },
  ];
  const weightsManifest = [{ paths: [shard], weights: [{ name: "w", shape: [2], dtype: "float32" }] }];
  return JSON.stringify({ format: "graph-model", modelTopology: { node }, weightsManifest });
}

/** A model of one custom operator, and its manifest. The kernel is the file `kernel.js`. */
export const CUSTOM = {
  model: `<ir_version: 10, opset_import: ["" : 21, "com.example" : 1]>
    scale (float[1, 2] x) => (float[1, 2] y) { y = com.example.Scale(x) }`,
  manifest: JSON.stringify({
    ops: [
      {
        domain: "com.example",
        name: "Scale",
        inputs: ["x"],
        outputs: [{ name: "y", like: "x" }],
        kernels: { js: "kernel.js" },
      },
    ],
  }),
  kernel: (factor) =>
    `export default ({ inputs, outputs }) => outputs[0].data.set(inputs[0].data.map((x) => x * ${factor}));`,
};
