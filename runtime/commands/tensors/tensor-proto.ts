/** ONNX's TensorProto, the format of the .pb files in its test data. */

import { realpathSync } from "node:fs";
import { dirname, isAbsolute, relative, resolve, sep } from "node:path";
import protobuf from "protobufjs";
import { elementCount } from "../../src/dtypes.ts";
import { about, usageError } from "../errors.ts";
import { isFile, readFile } from "../files.ts";
import { describeShape } from "../wording.ts";
import { bitWidth, decodeElements } from "./elements.ts";
import { bytesOf, type ElementType, MOST_AXES, type NamedTensor, type Tensor } from "./tensor.ts";

/** The fields of onnx.proto that hold a tensor. Later ones are skipped. */
const SCHEMA = `syntax = "proto2";
  message Entry { optional string key = 1; optional string value = 2; }
  message Tensor {
    repeated int64 dims = 1;
    optional int32 data_type = 2;
    repeated float float_data = 4;
    repeated int32 int32_data = 5;
    repeated bytes string_data = 6;
    repeated int64 int64_data = 7;
    optional string name = 8;
    optional bytes raw_data = 9;
    repeated double double_data = 10;
    repeated uint64 uint64_data = 11;
    repeated Entry external_data = 13;
    optional int32 data_location = 14;
  }`;

/** A 64-bit integer, which prints all its digits. */
type Long = { toString(): string };

interface Message {
  dims: Long[];
  dataType: number;
  floatData: number[];
  int32Data: number[];
  stringData: Buffer[];
  int64Data: Long[];
  name: string;
  rawData: Uint8Array;
  doubleData: number[];
  uint64Data: Long[];
  externalData: { key: string; value: string }[];
  dataLocation: number;
}

const [STRING, EXTERNAL] = [8, 1];
const MOST_ELEMENTS = 2 ** 31 - 1;

/** By TensorProto.DataType. */
const TYPES: Record<number, ElementType | undefined> = {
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
  16: "bfloat16",
  21: "uint4",
  22: "int4",
};

/** A tensor of `strings` has zeros as its data. */
export interface StoredTensor extends NamedTensor {
  strings?: string[];
}

let messageType: protobuf.Type | undefined;

function decode(contents: Buffer): Message | undefined {
  messageType ??= protobuf.parse(SCHEMA).root.lookupType("Tensor");
  try {
    return messageType.decode(contents) as unknown as Message;
  } catch {
    return undefined;
  }
}

/** What a download gave in place of the file. */
function downloadMistake(contents: Buffer): string | undefined {
  const head = contents.toString("latin1", 0, 512);
  if (/[^\t\n\r -\xff]/.test(head)) return undefined;
  if (head.startsWith("version https://git-lfs")) {
    return "is a Git LFS pointer, not the file that it points to; fetch that with `git lfs pull`";
  }
  const isPage = /<(!doctype|html|head|body>|\?xml)/i.test(head);
  return isPage ? "is an HTML page; download the raw file, not the page that shows it" : undefined;
}

function liesIn(file: string, folder: string): boolean {
  const path = relative(folder, file);
  return !isAbsolute(path) && path.split(sep)[0] !== "..";
}

function externalBytes({ externalData }: Message, path: string, needed: number): Uint8Array {
  const entries = new Map(externalData.map(({ key, value }) => [key, value]));
  const subject = `its external data file "${entries.get("location") ?? ""}"`;
  const folder = realpathSync(dirname(path));
  const file = resolve(folder, entries.get("location") ?? "");
  if (liesIn(file, folder) && !isFile(file)) throw usageError(`${subject} is missing; put it at ${file}`);
  // Download caches link a file and its data into one folder of blobs.
  const homes = [folder, dirname(realpathSync(path))];
  if (!liesIn(file, folder) || !homes.some((home) => liesIn(realpathSync(file), home))) {
    throw usageError(`${subject} is outside the tensor's folder; move it beside the tensor`);
  }
  const [offset, length] = ["offset", "length"].map((key) => {
    const digits = entries.get(key) ?? "0";
    if (/^\d+$/.test(digits)) return Number(digits);
    throw usageError(`the ${key} of its external data is "${digits}", which is not a number of bytes`);
  });
  const contents = readFile(file);
  const mistake = downloadMistake(contents);
  if (mistake) throw usageError(`${subject} ${mistake}`);
  return contents.subarray(offset, offset + (length || needed));
}

