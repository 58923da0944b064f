/** Made-up inputs, for timing a model or comparing two when the user has given no data. */

import type { Model, OutputInfo, PortInfo } from "../../src/api.ts";
import { elementCount } from "../../src/dtypes.ts";
import { messageOf } from "../../src/platform.ts";
import { arrayOf } from "../tensors/tensor.ts";
import type { Feeds } from "./bundle.ts";

export interface Sizes {
  /** What the user chose: whole shapes by input name, where a negative extent is open, and dimensions by name. */
  shapes: [name: string, shape: number[]][];
  dims: [name: string, extent: number][];
  /** The bundle's typical values, for the dimensions that those leave open. The first release recorded none. */
  typical: [name: string, extent: number][];
}

type Guess = (label: string, axis: number, rank: number) => number;

/** Tried in turn, only for a model that rejects its typical values, as a decoder does whose lengths must add up. */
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

function sampleValues(port: OutputInfo, count: number, zeros: boolean) {
  if (port.dtype === "string")
    return Array.from({ length: count }, (_, at) => port.strings[zeros ? 0 : at % port.strings.length]);
  const { name, dtype } = port;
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

/** The extent of each dimension that the user has settled, directly or by a shape. */
function chosenDims(ports: readonly PortInfo[], given: Feeds, sizes: Sizes): Map<string, number> {
  const shapes = new Map<string, readonly number[]>(sizes.shapes);
  for (const [name, { shape }] of Object.entries(given)) shapes.set(name, shape);
  const dims = new Map(sizes.dims);
  for (const port of ports) {
    shapes.get(port.name)?.forEach((extent, axis) => {
      const label = port.shape[axis];
      if (typeof label === "string" && extent >= 0) dims.set(label, extent);
    });
  }
  return dims;
}

/** The extents to try for the dimensions that are not `chosen`, best first, and how to describe each try. */
function attemptsFor(ports: readonly PortInfo[], chosen: Map<string, number>, typical: Map<string, number>) {
  const open = new Map<string, [axis: number, rank: number]>();
  for (const { shape } of ports) {
    for (const [axis, label] of shape.entries()) {
      if (typeof label === "string" && !chosen.has(label) && !open.has(label)) open.set(label, [axis, shape.length]);
    }
  }
  if (open.size === 0) return [{ extents: chosen, assumptions: "" }];
  const attempt = (guess: Guess, source: string) => {
    const extents = [...open].map(([label, place]) => [label, guess(label, ...place)] as const);
    const listed = extents.map(([label, extent]) => `${label} = ${extent}`).join(", ");
    return { extents: new Map([...chosen, ...extents]), assumptions: `${listed}, ${source}` };
  };
  if (![...open.keys()].every((label) => typical.has(label))) {
    return GUESSES.map((guess) => attempt(guess, "a guess, since the bundle has no typical values"));
  }
  return [
    attempt((label) => typical.get(label) as number, "from the bundle's typical values"),
    ...GUESSES.map((guess) => attempt(guess, "a guess, since the model rejects its typical values")),
  ];
}

/**
 * Adds to `given` the same values for every other input each time, in sizes that the model has just run on.
 * `assumptions` says which of those the user did not choose, and where they come from.
 */
export async function completeFeeds(
  model: Model,
  given: Feeds,
  sizes: Sizes,
): Promise<{ feeds: Feeds; assumptions: string }> {
  const chosen = chosenDims(model.inputs, given, sizes);
  let reason: string | undefined;
  for (const { extents, assumptions } of attemptsFor(model.inputs, chosen, new Map(sizes.typical))) {
    // Zero is the only index that a table of any size has.
    for (const zeros of [false, true]) {
      const madeUp = model.inputs.map((port) => {
        const shape = port.shape.map((label) => (typeof label === "number" ? label : (extents.get(label) as number)));
        return [port.name, { shape, data: sampleValues(port, elementCount(shape), zeros) }] as const;
      });
      const feeds = { ...Object.fromEntries(madeUp), ...given } as Feeds;
      try {
        await model.run(feeds);
        // A decoder's inputs suit only the state that they were tried on.
        model.reset();
        return { feeds, assumptions };
      } catch (error) {
        reason ??= messageOf(error);
      }
    }
  }
  throw new Error(`the model rejects made-up inputs: ${reason}`);
}
