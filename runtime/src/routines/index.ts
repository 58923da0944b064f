/** The routines of `transpiler/ir/operations.h`, over typed arrays. Only models that call one fetch this piece. */

import type { RoutineCall } from "../descriptor.ts";
import { setElements, type TypedArray } from "../dtypes.ts";
import { argSort } from "./sort.ts";
import { nonMaxSuppression } from "./suppress.ts";

export { asRoutine } from "./custom.ts";

export interface Operand {
  data: TypedArray;
  shape: number[];
}

type Combine = RoutineCall["combine"];
export type Routine = (
  inputs: Operand[],
  outputs: Operand[],
  call: RoutineCall,
  groups: number,
) => void | Promise<void>;
export type Routines = Record<RoutineCall["routine"], Routine>;

/** Bigints pass through the same operators as numbers, so one body serves every type. */
type Elements = Float64Array;

/** Storing the result wraps or rounds it to the array's type. */
function combiner(combine: Combine, data: TypedArray): (a: number, b: number) => number {
  switch (combine) {
    case "add":
      return (a, b) => a + b;
    case "mul":
      // A product of two 32-bit integers would lose its low bits in a double.
      return data instanceof Int32Array || data instanceof Uint32Array ? Math.imul : (a, b) => a * b;
    case "min":
      return (a, b) => (b < a || Number.isNaN(b) ? b : a);
    case "max":
      return (a, b) => (b > a || Number.isNaN(b) ? b : a);
    default:
      return (_, b) => b;
  }
}

const scatter: Routine = ([source, { data: offsets }, { data: updates }], [{ data }], { combine }) => {
  setElements(data, source.data);
  const output = data as Elements;
  const apply = combiner(combine, data);
  for (let at = 0; at < offsets.length; at++) {
    const offset = offsets[at] as number;
    if (offset >= 0 && offset < output.length) output[offset] = apply(output[offset], updates[at] as number);
  }
};

const compact: Routine = ([{ data: flags }], [{ data: positions }, { data: count }]) => {
  let found = 0;
  for (let at = 0; at < flags.length; at++) if (flags[at]) positions[found++] = at;
  (positions as Int32Array).fill(0, found);
  count[0] = found;
};

const prefixScan: Routine = ([{ data: source, shape }], [{ data }], { combine }) => {
  setElements(data, source);
  const output = data as Elements;
  const apply = combiner(combine, data);
  const [, length, inner] = shape;
  for (let start = 0; start < output.length; start += length * inner) {
    for (let at = start + inner; at < start + length * inner; at++) output[at] = apply(output[at - inner], output[at]);
  }
};

export default { scatter, argSort, compact, prefixScan, nonMaxSuppression } satisfies Routines;
