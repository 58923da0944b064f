/**
 * The sampler of generate/sampler.ts, as one workgroup that passes over the logits a few times.
 *
 * It compares logits by their ranks, which are integers in the same order. A shader may do as it likes with an infinity
 * or a NaN, but not with their bits. Minus infinity has the rank 0, as has what lies past the vocabulary, and a NaN the
 * highest. A `bar` leaves out the ranks up to it.
 */

const DECLARATIONS = `
struct Settings { count: u32, key: u32, top_k: u32, top_p: f32, sharpness: f32, reach: f32, penalty: f32 }
@group(0) @binding(0) var<uniform> settings: Settings;
@group(0) @binding(1) var<storage> logits: array<vec4u>;
@group(0) @binding(2) var<storage, read_write> seen: array<u32>;
@group(0) @binding(3) var<storage, read_write> chosen: vec2u;
var<workgroup> parts: array<vec2u, 256>;
var<private> thread: u32;
var<private> highest: f32;
const SIGN = vec4u(0x80000000);
const INFINITY = vec4u(0x7f800000);
const LANES = vec4u(0, 1, 2, 3);
`;

const RANKS = `
fn ranks_of(bits: vec4u) -> vec4u { return select(bits | SIGN, ~bits, bits > SIGN); }
fn bits_of(ranks: vec4u) -> vec4u { return select(~ranks, ranks ^ SIGN, ranks >= SIGN); }
fn rank_of(value: f32) -> u32 { return ranks_of(vec4u(bitcast<u32>(value))).x; }
fn value_of(rank: u32) -> f32 { return bitcast<f32>(bits_of(vec4u(rank)).x); }

fn ranks_at(quad: u32) -> vec4u {
  let own = min(quad, (settings.count - 1) / 4);
  var bits = logits[own];
  let size = bits & ~SIGN;
  let is_seen = ((vec4u(seen[own / 8]) >> (own % 8 * 4 + LANES)) & vec4u(1)) == vec4u(1);
  let factors = select(vec4f(1 / settings.penalty), vec4f(settings.penalty), bits >= SIGN);
  bits = select(bits, bitcast<vec4u>(bitcast<vec4f>(bits) * factors), is_seen & (size < INFINITY));
  let ranks = select(select(ranks_of(bits), vec4u(), bits == (SIGN | INFINITY)), vec4u(0xffffffff), size > INFINITY);
  return select(vec4u(), ranks, quad * 4 + LANES < vec4u(settings.count));
}

fn exponent_of(rank: u32) -> f32 { return (value_of(rank) - highest) * settings.sharpness; }
`;

/** A shader's logarithm is too rough near 1, where the largest noise comes from, so a series stands in there. */
const NOISE = `
fn noise_of(id: u32) -> f32 {
  var word = settings.key + id * 0x9e3779b9;
  word = (word ^ (word >> 16)) * 0x85ebca6b;
  word = (word ^ (word >> 13)) * 0xc2b2ae35;
  let u = min((f32(word ^ (word >> 16)) + 0.5) * 0x1p-32, 0x1.fffffep-1);
  return -log(select(-log(1 - u), u * (1 + u * (0.5 + u * (1 / 3.0 + u * 0.25))), u < 0.03125));
}
`;

/** A function in which each thread folds its ranks above `bar` into `own`, and all then get the whole. */
const pass = (name: string, fold: string, combine: string) => `
fn ${name}_both(a: vec2u, b: vec2u) -> vec2u { return ${combine}; }
fn ${name}(bar: u32) -> vec2u {
  var own = vec2u();
  for (var first = thread; first * 4 < settings.count; first += 256 * 8) {
    let quads = array(${Array.from({ length: 8 }, (_, at) => `ranks_at(first + ${256 * at})`)});
    for (var i = 0u; i < 8; i++) {
      for (var lane = 0u; lane < 4; lane++) {
        let rank = quads[i][lane];
        let id = (first + 256 * i) * 4 + lane;
        if (rank > bar) { own = ${name}_both(own, ${fold}); }
      }
    }
  }
  parts[thread] = own;
  for (var apart = 128u; apart > 0; apart /= 2) {
    workgroupBarrier();
    if (thread < apart) { parts[thread] = ${name}_both(parts[thread], parts[thread + apart]); }
  }
  return workgroupUniformLoad(&parts[0]);
}
`;

/** Of a score and an id. The lower id wins a tie. */
const BETTER = "select(a, b, b.x > a.x || (b.x == a.x && b.y < a.y))";

const PASSES =
  pass("likeliest", "vec2u(rank, id)", BETTER) +
  pass("draw", "vec2u(rank_of(exponent_of(rank) + noise_of(id)), id)", BETTER) +
  // The number of tokens, and the bits of their weight.
  pass(
    "tally",
    "vec2u(1, bitcast<u32>(exp(exponent_of(rank))))",
    "vec2u(a.x + b.x, bitcast<u32>(bitcast<f32>(a.y) + bitcast<f32>(b.y)))",
  );

/** Halving the values mostly finds a bar for top-k in a few passes. Halving the ranks is sure to end. */
const MAIN = `
fn top_k_bar(lowest: u32, top: u32) -> u32 {
  var low = lowest;
  var high = top;
  for (var turn = 0; high - low > 1; turn++) {
    let by_value = clamp(rank_of(value_of(low) / 2 + value_of(high) / 2), low + 1, high - 1);
    let middle = select(low + (high - low) / 2, by_value, turn < 16);
    let count = tally(middle).x;
    if (count == settings.top_k) { return middle; }
    if (count > settings.top_k) { low = middle; } else { high = middle; }
  }
  return low;
}

fn sampled(top: u32) -> u32 {
  highest = value_of(top);
  var bar = min(rank_of(max(value_of(top), -1e38) - settings.reach), top) - 1;
  if (settings.top_k > 0) { bar = top_k_bar(bar, top); }
  var id = draw(bar).y;
  if (settings.top_p >= 1) { return id; }
  let enough = settings.top_p * bitcast<f32>(tally(bar).y);
  loop {
    if (thread == 0) { parts[0].x = ranks_at(id / 4)[id % 4]; }
    bar = workgroupUniformLoad(&parts[0]).x;
    if (bar == top || bitcast<f32>(tally(bar).y) < enough) { return id; }
    id = draw(bar).y;
  }
}

@compute @workgroup_size(256)
fn main(@builtin(local_invocation_index) index: u32) {
  thread = index;
  let best = likeliest(0);
  var id = best.y;
  if (settings.reach > 0 && best.x > 0 && best.x < (SIGN | INFINITY).x) { id = sampled(best.x); }
  storageBarrier();
  if (thread == 0) {
    chosen = vec2u(id, select((SIGN | INFINITY).x, bits_of(vec4u(best.x)).x, best.x > 0));
    seen[id / 32] |= 1u << (id % 32);
  }
}
`;

export const SHADER = DECLARATIONS + RANKS + NOISE + PASSES + MAIN;
