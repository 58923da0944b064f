const DEPTH_QUADS = @depth_quads@;
// The query, and then any keys that are not in the cache yet.
var<workgroup> asked: array<vec4f, DEPTH_QUADS * (1 + @new_rows@)>;
var<workgroup> products: array<f32, 256>;
// Each slice's peak and total, and one quad of sums from each thread.
var<workgroup> tallies: array<vec2f, 16>;
var<workgroup> slices: array<vec4f, 256>;

// The scores of the four keys from `first_key + at` on. `high` is a multiple of four, unless no key after it is seen.
fn score_four(batch: i32, query: i32, first_key: i32, at: i32, high: i32) -> vec4f {
  let four = vec4f(products[at], products[at + 1], products[at + 2], products[at + 3]);
  let scores = score(batch, query, min(first_key + at, high - 1) / 4, four);
  return select(vec4f(from_bits(0xff800000)), scores, first_key + at < high);
}

fn read_four(batch: i32, key: i32, high: i32, quad: i32) -> mat4x4f {
  let keys = min(key + vec4i(0, 1, 2, 3), vec4i(high - 1));
  let own = min(quad, @last_quad@);
  return mat4x4f(read_value(batch, keys.x, own), read_value(batch, keys.y, own), read_value(batch, keys.z, own), read_value(batch, keys.w, own));
}

// Gives the threads of the first slice the sum over all slices.
fn add_slices(thread: u32, sum: vec4f) -> vec4f {
  workgroupBarrier();
  slices[thread] = sum;
  workgroupBarrier();
  var all_sums = vec4f();
  if (thread < 16) {
    for (var i = 0u; i < 16; i++) { all_sums += slices[i * 16 + thread]; }
  }
  return all_sums;
}
