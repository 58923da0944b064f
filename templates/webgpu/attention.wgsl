// A workgroup takes a few queries through the keys, 64 at a time, and rescales its sums whenever a larger score turns
// up, so the scores never reach memory. Of the 16 threads that share a query, each has four keys of a block, and then
// every 16th quad of the values. Each four threads form a square, so that every read serves two of them.
let x = thread / 2 % 16;
let y = thread / 32 * 2 + thread % 2;

let queries = @queries@;
let depth_quads = @depth_quads@;
let tiles = (queries + i32(QUERIES) - 1) / i32(QUERIES);
@place@
@declare@

fetch_keys(thread, batch, first_query, low, 0);
for (var first_key = low; first_key < high; first_key += 64) {
  @clear_scores@
  for (var first_quad = 0; first_quad < depth_quads; first_quad += 8) {
    workgroupBarrier();
    stash_keys(thread);
    workgroupBarrier();
    if (first_quad + 8 < depth_quads) {
      fetch_keys(thread, batch, first_query, first_key, first_quad + 8);
    } else {
      fetch_values(thread, batch, first_key, 0);
    }
    for (var k = 0u; k < 8; k++) {
      let block = mat4x4f(staged[x * 9 + k], staged[(x + 16) * 9 + k], staged[(x + 32) * 9 + k], staged[(x + 48) * 9 + k]);
      @multiply_keys@
    }
  }
  @score@
  workgroupBarrier();
  @weigh@
  let sides = select(1, 2, first_key + 32 < high);
  @add_values@
}

workgroupBarrier();
@share_totals@
workgroupBarrier();
@write@
