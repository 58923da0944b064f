/** Checks what a caller passes to `run`, before any of it touches a device. */

import type { DType, ShapedInput, StringInput } from "../api.ts";
import type { Descriptor, Port } from "../descriptor.ts";
import { ARRAY_TYPES, type ArrayType, elementCount, type TypedArray } from "../dtypes.ts";
import { classOf } from "../platform.ts";
import { isResident, type Resident } from "../resident.ts";

export interface BoundInputs {
  /** For each input, in the descriptor's order. */
  data: (TypedArray | Resident)[];
  counts: number[];
  /** The value of each symbol that the inputs' shapes set, by register, in order of first appearance. */
  symbols: Map<number, number>;
}

/** Arrays that convert to a type without loss, besides its own. */
const ALSO_TAKES: Partial<Record<DType, string[]>> = {
  uint8: ["Uint8ClampedArray"],
  float16: ["Float16Array"],
  int64: ["Array", "Int32Array", "Uint32Array", "Float64Array"],
  uint64: ["Array", "Int32Array", "Uint32Array", "Float64Array"],
};

const quote = (name: string) => JSON.stringify(name);
const list = (shape: ArrayLike<unknown>) => `[${Array.from(shape, String).join(", ")}]`;
/** Shapes that were computed from int64 tensors hold bigints. */
const toExtent = <Given>(extent: Given | bigint) => (typeof extent === "bigint" ? Number(extent) : extent);
const carrierOf = <Type extends string>(dtype: Type) => (dtype === "float16" ? "float32" : dtype);
const arrayTypeOf = (port: Port): ArrayType => ARRAY_TYPES[carrierOf(port.dtype)];

function toBigInts(port: Port, values: ArrayLike<unknown>): TypedArray {
  const wrap = port.dtype === "int64" ? BigInt.asIntN : BigInt.asUintN;
  const exact = Array.from(values, (value, at) => {
    const whole = typeof value === "bigint" || Number.isInteger(value) ? BigInt(value as number) : undefined;
    if (whole !== undefined && wrap(64, whole) === whole) return whole;
    throw new RangeError(
      `input ${quote(port.name)}: expected whole numbers that fit ${port.dtype}, but element ${at} is ${String(value)}`,
    );
  });
  return new (arrayTypeOf(port))(exact);
}

/** The array that a bare number, bigint or boolean stands for. */
function fromScalar(port: Port, value: number | bigint | boolean): TypedArray {
  const type = arrayTypeOf(port);
  const isFloat = port.dtype.startsWith("float");
  if (typeof value === "boolean" ? port.dtype === "bool" : port.dtype !== "bool") {
    if (type.BYTES_PER_ELEMENT === 8 && !isFloat) return toBigInts(port, [value]);
    const array = new type([Number(value)]);
    if (isFloat || array[0] === Number(value)) return array;
  }
  throw new RangeError(`input ${quote(port.name)}: expected a value that fits ${port.dtype}, got ${value}`);
}

const typeOf = (port: Port) => (port.strings ? "string" : port.dtype);
const positionsByPort = new WeakMap<Port, Map<unknown, number>>();

function toPositions(port: Port, data: unknown): number[] {
  if (!Array.isArray(data) || [...data].some((element) => typeof element !== "string")) {
    throw new TypeError(`input ${quote(port.name)}: expected an array of strings, and nothing else in it`);
  }
  const positions = positionsByPort.get(port) ?? new Map(port.strings?.map((string, at) => [string, at]));
  positionsByPort.set(port, positions);
  return data.map((string) => positions.get(string) ?? -1);
}

function checkData(port: Port, data: unknown, shape: readonly number[]): TypedArray | Resident {
  const kind = classOf(data);
  const type = arrayTypeOf(port);
  const count = elementCount(shape);
  const subject = `input ${quote(port.name)}: expected`;
  if (isResident(data)) {
    if (data.size >= count * 4) return data;
    throw new RangeError(`${subject} a GPUBuffer of ${count * 4} bytes for shape ${list(shape)}, got ${data.size}`);
  }
  if (count === 1 && (typeof data === "number" || typeof data === "bigint" || typeof data === "boolean")) {
    return fromScalar(port, data);
  }
  if (kind !== type.name && !ALSO_TAKES[port.dtype]?.includes(kind)) {
    throw new TypeError(`${subject} ${port.dtype} data in a ${type.name}, got ${kind}`);
  }
  const array = data as TypedArray;
  if (array.length !== count) {
    throw new RangeError(`${subject} ${count} elements for shape ${list(shape)}, got ${array.length}`);
  }
  if (port.dtype === "bool") return (array as Uint8Array).map(Math.sign);
  if (kind === type.name) return array;
  return type.BYTES_PER_ELEMENT === 8 ? toBigInts(port, array) : new type(array);
}

