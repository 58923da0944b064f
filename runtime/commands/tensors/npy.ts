/** NumPy's .npy format. It reads versions 1 to 3, in either byte order and either axis order. */

import { elementCount } from "../../src/dtypes.ts";
import { usageError } from "../errors.ts";
import { bitWidth, decodeElements, encodeElements } from "./elements.ts";
import { type ElementType, MOST_AXES, stringsTensor, type Tensor } from "./tensor.ts";

const MAGIC = "\x93NUMPY";

const TYPES = new Map<string, ElementType>([
  ["b1", "bool"],
  ["i1", "int8"],
  ["u1", "uint8"],
  ["i2", "int16"],
  ["u2", "uint16"],
  ["i4", "int32"],
  ["u4", "uint32"],
  ["i8", "int64"],
  ["u8", "uint64"],
  ["f2", "float16"],
  ["f4", "float32"],
  ["f8", "float64"],
]);

const refusal = (reason: string) => usageError(`not a usable .npy file: ${reason}`);

export const isNpy = (contents: Buffer): boolean => contents.toString("latin1", 0, MAGIC.length) === MAGIC;

/** The header, which is a Python dictionary, and the elements after it. */
function split(contents: Buffer): [header: string, body: Buffer] {
  if (contents.toString("latin1", 0, 2) === "PK")
    throw refusal("it is an .npz archive; save each array with numpy.save");
  if (!isNpy(contents)) throw refusal(contents.length === 0 ? "it is empty" : "it lacks NumPy's signature");
  const within = (end: number) => {
    if (contents.length < end) throw refusal("it is truncated inside its header");
    return end;
  };
  const lengthAt = within(MAGIC.length + 2);
  const version = contents[MAGIC.length];
  if (version < 1 || version > 3) throw refusal(`its format is version ${version}, and 1 to 3 are known`);
  const start = within(lengthAt + (version === 1 ? 2 : 4));
  const end = within(start + contents.readUIntLE(lengthAt, start - lengthAt));
  return [contents.toString("latin1", start, end), contents.subarray(end)];
}

/** The header's text from the value of `key` on. */
function valueIn(header: string, key: string): string {
  const at = header.indexOf(key);
  if (at < 0) throw refusal(`its header has no '${key}'`);
  return header.slice(at + key.length).replace(/^['": ]*/, "");
}

function parseShape(value: string): number[] {
  if (!value.startsWith("(")) throw refusal("its shape is not a tuple");
  // Python 2 wrote an L after each number.
  const tuple = /^\([\d, L]*\)/.exec(value)?.[0];
  if (!tuple) throw refusal("its shape is not a tuple of sizes");
  const shape = (tuple.match(/\d+/g) ?? []).map(Number);
  if (shape.length > MOST_AXES) throw refusal(`it has more than ${MOST_AXES} axes`);
  return shape;
}

/** Where the element at a row-major position lies when the first axis varies fastest. */
function columnMajorPosition(position: number, shape: number[]): number {
  let mirrored = 0;
  for (let axis = shape.length - 1, rest = position; axis >= 0; rest = Math.floor(rest / shape[axis--])) {
    mirrored = mirrored * shape[axis] + (rest % shape[axis]);
  }
  return mirrored;
}

/** Each is padded with zeros to `width` bytes: of UTF-8, or of UTF-32 in `order`. */
function decodeStrings(bytes: Uint8Array, width: number, order: string | undefined): string[] {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const character = (at: number) => {
    const point = view.getUint32(at, order !== ">");
    if (point > 0x10ffff) throw refusal("its strings are not Unicode");
    return String.fromCodePoint(point);
  };
  const decode = (start: number) =>
    order === undefined
      ? new TextDecoder().decode(bytes.subarray(start, start + width))
      : Array.from({ length: width / 4 }, (_, at) => character(start + 4 * at)).join("");
  return Array.from({ length: bytes.length / width }, (_, at) => decode(at * width).replace(/(?<!\0)\0+$/, ""));
}

export function parseNpy(contents: Buffer): Tensor & { strings?: string[] } {
  const [header, body] = split(contents);
  const [, order, code] = /^([<>|=]*)([^'"]*)/.exec(valueIn(header, "descr")) as RegExpExecArray;
  const dtype = TYPES.get(code);
  const [, text, length] = /^([SU])([1-9]\d*)$/.exec(code) ?? [];
  if (!dtype && !text)
    throw refusal(`its elements (${code.slice(0, 200)}) are not plain integers, floats, booleans or strings`);
  const [bigEndian, fortranOrder] = [
    order.startsWith(">") && !text,
    valueIn(header, "fortran_order").startsWith("True"),
  ];
  const shape = parseShape(valueIn(header, "shape"));

  // Checked before anything is allocated, since a tiny file may declare a huge array.
  const width = dtype ? bitWidth(dtype) / 8 : Number(length) * (text === "U" ? 4 : 1);
  const count = elementCount(shape);
  if (width * elementCount(shape.filter(Boolean)) > 2 ** 53) throw refusal("its shape is too large for any machine");
  if (width * count > body.length) {
    throw refusal(`it is truncated: its shape needs ${width * count} bytes of data, and it has ${body.length}`);
  }
  let bytes: Uint8Array = body.subarray(0, width * count);
  if (bigEndian || fortranOrder) {
    bytes = new Uint8Array(bytes.length);
    for (let i = 0; i < count; i++) {
      const source = width * (fortranOrder ? columnMajorPosition(i, shape) : i);
      for (let at = 0; at < width; at++) bytes[width * i + at] = body[source + (bigEndian ? width - 1 - at : at)];
    }
  }
  if (!dtype) return stringsTensor(decodeStrings(bytes, width, text === "U" ? order : undefined), shape);
  return { dtype, shape, data: decodeElements(dtype, bytes, count) };
}

function npyFile(type: string, shape: number[], body: Uint8Array): Buffer {
  const ALIGNMENT = 64;
  const preamble = Buffer.from(`${MAGIC}\x01\0\0\0`, "latin1");
  const extents = shape.map((extent) => `${extent},`).join("");
  const dictionary = `{'descr': '${type}', 'fortran_order': False, 'shape': (${extents}), }`;
  const header = `${dictionary}${" ".repeat(ALIGNMENT - 1 - ((preamble.length + dictionary.length) % ALIGNMENT))}\n`;
  preamble.writeUInt16LE(header.length, preamble.length - 2);
  return Buffer.concat([preamble, Buffer.from(header), body]);
}

export function toNpy(tensor: Tensor): Buffer {
  const code = [...TYPES].find(([, dtype]) => dtype === tensor.dtype)?.[0];
  if (!code) throw new Error(`NumPy has no ${tensor.dtype}`);
  return npyFile(`${bitWidth(tensor.dtype) === 8 ? "|" : "<"}${code}`, tensor.shape, encodeElements(tensor));
}

/** An array of NumPy's byte strings, in UTF-8. */
export function stringsToNpy(strings: string[], shape: number[]): Buffer {
  const width = strings.reduce((most, string) => Math.max(most, Buffer.byteLength(string)), 1);
  const body = Buffer.alloc(width * strings.length);
  for (const [i, string] of strings.entries()) body.write(string, width * i);
  return npyFile(`|S${width}`, shape, body);
}