/** The elements of a tensor without `raw_data`, as that would hold them. A narrow one is the low bits of an entry. */
function listedBytes(message: Message, dtype: ElementType): Uint8Array {
  const wide = (values: Long[]) => BigUint64Array.from(values, (value) => BigInt(value.toString()));
  const listed = () => {
    if (dtype === "float32") return Float32Array.from(message.floatData);
    if (dtype === "float64") return Float64Array.from(message.doubleData);
    if (dtype === "int64") return wide(message.int64Data);
    if (dtype === "uint64") return wide(message.uint64Data);
    if (dtype === "uint32") return Uint32Array.from(wide(message.uint64Data), (value) => Number(value));
    if (dtype === "int32") return Int32Array.from(message.int32Data);
    return bitWidth(dtype) === 16 ? Uint16Array.from(message.int32Data) : Uint8Array.from(message.int32Data);
  };
  return bytesOf({ data: listed() });
}

function shapeOf({ dims }: Message): number[] {
  const shape = dims.map(Number);
  const shown = describeShape(shape);
  if (shape.length > MOST_AXES)
    throw usageError(`a tensor of rank ${shape.length} is past the limit of ${MOST_AXES} axes`);
  if (shape.some((extent) => extent < 0)) throw usageError(`the shape ${shown} has a negative extent`);
  if (Math.max(elementCount(shape), ...shape) > MOST_ELEMENTS) {
    throw usageError(`a tensor of shape ${shown} is past the limit of ${MOST_ELEMENTS} elements`);
  }
  return shape;
}

function readElements(message: Message, path: string): Tensor & { strings?: string[] } {
  const shape = shapeOf(message);
  const count = elementCount(shape);
  const requireLength = (held: number, needed: number, unit: string) => {
    if (held !== needed)
      throw usageError(`it holds ${held} ${unit}, but its shape ${describeShape(shape)} needs ${needed}`);
  };
  if (message.dataType === STRING) {
    requireLength(message.stringData.length, count, "values");
    return { dtype: "int64", shape, data: new BigInt64Array(count), strings: message.stringData.map(String) };
  }
  const dtype = TYPES[message.dataType];
  if (!dtype) {
    throw usageError(
      `ONNX's element type ${message.dataType} is not supported; use booleans, integers, or floats of 16 bits or more`,
    );
  }
  const needed = Math.ceil((count * bitWidth(dtype)) / 8);
  const isExternal = message.dataLocation === EXTERNAL;
  let bytes = isExternal ? externalBytes(message, path, needed) : message.rawData;
  if (isExternal || bytes.length > 0) {
    requireLength(bytes.length, needed, "bytes");
  } else {
    bytes = listedBytes(message, dtype);
    const width = Math.ceil(bitWidth(dtype) / 8);
    requireLength(bytes.length / width, needed / width, "values");
  }
  return { dtype, shape, data: decodeElements(dtype, bytes, count) };
}

/** `path` is the file that held `contents`. Any external data lies beside it. */
export function parseTensorProto(contents: Buffer, path: string): StoredTensor {
  const mistake = downloadMistake(contents);
  if (mistake) throw usageError(`${path} ${mistake}`);
  const message = decode(contents);
  if (!message?.dataType) throw usageError(`${path} is truncated, or is not a serialised TensorProto`);
  return { name: message.name, ...about(`tensor "${message.name}"`, () => readElements(message, path)) };
}
