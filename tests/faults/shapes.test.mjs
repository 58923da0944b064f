// Broadcasting, indexing and shapes at their edges.

import { testGraph } from "../support/graphs.mjs";
import { noise, tabulate, tensor } from "../support/tensors.mjs";

const counting = (count) => tabulate(count, (i) => i);
const sum = (count, term) => tabulate(count, term).reduce((total, value) => total + value, 0);

const scores = noise(24);
const softmaxOfTwelve = scores.map((x, i) => Math.exp(x) / sum(12, (k) => Math.exp(scores[i - (i % 12) + k])));
testGraph(
  "before opset 13, Softmax and its kin flatten from axis 1",
  `g (float[2,3,4] x) => (float[2,3,4] y, float[2,3,4] log, float[2,3,4] hard) {
    y = Softmax(x)
    log = LogSoftmax(x)
    hard = Hardmax(x)
  }`,
  {
    opset: 11,
    inputs: { x: scores },
    outputs: {
      y: softmaxOfTwelve,
      log: softmaxOfTwelve.map(Math.log),
      hard: scores.map((x, i) => x === Math.max(...scores.slice(i - (i % 12), i - (i % 12) + 12))),
    },
  },
);

const [a, b, v] = [noise(72, 2), noise(36, 3), noise(3, 4)];
/** Element `i` of a batch of 3 x 3 products, given which matrix of each operand its batch takes. */
const productAt = (i, left, leftBatch, right, rightBatch) =>
  sum(3, (k) => left[leftBatch * 9 + (i % 9) - (i % 3) + k] * right[rightBatch * 9 + k * 3 + (i % 3)]);
const batchOf = (i) => Math.floor(i / 9);
testGraph(
  "MatMul broadcasts batch axes of unequal rank, on either side, and takes vectors",
  `g (float[2,4,3,3] a, float[4,3,3] b, float[3] v) => (float[2,4,3,3] ab, float[2,4,3,3] ba, float[4,4,3,3] pairs,
                                                       float[4,3] bv, float[4,3] vb) <int64[1] one = {1}> {
    ab = MatMul(a, b)
    ba = MatMul(b, a)
    column = Unsqueeze(b, one)
    pairs = MatMul(column, b)
    bv = MatMul(b, v)
    vb = MatMul(v, b)
  }`,
  {
    inputs: { a, b, v },
    outputs: {
      ab: tabulate(72, (i) => productAt(i, a, batchOf(i), b, batchOf(i) % 4)),
      ba: tabulate(72, (i) => productAt(i, b, batchOf(i) % 4, a, batchOf(i))),
      pairs: tabulate(144, (i) => productAt(i, b, batchOf(i) >> 2, b, batchOf(i) % 4)),
      bv: tabulate(12, (i) => sum(3, (k) => b[i * 3 + k] * v[k])),
      vb: tabulate(12, (i) => sum(3, (k) => v[k] * b[(i - (i % 3)) * 3 + k * 3 + (i % 3)])),
    },
  },
);

testGraph(
  "Slice takes the ends of int64, with any step",
  `g (float[n] x) => (float[n] reversed, float[?] sparse, float[?] tail, float[?] none)
  <int64[1] last = {-1}, int64[1] lowest = {-9223372036854775808}, int64[1] highest = {9223372036854775807},
   int64[1] zero = {0}, int64[1] back = {-2}> {
    reversed = Slice(x, last, lowest, zero, last)
    sparse = Slice(x, highest, lowest, zero, back)
    tail = Slice(x, back, highest)
    none = Slice(x, last, highest, zero, last)
  }`,
  {
    runs: [
      { inputs: { x: counting(5) }, outputs: { reversed: [4, 3, 2, 1, 0], sparse: [4, 2, 0], tail: [3, 4], none: [] } },
      { inputs: { x: [7] }, outputs: { reversed: [7], sparse: [7], tail: [7], none: [] } },
      { inputs: { x: [] }, outputs: { reversed: [], sparse: [], tail: [], none: [] } },
    ],
  },
);

const [row, narrow] = [noise(768, 5), noise(1536, 6)];
testGraph(
  "products narrower than any tile, with a broadcast bias",
  `g (float[1,768] x, float[768,2] w) => (float[1,2] y, float[1,1] square, float[2,1] flipped)
  <float[1] bias = {3}, float[2,1] column = {1, 2}> {
    y = Gemm(x, w, bias)
    square = Gemm<transB = 1>(x, x)
    flipped = Gemm<transA = 1, transB = 1, alpha = 2.0, beta = 0.5>(w, x, column)
  }`,
  {
    constants: { w: tensor("float32", [768, 2], narrow) },
    inputs: { x: row },
    outputs: {
      y: tabulate(2, (j) => 3 + sum(768, (k) => row[k] * narrow[k * 2 + j])),
      square: [sum(768, (k) => row[k] ** 2)],
      flipped: tabulate(2, (j) => (j + 1) / 2 + 2 * sum(768, (k) => row[k] * narrow[k * 2 + j])),
    },
  },
);

