/** Lines up recorded sets of data with a bundle that keeps state between runs. */

import { usageError } from "../errors.ts";
import type { Report } from "../report.ts";
import type { DataSet } from "../tensors/data-sets.ts";
import { bytesOf, type NamedTensor, sameShape } from "../tensors/tensor.ts";
import { inQuotes } from "../wording.ts";

type State = Report["provenance"]["states"][number];

const find = (tensors: NamedTensor[], name: string) => tensors.find((tensor) => tensor.name === name);

/** State that grows starts empty, and any other as zeros. */
function isFresh(set: DataSet, state: State): boolean {
  const [before, after] = [find(set.otherInputs, state.input), find(set.otherOutputs, state.output)];
  if (!before || before.data.length === 0) return true;
  return (!after || sameShape(before, after)) && before.data.every((value) => Number(value) === 0);
}

/** Data that leaves the state out is taken to follow. */
function follows(set: DataSet, earlier: DataSet, state: State): boolean {
  const given = find(set.otherInputs, state.input);
  let left = find(earlier.otherOutputs, state.output);
  // An empty output is a placeholder for state that stays as it was.
  if (left?.data.length === 0) left = find(earlier.otherInputs, state.input);
  if (!given || !left) return true;
  return given.dtype === left.dtype && sameShape(given, left) && Buffer.compare(bytesOf(given), bytesOf(left)) === 0;
}

/**
 * The positions of the sets before which the bundle must be reset, because they were recorded from a fresh state.
 * A bundle can be given no other, so a set that neither does that nor follows the one before is a usage error.
 */
export function findRestarts(sets: DataSet[], states: State[]): number[] {
  return sets.flatMap((set, i) => {
    if (states.every((state) => i > 0 && follows(set, sets[i - 1], state))) return [];
    const stale = states.find((state) => !isFresh(set, state));
    if (!stale) return [i];
    const options = states.map(({ input, output }) => `--state ${input}=${output}`);
    throw usageError(
      `${set.name} gives the state ${inQuotes(stale.input)} a value that the bundle cannot have: it is neither fresh ` +
        `nor what the set before left\n  record to a new folder with ${options.join(" ")}`,
    );
  });
}
