import assert from "node:assert/strict";
import { test } from "node:test";
import { testGraph } from "../support/graphs.mjs";
import { compile } from "../support/program.mjs";

const x = [1, 2, 3, 4, 5, 6];

testGraph(
  "items of different extents are inserted, erased and picked at run time",
  `edit (float[6] x, int64 at) => (float[?] item, float[?] all, int64 count)
      <int64[3] lengths = {1, 2, 3}, int64 front = {0}, int64 third = {2}, float[2] extra = {8, 9}> {
    pieces = SplitToSequence(x, lengths)
    longer = SequenceInsert(pieces, extra, front)
    edited = SequenceErase(longer, third)
    item = SequenceAt(edited, at)
    all = ConcatFromSequence<axis = 0>(edited)
    count = SequenceLength(edited)
  }`,
  {
    runs: [
      { inputs: { x, at: [-1] }, outputs: { item: [4, 5, 6], all: [8, 9, 1, 4, 5, 6], count: [3] } },
      { inputs: { x, at: [1] }, outputs: { item: [1] } },
      { inputs: { x, at: [3] }, error: /position 3 is outside a sequence of 3/ },
    ],
  },
);

testGraph(
  "a loop fills a sequence whose length depends on the run",
  `columns (float[n, m] x) => (float[m, n] y) {
    rows = SplitToSequence<keepdims = 0>(x)
    count = SequenceLength(rows)
    none = SequenceEmpty()
    negated = Loop(count, "", none) <body = pass (int64 i, bool c, seq(float[m]) s) => (bool c2, seq(float[m]) s2) {
      c2 = Identity(c)
      row = SequenceAt(rows, i)
      item = Neg(row)
      s2 = SequenceInsert(s, item)
    }>
    y = ConcatFromSequence<axis = 1, new_axis = 1>(negated)
  }`,
  { inputs: { x: { shape: [3, 2], data: x } }, outputs: { y: { shape: [2, 3], data: [-1, -3, -5, -2, -4, -6] } } },
);

testGraph(
  "SequenceMap takes items of different extents",
  `squares (float[1] a, float[n] b) => (float[?] y) {
    items = SequenceConstruct(a, b)
    squared = SequenceMap(items) <body = square (float[?] v) => (float[?] w) { w = Mul(v, v) }>
    y = ConcatFromSequence<axis = 0>(squared)
  }`,
  { inputs: { a: [2], b: [3, 4] }, outputs: { y: [4, 9, 16] } },
);

testGraph(
  "SequenceMap takes a sequence whose length depends on the run",
  `shifted (float[n] x, float by) => (float[n] y) {
    items = SplitToSequence(x)
    moved = SequenceMap(items, by) <body = shift (float[1] v, float d) => (float[1] w) { w = Add(v, d) }>
    y = ConcatFromSequence<axis = 0>(moved)
  }`,
  { inputs: { x: [1, 2, 3], by: [10] }, outputs: { y: [11, 12, 13] } },
);

testGraph(
  "an If chooses between sequences of different lengths",
  `either (bool c, float[2] x) => (float[?] y) {
    items = If(c) <
      then_branch = two () => (seq(float[2]) a) { n = Neg(x) a = SequenceConstruct(x, n) },
      else_branch = none () => (seq(float[2]) b) { b = SequenceEmpty() }>
    more = SequenceInsert(items, x)
    y = ConcatFromSequence<axis = 0>(more)
  }`,
  {
    runs: [
      { inputs: { c: [1], x: [1, 2] }, outputs: { y: [1, 2, -1, -2, 1, 2] } },
      { inputs: { c: [0], x: [1, 2] }, outputs: { y: [1, 2] } },
    ],
  },
);

testGraph(
  "a split into more pieces than a model may have nodes is not listed",
  `last (float[1] x) => (float[1] y, int64 count) <int64[1] many = {2000000}, int64 back = {-1}> {
    long = Expand(x, many)
    pieces = SplitToSequence(long)
    y = SequenceAt(pieces, back)
    count = SequenceLength(pieces)
  }`,
  { inputs: { x: [3] }, outputs: { y: [3], count: [2_000_000] } },
);

testGraph(
  "one of thousands of items is picked at run time",
  "pick (float[2000] x, int64 at) => (float[1] y) { pieces = SplitToSequence(x) y = SequenceAt(pieces, at) }",
  { backends: ["js"], inputs: { x: Array.from({ length: 2000 }, (_, i) => 2 * i), at: [-2] }, outputs: { y: [3996] } },
);

test("reading an empty optional fails the compile", () =>
  assert.rejects(
    compile(`missing (float[2] x) => (float[2] y) {
      nothing = Optional()
      held = OptionalGetElement(nothing)
      y = Add(x, held)
    }`),
    /exited with 3.*holds nothing/s,
  ));
