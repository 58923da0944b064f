// Values at the edges of arithmetic, which other runtimes have got wrong. Each graph holds a fault and its relatives.

import { testGraph } from "../support/graphs.mjs";
import { tabulate } from "../support/tensors.mjs";

const [INF, NAN, LOWEST] = [Number.POSITIVE_INFINITY, Number.NaN, -3.4028234663852886e38];

const large = [1000, -1000, 89, -89, 0, 1e30, -1e30];
const softplus = (x) => Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x)));
testGraph(
  "functions built on exp saturate for large arguments",
  `g (float[7] x) => (float[7] tanh, float[7] sigmoid, float[7] erf, float[7] softplus, float[7] mish, float[7] gelu,
                      float[7] elu, float[7] asinh) {
    tanh = Tanh(x)
    sigmoid = Sigmoid(x)
    erf = Erf(x)
    softplus = Softplus(x)
    mish = Mish(x)
    gelu = Gelu<approximate = "tanh">(x)
    elu = Elu(x)
    asinh = Asinh(x)
  }`,
  {
    inputs: { x: large },
    outputs: {
      tanh: large.map(Math.sign),
      sigmoid: [1, 0, 1, 0, 0.5, 1, 0],
      erf: large.map(Math.sign),
      softplus: large.map(softplus),
      mish: large.map((x) => Math.max(x, 0)),
      gelu: large.map((x) => Math.max(x, 0)),
      elu: large.map((x) => Math.max(x, -1)),
      asinh: large.map(Math.asinh),
    },
  },
);

const angles = [100, -1000, 12345, 0, 4];
testGraph(
  "sine and cosine hold far outside one period",
  "g (float[5] x) => (float[5] sin, float[5] cos) { sin = Sin(x) cos = Cos(x) }",
  { inputs: { x: angles }, outputs: { sin: angles.map(Math.sin), cos: angles.map(Math.cos) } },
);

testGraph(
  "Pow takes a negative or zero base",
  `g (float[7] x, float[7] p, int32[3] n) => (float[7] y, float[7] cube, float[7] one, int32[3] whole)
  <float three = {3}, float zero = {0}, int32 five = {5}> {
    y = Pow(x, p)
    cube = Pow(x, three)
    one = Pow(x, zero)
    whole = Pow(n, five)
  }`,
  {
    inputs: { x: [-2, -2, 0, -3, -2, 0, 0], p: [2, 3, 0, -1, 0.5, 2, -1], n: [-3, 0, 71] },
    outputs: {
      y: [4, -8, 1, -1 / 3, NAN, 0, INF],
      cube: [-8, -8, 0, -27, -8, 0, 0],
      one: [1, 1, 1, 1, 1, 1, 1],
      whole: [-243, 0, 1804229351],
    },
  },
);

testGraph(
  "Softmax and its kin survive the lowest float, a mask and large scores",
  `g (float[3,2] x) => (float[3,2] y, float[3,2] log, float[3] total, float[3] most) <int64[1] last = {1}> {
    y = Softmax(x)
    log = LogSoftmax(x)
    total = ReduceLogSumExp<keepdims = 0>(x, last)
    most = ReduceMax<keepdims = 0>(x, last)
  }`,
  {
    inputs: { x: [LOWEST, LOWEST, -INF, 0, 1000, 1000] },
    outputs: {
      y: [0.5, 0.5, 0, 1, 0.5, 0.5],
      log: [-Math.LN2, -Math.LN2, -INF, 0, -Math.LN2, -Math.LN2],
      total: [LOWEST, 0, 1000 + Math.LN2],
      most: [LOWEST, 0, 1000],
    },
  },
);

testGraph(
  "float arithmetic on a dimension is exact",
  `g (float[n] x) => (float[1] up, float[1] down, int64[1] whole) <float[1] d = {15}> {
    s = Shape(x)
    c = Cast<to = 1>(s)
    q = Div(c, d)
    up = Ceil(q)
    down = Floor(q)
    whole = Cast<to = 7>(q)
  }`,
  {
    runs: [165, 166, 105, 195, 0].map((n) => ({
      inputs: { x: tabulate(n, () => 0) },
      outputs: { up: [Math.ceil(n / 15)], down: [Math.floor(n / 15)], whole: [Math.floor(n / 15)] },
    })),
  },
);

testGraph(
  "float16 models compute in float32, so squares and sums do not overflow",
  `g (float16[1,2] x) => (float16[1,2] y, float16[1,2] fused, float16[1,1] length) {
    ones = Constant<value = float[2] {1, 1}>()
    scale = Cast<to = 10>(ones)
    two = Add(scale, scale)
    m = ReduceMean<axes = [-1]>(x)
    d = Sub(x, m)
    q = Pow(d, two)
    v = ReduceMean<axes = [-1]>(q)
    s = Sqrt(v)
    y = Div(d, s)
    fused = LayerNormalization(x, scale)
    length = ReduceL2<axes = [-1]>(x)
  }`,
  {
    opset: 17,
    inputs: { x: [-795, 795] },
    outputs: { y: [-1, 1], fused: [-1, 1], length: [795 * Math.SQRT2] },
    rtol: 2e-3,
  },
);

