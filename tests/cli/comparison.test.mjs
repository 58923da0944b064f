// The comparer that `check`, the benchmarks and the other tests all rely on. Each verdict here is worked out by hand.

import assert from "node:assert/strict";
import { test } from "node:test";
import { compare } from "../../runtime/commands/tensors/comparison.ts";
import { mismatch, tensor } from "../support/tensors.mjs";

const floats = (...values) => tensor("float64", [values.length], values);
const LOOSE = { relative: 1e9, absolute: 1e9 };

test("a float may be off by the absolute bound and the relative one together, and no more", () => {
  const tolerance = { relative: 0.25, absolute: 0.5 };
  assert.deepEqual(compare(floats(10.5, -5.5, 0.5), floats(8, -8, 0), tolerance), { largestError: 2.5 });
  for (const [actual, expected] of [
    [10.75, 8],
    [-5.25, -8],
    [-0.75, 0],
  ]) {
    assert.match(compare(floats(actual), floats(expected), tolerance).mismatch, /^1 of 1 value differ/);
  }
});

test("it counts the wrong values, and names the worst", () => {
  const grid = (...values) => tensor("float32", [2, 3], values);
  assert.deepEqual(compare(grid(0, 2, 0, 0, 0, -3), grid(0, 0, 0, 0, 0, 0), { relative: 0.001, absolute: 1e-5 }), {
    mismatch: "2 of 6 values differ, most at [1, 2]: got -3, expected 0 (--atol 1e-05, --rtol 0.001)",
    largestError: 3,
  });
});

test("a NaN or an infinity matches only itself, at any tolerance", () => {
  const values = [Number.NaN, Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY, 1];
  for (const [i, actual] of values.entries()) {
    for (const [j, expected] of values.entries()) {
      const { mismatch, largestError } = compare(floats(actual), floats(expected), LOOSE);
      assert.deepEqual([!mismatch, largestError], i === j ? [true, 0] : [false, Number.POSITIVE_INFINITY]);
    }
  }
});

test("integers, shapes and kinds of element must be equal, at any tolerance", () => {
  const wide = (value) => tensor("int64", [1], [value]);
  assert.ok(compare(wide(2n ** 60n + 1n), wide(2n ** 60n), LOOSE).mismatch);
  assert.ok(compare(tensor("bool", [1], [1]), tensor("bool", [1], [0]), LOOSE).mismatch);
  assert.ok(compare(wide(1), floats(1), LOOSE).mismatch);
  assert.ok(compare(tensor("float64", [1, 2], [1, 2]), floats(1, 2), LOOSE).mismatch);
  assert.ok(compare({ ...floats(1, 2), shape: [1] }, floats(1), LOOSE).mismatch);
  assert.equal(compare(tensor("int32", [1], [7]), wide(7)).mismatch, undefined);
});

test("the tests' own verdict also holds the type, and allows 1e-4 by default", () => {
  assert.equal(mismatch(floats(1.00019), floats(1)), undefined);
  assert.ok(mismatch(floats(1.00021), floats(1)));
  assert.ok(mismatch(floats(1.00019), floats(1), { rtol: 0 }));
  assert.ok(mismatch(tensor("float32", [1], [1]), floats(1)));
});
