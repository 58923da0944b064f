/** Checks where a caller wants a run's outputs. */

import type { OutputInfo } from "./api.ts";
import { ARRAY_TYPES, setElements, type TypedArray } from "./dtypes.ts";
import { classOf } from "./platform.ts";

export type Destinations = Readonly<Record<string, TypedArray | undefined>>;

/** The outputs to leave on the GPU. `true` stands for all that are there anyway. */
export function leftOnGpu(outputs: readonly OutputInfo[], choice: unknown = "cpu"): readonly string[] | true {
  if (choice === "cpu") return [];
  if (choice === "device") return true;
  const names = outputs.map(({ name }) => name);
  if (choice === "gpu") return names;
  if (Array.isArray(choice) && choice.every((name) => names.includes(name))) return choice;
  throw new TypeError(
    `output: expected "cpu", "gpu", "device" or a list of ${JSON.stringify(names)}, got ${JSON.stringify(choice)}`,
  );
}

export function checkDestinations(outputs: readonly OutputInfo[], into: Destinations = {}): Map<string, TypedArray> {
  const given = Object.entries(into).filter((entry): entry is [string, TypedArray] => entry[1] !== undefined);
  for (const [name, array] of given) {
    const dtype = outputs.find((port) => port.name === name)?.dtype;
    if (!dtype || dtype === "string") throw new TypeError(`into: there is no output of numbers named "${name}"`);
    const kind = ARRAY_TYPES[dtype === "float16" ? "float32" : dtype].name;
    if (classOf(array) !== kind) throw new TypeError(`into: expected a ${kind} for "${name}", got ${classOf(array)}`);
  }
  return new Map(given);
}

/** The start of the caller's array, or the array itself. */
export function startOf(array: TypedArray, count: number, name: string): TypedArray {
  if (array.length < count)
    throw new RangeError(`into: "${name}" has ${count} elements, and its array ${array.length}`);
  return array.length > count ? array.subarray(0, count) : array;
}

export function filled(array: TypedArray, data: TypedArray): TypedArray {
  if (data !== array) setElements(array, data);
  return array;
}
