import type { Routine } from "./index.ts";

type Key = number | bigint;

/** Orders positions by their keys, with NaN as the largest, and equal keys by position. */
function byKey(keys: ArrayLike<Key>, descending: boolean): (a: number, b: number) => number {
  const sign = descending ? -1 : 1;
  return (a, b) => {
    const x = keys[a];
    const y = keys[b];
    if (x < y) return -sign;
    if (x > y) return sign;
    return sign * (Number(Number.isNaN(x)) - Number(Number.isNaN(y))) || a - b;
  };
}

/** The next position whose key is not known to lose to `bound`. Nearly all the time of a top-k is spent here. */
function nextCandidate(keys: ArrayLike<Key>, from: number, descending: boolean, bound: Key): number {
  const { length } = keys;
  let at = from;
  if (descending) while (at < length && keys[at] <= bound) at++;
  else while (at < length && keys[at] >= bound) at++;
  return at;
}

/**
 * The first `count` positions in order, leaving out the numbers that do not come before `limit`. Candidates gather in a
 * pool that is cut back whenever it fills, and the worst that was kept then bounds the rest.
 */
export function firstPositions(keys: ArrayLike<Key>, count: number, descending: boolean, limit = Number.NaN): number[] {
  const compare = byKey(keys, descending);
  const capacity = 2 * count + 16;
  const pool: number[] = [];
  let bound: Key = limit;
  for (let at = nextCandidate(keys, 0, descending, bound); at < keys.length; ) {
    if (pool.push(at) === capacity) {
      pool.sort(compare).length = count;
      bound = keys[pool[count - 1]];
    }
    at = nextCandidate(keys, at + 1, descending, bound);
  }
  return pool.sort(compare).slice(0, count);
}

export const argSort: Routine = ([keys], [positions], { combine }) => {
  const [rows, length] = keys.shape;
  const count = positions.shape[1];
  for (let row = 0; count && row < rows; row++) {
    const first = firstPositions(keys.data.subarray(row * length, (row + 1) * length), count, combine === "max");
    (positions.data as Int32Array).set(first, row * count);
  }
};
