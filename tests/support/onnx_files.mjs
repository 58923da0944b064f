// Reads just enough of ONNX's binary files for tests, and shares no code with the importer under test.

import { readFileSync } from "node:fs";
import { Float16Array } from "@petamoriken/float16";
import protobuf from "protobufjs";
import { fromBytes, tensor } from "./tensors.mjs";

/** By TensorProto.DataType: the types that a bundle's API has. */
const DTYPES = {
  1: "float32",
  2: "uint8",
  3: "int8",
  4: "uint16",
  5: "int16",
  6: "int32",
  7: "int64",
  9: "bool",
  10: "float16",
  11: "float64",
  12: "uint32",
  13: "uint64",
};

/** The fields of onnx.proto that tests read. The others are skipped. */
const { root } = protobuf.parse(`syntax = "proto2";
  message Tensor {
    repeated int64 dims = 1;
    optional int32 data_type = 2;
    repeated float float_data = 4;
    repeated int32 int32_data = 5;
    repeated int64 int64_data = 7;
    optional string name = 8;
    optional bytes raw_data = 9;
    repeated double double_data = 10;
    repeated uint64 uint64_data = 11;
  }
  message TensorType { optional int32 elem_type = 1; }
  message Type { optional TensorType tensor_type = 1; }
  message ValueInfo { optional string name = 1; optional Type type = 2; }
  message Node { optional string op_type = 4; }
  message Graph {
    repeated Node node = 1;
    repeated Tensor initializer = 5;
    repeated ValueInfo input = 11;
    repeated ValueInfo output = 12;
  }
  message Model { optional Graph graph = 7; }`);

const read = (type, path) => root.lookupType(type).decode(readFileSync(path));

/** The elements of a tensor that has no `raw_data`. All but one of these lists are empty. */
function listedElements({ floatData, doubleData, int32Data, int64Data, uint64Data }) {
  return [...floatData, ...doubleData, ...int32Data, ...[...int64Data, ...uint64Data].map((long) => BigInt(`${long}`))];
}

export function readTensor(path) {
  const message = read("Tensor", path);
  const [shape, dtype, bytes] = [message.dims.map(Number), DTYPES[message.dataType], message.rawData];
  const stored = dtype === "float16" ? "uint16" : dtype;
  const { data } = tensor(stored, shape, bytes.length ? fromBytes(stored, shape, bytes).data : listedElements(message));
  return dtype === "float16" ? tensor(dtype, shape, [...new Float16Array(data.buffer)]) : { dtype, shape, data };
}

/** The operators and ports of a model's main graph. A port that is no ordinary numeric tensor has no `dtype`. */
export function readOutline(path) {
  const { node, initializer, input, output } = read("Model", path).graph;
  const portOf = ({ name, type }) => ({ name, dtype: DTYPES[type?.tensorType?.elemType] });
  const weights = initializer.map(({ name }) => name);
  return {
    operators: [...new Set(node.map(({ opType }) => opType))],
    inputs: input.map(portOf).filter(({ name }) => !weights.includes(name)),
    outputs: output.map(portOf),
  };
}
