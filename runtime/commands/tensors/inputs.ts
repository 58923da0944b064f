/** Reads the user's tensors and fits them to a bundle's inputs. Whatever does not fit is a usage error. */

import { existsSync } from "node:fs";
import type { DType, OutputInfo } from "../../src/api.ts";
import { addOnce, parseReal } from "../arguments/values.ts";
import { about, usageError } from "../errors.ts";
import { isFile, readFile } from "../files.ts";
import { describeShape, describeType, inQuotes, namesOf } from "../wording.ts";
import { isNpy, parseNpy } from "./npy.ts";
import { arrayOf, computeType, isFloat, type NamedTensor, stringsTensor, type Tensor } from "./tensor.ts";
import { parseTensorProto, type StoredTensor } from "./tensor-proto.ts";

/** Reads .npy or a TensorProto, whichever the file holds. */
export function readTensorFile(path: string): StoredTensor {
  const contents = readFile(path);
  const numpy = isNpy(contents) || /\.np[yz]$/.test(path);
  return about(path, () => (numpy ? { name: "", ...parseNpy(contents) } : parseTensorProto(contents, path)));
}

export function numbersOf(tensor: StoredTensor): NamedTensor {
  if (tensor.strings?.length) throw usageError(`${inQuotes(tensor.name)} holds strings, where numbers are needed`);
  return tensor;
}

/** A number such as 16000, -0.5 or 1e-3, or true or false, in a type that loses none of it. */
function parseScalar(word: string): Tensor | undefined {
  if (word === "true" || word === "false") return { dtype: "bool", shape: [], data: Uint8Array.of(+(word === "true")) };
  if (/^-?\d+$/.test(word)) {
    const whole = BigInt(word);
    if (BigInt.asIntN(64, whole) === whole) return { dtype: "int64", shape: [], data: BigInt64Array.of(whole) };
    if (BigInt.asUintN(64, whole) === whole) return { dtype: "uint64", shape: [], data: BigUint64Array.of(whole) };
  }
  const real = parseReal(word);
  return real === undefined ? undefined : { dtype: "float64", shape: [], data: Float64Array.of(real) };
}

/** Floats round; a value that an integer type cannot hold is an error. */
function converted(tensor: Tensor, dtype: DType): Tensor {
  if (computeType(tensor.dtype) === dtype) return { ...tensor, dtype };
  const data = new (arrayOf(dtype))(tensor.data.length);
  const [exact, wide] = [!isFloat(dtype), dtype.endsWith("int64")];
  for (let i = 0; i < data.length; i++) {
    const value = tensor.data[i];
    const whole = typeof value === "bigint" || Number.isInteger(value);
    data[i] = wide ? BigInt(whole ? value : 0) : Number(value);
    // Unlike equality, these compare a BigInt with a number.
    if (exact && (!whole || data[i] < value || data[i] > value || (dtype === "bool" && value > 1))) {
      throw usageError(`${dtype} cannot hold ${value}, which is element ${i} of the ${tensor.dtype} data`);
    }
  }
  return { dtype, shape: tensor.shape, data };
}

/** A tensor of strings as their positions in the port's list, with -1 for any other. */
export function positionsOf(given: Omit<StoredTensor, "name">, known: string[], subject: string): Tensor {
  const { strings = [], shape, data } = given;
  if (strings.length !== data.length) throw usageError(`${subject} strings, but its data holds numbers`);
  const positions = new Map(known.map((string, at) => [string, at]));
  return { dtype: "int64", shape, data: BigInt64Array.from(strings, (string) => BigInt(positions.get(string) ?? -1)) };
}

export function asInput(given: Omit<StoredTensor, "name">, port: OutputInfo): NamedTensor {
  // A scalar also stands for a tensor of one element.
  const shape = given.shape.length === 0 ? port.shape.map(() => 1) : given.shape;
  const fits = (extent: number | string, axis: number) => typeof extent === "string" || extent === shape[axis];
  const subject = `input ${inQuotes(port.name)}`;
  if (shape.length !== port.shape.length || !port.shape.every(fits)) {
    throw usageError(`${subject} is ${describeType(port)}, but its data has the shape ${describeShape(given.shape)}`);
  }
  if (port.dtype === "string")
    return { ...positionsOf(given, port.strings, `${subject} takes`), name: port.name, shape };
  numbersOf({ name: port.name, ...given });
  return { ...about(subject, () => converted(given, computeType(port.dtype))), name: port.name, shape };
}

/** Splits NAME=FILE or NAME=NUMBER, where a name or a file may hold an "=" itself. */
function splitInput(word: string): [name: string, value: string] {
  const places = [...word.matchAll(/=/g)].map(({ index }) => index);
  if (places.length === 0) {
    throw usageError(`cannot read --input ${inQuotes(word)}\n  write it as NAME=FILE or NAME=NUMBER`);
  }
  const at =
    places.find((place) => existsSync(word.slice(place + 1)) || parseScalar(word.slice(place + 1))) ?? places[0];
  return [word.slice(0, at), word.slice(at + 1)];
}

/** The values of --input, each as its port takes it. Where there is one input, FILE will do for NAME=FILE. */
export function readInputs(words: string[], ports: OutputInfo[]): NamedTensor[] {
  const isBare = words.length === 1 && ports.length === 1 && !words[0].includes("=");
  const values = new Map<string, string>(isBare ? [[ports[0].name, words[0]]] : []);
  if (!isBare) for (const word of words) addOnce(values, "--input", ...splitInput(word));
  return [...values].map(([name, value]) => {
    const port = ports.find((candidate) => candidate.name === name);
    if (!port) throw usageError(`the model has no input ${inQuotes(name)}\n  its inputs are: ${namesOf(ports)}`);
    const word =
      port.dtype === "string" && !/\.(npy|pb)$/.test(value) ? stringsTensor([value], []) : parseScalar(value);
    return asInput((isFile(value) ? undefined : word) ?? readTensorFile(value), port);
  });
}
