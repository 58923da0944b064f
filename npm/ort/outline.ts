/** The names of a binary ONNX model's inputs and outputs, for a model that cannot be compiled until it is run. */

import protobuf from "protobufjs/minimal.js";

export interface Outline {
  inputNames: string[];
  outputNames: string[];
  /** The inputs that declare no shape. */
  unranked: string[];
}

/** The numbers of onnx.proto's fields. */
const [GRAPH, INITIALIZER, INPUT, OUTPUT] = [7, 5, 11, 12];
const [TENSOR_NAME, PORT_NAME, TYPE, TENSOR_TYPE, SHAPE] = [8, 1, 2, 1, 2];
const LENGTH_DELIMITED = 2;

/** Each message or string at the end of this path of fields. */
function fields(message: Uint8Array, ...[wanted, ...deeper]: number[]): Uint8Array[] {
  const found: Uint8Array[] = [];
  for (const reader = protobuf.Reader.create(message); reader.pos < reader.len; ) {
    const tag = reader.uint32();
    if (tag === ((wanted << 3) | LENGTH_DELIMITED)) found.push(reader.bytes());
    else reader.skipType(tag & 7);
  }
  return deeper.length ? found.flatMap((inner) => fields(inner, ...deeper)) : found;
}

const textOf = (bytes: Uint8Array) => new TextDecoder().decode(bytes);
const nameOf = (port: Uint8Array) => textOf(fields(port, PORT_NAME)[0]);

/** Undefined for any other file, which the compiler reads or refuses with its own words. */
export function outlineOf(model: Uint8Array): Outline | undefined {
  try {
    const constants = new Set(fields(model, GRAPH, INITIALIZER, TENSOR_NAME).map(textOf));
    const inputs = fields(model, GRAPH, INPUT).filter((port) => !constants.has(nameOf(port)));
    return {
      inputNames: inputs.map(nameOf),
      outputNames: fields(model, GRAPH, OUTPUT).map(nameOf),
      unranked: inputs.filter((port) => !fields(port, TYPE, TENSOR_TYPE, SHAPE).length).map(nameOf),
    };
  } catch {
    return undefined;
  }
}