export function bindInputs(ports: Port[], inputs: unknown): BoundInputs {
  const expected = () => ports.map((port) => `${quote(port.name)} (${typeOf(port)} ${list(port.labels)})`).join(", ");
  const given = (inputs ?? {}) as Record<string, unknown>;
  if (classOf(given) !== "Object") {
    throw new TypeError(`expected an object with the inputs ${expected()}, got ${classOf(given)}`);
  }
  const unknown = Object.keys(given).find((name) => !ports.some((port) => port.name === name));
  if (unknown !== undefined) throw new TypeError(`unknown input ${quote(unknown)}: expected ${expected() || "none"}`);

  const bound: BoundInputs = { data: [], counts: [], symbols: new Map() };
  for (const port of ports) {
    const input = Object.hasOwn(given, port.name) ? given[port.name] : undefined;
    if (input == null) throw new TypeError(`missing input ${quote(port.name)}: expected ${expected()}`);
    const wrapped = typeof input === "object" && "data" in input;
    const {
      data,
      shape: extents = port.labels as number[],
      dtype = typeOf(port),
    } = (wrapped ? input : { data: input }) as Partial<ShapedInput>;
    const refusal = (detail: string) =>
      `input ${quote(port.name)}: expected ${typeOf(port)} of shape ${list(port.labels)}${detail}`;
    if (carrierOf(dtype) !== carrierOf(typeOf(port))) throw new TypeError(refusal(`, got ${dtype}`));
    if (extents === port.labels && !extents.every(Number.isInteger)) {
      throw new TypeError(refusal("; that is dynamic, so pass { data, shape }"));
    }
    if (!classOf(extents).endsWith("Array")) {
      throw new TypeError(refusal(`, got a shape that is no array but ${classOf(extents)}`));
    }
    const shape = Array.from(extents, toExtent<number>);
    const odd = shape.findIndex((extent) => typeof extent !== "number");
    if (odd >= 0)
      throw new TypeError(refusal(`, got a shape whose extent ${odd} is no number but ${classOf(shape[odd])}`));
    const fits = (dim: Port["shape"][number], axis: number) =>
      typeof dim === "number" ? dim === shape[axis] : Number.isInteger(shape[axis]) && shape[axis] >= 0;
    if (shape.length !== port.shape.length || !port.shape.every(fits)) {
      throw new RangeError(refusal(`, got ${list(shape)}`));
    }
    port.shape.forEach((dim, axis) => {
      if (typeof dim === "number") return;
      const earlier = bound.symbols.get(dim[0]) ?? shape[axis];
      if (earlier !== shape[axis]) {
        throw new RangeError(refusal(` with ${port.labels[axis]} = ${earlier} as elsewhere, got ${list(shape)}`));
      }
      bound.symbols.set(dim[0], earlier);
    });
    bound.data.push(checkData(port, port.strings ? toPositions(port, data) : data, shape));
    bound.counts.push(elementCount(shape));
  }
  return bound;
}

/** Inputs of zeros. An extent that `dims` leaves out has its typical value. */
export function zeroInputs(
  { inputs, typical }: Descriptor,
  dims: Readonly<Record<string, number | bigint>> = {},
): Record<string, ShapedInput | StringInput> {
  const extents = new Map(typical);
  for (const [name, extent] of Object.entries(dims)) {
    if (!extents.has(name)) throw new TypeError(`no input has a dimension ${quote(name)}`);
    extents.set(name, toExtent(extent) ?? (extents.get(name) as number));
  }
  return Object.fromEntries(
    inputs.map((port) => {
      const shape = port.labels.map((label) => (typeof label === "number" ? label : (extents.get(label) as number)));
      const count = elementCount(shape);
      return [
        port.name,
        { data: port.strings ? Array(count).fill(port.strings[0]) : new (arrayTypeOf(port))(count), shape },
      ];
    }),
  );
}