const many = tabulate(32, (i) => `x${i}`);
testGraph(
  "a node may have more inputs than a shader has bindings",
  `g (${many.map((name) => `float[1,3] ${name}`)}) => (float[32,3] rows, float[1,96] line, float[1,3] total, float[1,3] most) {
    rows = Concat<axis = 0>(${many})
    line = Concat<axis = 1>(${many})
    total = Sum(${many})
    most = Max(${many})
  }`,
  {
    inputs: Object.fromEntries(many.map((name, i) => [name, [3 * i, 3 * i + 1, 3 * i + 2]])),
    outputs: { rows: counting(96), line: counting(96), total: [1488, 1520, 1552], most: [93, 94, 95] },
  },
);

testGraph(
  "empty tensors broadcast, concatenate, reduce and multiply",
  `g (float[2,n] a, float[2,1] b, float[2,0] none) => (float[2,n] s, float[2,?] y, float[2,1] z, float[2,1] total,
                                                     float[2,2] gram) <int64[1] one = {1}> {
    s = Add(a, b)
    y = Concat<axis = 1>(s, b)
    t = Add(none, b)
    z = Concat<axis = 1>(t, b, none)
    total = ReduceSum(a, one)
    gram = Gemm<transB = 1>(a, a)
  }`,
  {
    runs: [
      {
        inputs: { a: { shape: [2, 1], data: [3, 4] }, b: [1, 2], none: [] },
        outputs: { y: { shape: [2, 2], data: [4, 1, 6, 2] }, total: [3, 4], gram: [9, 12, 12, 16] },
      },
      {
        inputs: { a: [], b: [1, 2], none: [] },
        outputs: { s: [], y: { shape: [2, 1], data: [1, 2] }, z: [1, 2], total: [0, 0], gram: [0, 0, 0, 0] },
      },
    ],
  },
);

testGraph(
  "negative indices given at run time count from the end",
  `g (float[4,2] x, int64[3] i) => (float[3,2] y, float[3,1] elements, float[3,2] nd, float[4,2] scattered, float[3,4] hot)
  <int64[1] one = {1}, float[3,1] updates = {10, 20, 20}, int64 depth = {4}, float[2] values = {0, 1}> {
    y = Gather(x, i)
    column = Unsqueeze(i, one)
    elements = GatherElements(x, column)
    nd = GatherND(x, column)
    scattered = ScatterElements<reduction = "add">(x, column, updates)
    hot = OneHot(i, depth, values)
  }`,
  {
    inputs: { x: counting(8), i: [-1, 0, -4] },
    outputs: {
      y: [6, 7, 0, 1, 0, 1],
      elements: [6, 0, 0],
      nd: [6, 7, 0, 1, 0, 1],
      scattered: [40, 1, 2, 3, 4, 5, 16, 7],
      hot: [0, 0, 0, 1, 1, 0, 0, 0, 1, 0, 0, 0],
    },
  },
);

testGraph(
  "bool and 8-bit tensors whose rows are no multiple of four",
  `g (bool[3,1] x, int8[3,1] n) => (bool[3,5] y, bool[5,3] turned, int8[3,3] bytes)
  <int64[2] five = {3, 5}, int64[2] thrice = {1, 3}> {
    y = Expand(x, five)
    opposite = Not(y)
    turned = Transpose(opposite)
    bytes = Tile(n, thrice)
  }`,
  {
    inputs: { x: [1, 0, 1], n: [-128, 127, -1] },
    outputs: {
      y: tabulate(15, (i) => i < 5 || i >= 10),
      turned: tabulate(15, (i) => i % 3 === 1),
      bytes: [-128, -128, -128, 127, 127, 127, -1, -1, -1],
    },
  },
);

// The transform is a product whose depth is a polynomial with negative terms, so no bound shows it to be positive.
testGraph(
  "a product reads its left operand rightly whatever is known of its depth",
  `g (float[1,n,2] x, int64 axis) => (float[1,m,2] y) {
    pads = Constant<value = int64[6] {0, 0, 0, 0, 3, 0}>()
    start = Constant<value = int64[1] {0}>()
    end = Constant<value = int64[1] {5}>()
    along = Constant<value = int64[1] {1}>()
    few = Slice(x, start, end, along)
    padded = Pad(few, pads)
    y = DFT(padded, , axis)
  }`,
  {
    backends: ["js"],
    inputs: { x: { shape: [1, 1, 2], data: [1, 2] }, axis: [1] },
    outputs: { y: { shape: [1, 4, 2], data: [1, 2, 1, 2, 1, 2, 1, 2] } },
  },
);
