/** Made-up inputs, for timing a model or comparing two when the user has given no data. */

import type { Model, PortInfo } from "../../src/api.ts";
import { elementCount } from "../../src/dtypes.ts";
import { messageOf } from "../../src/platform.ts";
import { arrayOf, type Feeds } from "./bundle.ts";

/** Sizes that the user chose: whole shapes by input name, where a negative extent is open, and dimensions by name. */
export interface Sizes {
  shapes: [name: string, shape: number[]][];
  dims: [name: string, extent: number][];
}

type Guess = (label: string, axis: number, rank: number) => number;

/** A model rejects sizes that it cannot take, so these are tried in turn. */
const GUESSES: Guess[] = [
  (label, axis, rank) => {
    if ((axis === 0 && rank > 1) || /batch/i.test(label)) return 1;
    return rank >= 4 && !/seq|len/i.test(label) ? 224 : 128;
  },
  // A decoder at its first step.
  (label, axis) => (/^past[\w-]*$/i.test(label) ? 0 : axis === 0 ? 1 : 32),
  (_label, axis) => (axis === 0 ? 1 : 512),
  () => 1,
];

function sampleValues({ name, dtype }: PortInfo, count: number, zeros: boolean) {
  const values = new (arrayOf(dtype))(count);
  let state = 1;
  for (let i = 0; i < count; i++) {
    state = (state * 48271) % 0x7fffffff;
    const uniform = state / 0x7fffffff;
    // One is a valid mask, length and divisor, and mostly an index. Token ids and pixels vary, as real ones do.
    const usual = dtype === "uint8" || /input_ids/.test(name) ? 1 + Math.floor(uniform * 99) : 1;
    const whole = zeros && !/mask/.test(name) ? 0 : usual;
    values[i] = dtype.startsWith("float") ? uniform * 2 - 1 : dtype.endsWith("64") ? BigInt(whole) : whole;
  }
  return values;
}

function guessFeeds(ports: readonly PortInfo[], sizes: Sizes, guess: Guess, zeros: boolean): Feeds {
  const shapes = new Map(sizes.shapes);
  const dims = new Map(sizes.dims);
  for (const port of ports) {
    shapes.get(port.name)?.forEach((extent, axis) => {
      const label = port.shape[axis];
      if (typeof label === "string" && extent >= 0) dims.set(label, extent);
    });
  }
  const entries = ports.map((port) => {
    const shape = port.shape.map((label, axis) => {
      if (typeof label === "number") return label;
      const extent = dims.get(label) ?? guess(label, axis, port.shape.length);
      dims.set(label, extent);
      return extent;
    });
    return [port.name, { shape, data: sampleValues(port, elementCount(shape), zeros) }] as const;
  });
  return Object.fromEntries(entries);
}

/** Adds to `given` the same values for every other input each time, in sizes that the model has just run on. */
export async function completeFeeds(model: Model, given: Feeds, sizes: Sizes): Promise<Feeds> {
  const shapes = Object.entries(given).map(([name, { shape }]): [string, number[]] => [name, [...shape]]);
  const known = { ...sizes, shapes: [...sizes.shapes, ...shapes] };
  let reason: string | undefined;
  // Zero is the only index that a table of any size has.
  for (const [guess, zeros] of GUESSES.flatMap(
    (guess) =>
      [
        [guess, false],
        [guess, true],
      ] as const,
  )) {
    const feeds = { ...guessFeeds(model.inputs, known, guess, zeros), ...given };
    try {
      await model.run(feeds);
      return feeds;
    } catch (error) {
      reason ??= messageOf(error);
    }
  }
  throw new Error(`the model rejects made-up inputs: ${reason}`);
}
