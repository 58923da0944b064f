// A decoder's attention as exporters write it out: a cache, repeated heads, and a mask that is added to the scores.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { BACKENDS } from "../support/backends.mjs";
import { testGraph } from "../support/graphs.mjs";
import { tabulate } from "../support/tensors.mjs";
import { sum } from "./reference.mjs";

const [HEADS, DEPTH] = [3, 8];

// Each token is the one key and value that three heads share, and their queries are multiples of it.
const MODEL = `g (float[2,1,n,8] x, float[2,1,p,8] past, bool[2,1,1,total] real) => (float[2,3,n,8] y, float[2,1,?,8] present)
  <float[3,1,1] factors = {0.5, 1, 1.5}, float open = {0}, float closed = {-3.4028235e38}, int64 zero = {0},
   int64 one = {1}, int64 two = {2}, int64[1] second = {1}, int64[4] repeats = {1, 3, 1, 1}> {
  query = Mul(x, factors)
  present = Concat<axis = 2>(past, x)
  values = Expand(present, repeats)
  keys = Transpose<perm = [0, 1, 3, 2]>(values)
  before = Shape(past)
  after = Shape(present)
  start = Gather(before, two)
  end = Gather(after, two)
  columns = Range(zero, end, one)
  positions = Range(start, end, one)
  rows = Unsqueeze(positions, second)
  causal = LessOrEqual(columns, rows)
  seen = And(causal, real)
  mask = Where(seen, open, closed)
  scores = MatMul(query, keys)
  masked = Add(scores, mask)
  weights = Softmax(masked)
  y = MatMul(weights, values)
}`;

/** The second sequence starts with padding, whose rows see no key, and so attend to all of them alike. */
const PADDING = [0, 23];
const token = (sequence, position) => tabulate(DEPTH, (k) => Math.sin(1 + sequence + position * position + 3 * k));

function attended(sequence, head, position, total) {
  const query = token(sequence, position).map((value) => (value * (head + 1)) / 2);
  const tokens = tabulate(total, (key) => token(sequence, key));
  const weights = tokens.map((key, at) => {
    if (position < PADDING[sequence]) return 1;
    return at < PADDING[sequence] || at > position ? 0 : Math.exp(sum(key.map((value, k) => value * query[k])));
  });
  const all = sum(weights);
  return tabulate(DEPTH, (k) => sum(tokens.map((value, at) => weights[at] * value[k])) / all);
}

function runsOf(lengths) {
  let total = 0;
  return lengths.map((length) => {
    const start = total;
    total += length;
    const rows = (heads, row) => ({
      shape: [2, heads, length, DEPTH],
      data: tabulate(2, (n) => tabulate(heads, (head) => tabulate(length, (at) => row(n, head, start + at)))).flat(3),
    });
    const real = { shape: [2, 1, 1, total], data: PADDING.flatMap((pad) => tabulate(total, (at) => +(at >= pad))) };
    return {
      inputs: { x: rows(1, (n, _, position) => token(n, position)), real },
      outputs: { y: rows(HEADS, (n, head, position) => attended(n, head, position, total)) },
    };
  });
}

/** Only webgl, which writes whole textures, has to copy what it adds to the cache. */
function copiesNothing({ folder, backends }) {
  for (const { name } of backends.filter(({ name }) => name !== "webgl")) {
    const file = readdirSync(folder).find((file) => file.startsWith(name) && file.endsWith(".json"));
    const { steps } = JSON.parse(readFileSync(join(folder, file), "utf8"));
    assert.equal(steps.filter(({ op }) => op === "copy").length, 0, name);
  }
}

const runs = runsOf([1, 70, 1, 2, 4, 440, 1, 3]);
for (const [threads, backends] of [
  [1, [...BACKENDS, "native"]],
  [2, ["wasm"]],
]) {
  testGraph(`a written-out decoder takes prompts and steps of a padded batch, on ${threads} threads`, MODEL, {
    backends,
    threads,
    options: ["--state", "auto"],
    inspect: copiesNothing,
    runs,
  });
}