testGraph(
  "infinite and NaN constants reach no shader as literals",
  `g (float[3] x, bool[3] keep) => (float[3] y, float[3] masked, float[3] holes, float[5] padded, bool[3] below)
  <float lo = {-inf}, float hi = {inf}, float hole = {nan}, int64[2] pads = {1, 1}> {
    c = Clip(x, lo, hi)
    masked = Where(keep, c, lo)
    y = Softmax(masked)
    holes = Where(keep, x, hole)
    padded = Pad(x, pads, hi)
    below = Less(x, hi)
  }`,
  {
    inputs: { x: [1, 5, 1], keep: [1, 0, 1] },
    outputs: {
      y: [0.5, 0, 0.5],
      masked: [1, -INF, 1],
      holes: [1, NAN, 1],
      padded: [INF, 1, 5, 1, INF],
      below: [1, 1, 1],
    },
  },
);

testGraph(
  "integers above 2^24 stay exact",
  `g (int32[2] x, int64[2] w) => (int32[2] sum, int32[2] half, int32[2] rest, bool[2] same, int32 most, int32 dot,
                                 int64 place, int64[2] wide)
  <int32 two = {2}, int32 near = {17378476}, int32[2] ones = {1, 1}, int64 three = {3}> {
    sum = Add(x, two)
    half = Div(x, two)
    rest = Mod(x, two)
    same = Equal(x, near)
    most = ReduceMax<keepdims = 0>(x)
    dot = MatMul(x, ones)
    place = ArgMax<keepdims = 0>(w)
    wide = Mul(w, three)
  }`,
  {
    inputs: { x: [17378477, -2147483645], w: [16777216, 16777217] },
    outputs: {
      sum: [17378479, -2147483643],
      half: [8689238, -1073741822],
      rest: [1, 1],
      same: [0, 0],
      most: [17378477],
      dot: [-2130105168],
      place: [1],
      wide: [50331648, 50331651],
    },
  },
);

const normalised = [-1.5, -0.5, 0.5, 1.5].map((x) => x / Math.sqrt(1.25 + 1e-5));
testGraph(
  "norms of values far from zero keep their variance",
  `g (float[1,1,4] x) => (float[1,1,4] layer, float[1,1,4] instance, float[1,1,4] group, float[1,1,4] plain)
  <float[4] s = {1, 1, 1, 1}, float[1] one = {1}, float[1] zero = {0}> {
    layer = LayerNormalization(x, s)
    instance = InstanceNormalization(x, one, zero)
    group = GroupNormalization<num_groups = 1>(x, one, zero)
    plain = MeanVarianceNormalization<axes = [2]>(x)
  }`,
  {
    inputs: { x: [40000, 40001, 40002, 40003] },
    outputs: { layer: normalised, instance: normalised, group: normalised, plain: normalised },
    atol: 1e-3,
  },
);

testGraph(
  "NaN and infinity are told by their bits",
  `g (float[5] x) => (bool[5] isnan, bool[5] isinf, bool[5] itself, bool[5] positive, bool[5] truth) <float zero = {0}> {
    isnan = IsNaN(x)
    isinf = IsInf(x)
    itself = Equal(x, x)
    positive = GreaterOrEqual(x, zero)
    truth = Cast<to = 9>(x)
  }`,
  {
    inputs: { x: [INF, 0, -38.8, NAN, -INF] },
    outputs: {
      isnan: [0, 0, 0, 1, 0],
      isinf: [1, 0, 0, 0, 1],
      itself: [1, 1, 1, 0, 1],
      positive: [1, 1, 0, 0, 0],
      truth: [1, 0, 1, 1, 1],
    },
  },
);

testGraph(
  "the lowest float as a constant stays finite, so a mask of zero adds nothing",
  `g (float[2] mask) => (float[2] y) <float lowest = {-3.4028234e38}> { y = Mul(mask, lowest) }`,
  { inputs: { mask: [0, 1] }, outputs: { y: [0, -3.4028234e38] } },
);

testGraph(
  "a quotient just short of a half is not taken for one",
  `g (float[2] x, float[2] step) => (float[2] y) { ratio = Div(x, step)  y = Round(ratio) }`,
  // In float32, 2.5 / (5 / 255) is 127.49999.
  { inputs: { x: [-2.5, 2.5], step: [5 / 255, 1] }, outputs: { y: [-127, 2] } },
);

testGraph(
  "a loop that carries an integer product gives its last value to a Cast, and not its first",
  `g (uint8[1,2] x, int64 turns) => (float[1,2] y) <uint8[2,2] w = {1, 2, 3, 4}, bool always = {1}> {
    first = MatMulInteger(x, w)
    last = Loop(turns, always, first) <body = b (int64 turn, bool go, int32[1,2] sums) => (bool more, int32[1,2] doubled) {
      more = Identity(go)
      doubled = Add(sums, sums)
    }>
    y = Cast<to = 1>(last)
  }`,
  { runs: [{ inputs: { x: [5, 6], turns: [3] }, outputs: { y: [23 * 8, 34 * 8] } }] },
);
