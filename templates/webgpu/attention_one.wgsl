// A workgroup takes one query through one part of its keys, 256 at a time. First each thread multiplies one key. Then
// the threads form 16 slices, each of which keeps a softmax of its own over every 16th quad of keys, so that nothing is
// reduced across threads until the end. A slice's 16 threads have every 16th quad of the values.
let x = i32(thread % 16);
let y = i32(thread / 16);

let queries = @queries@;
let parts = @parts@;
let row = quotient(group, parts);
let batch = quotient(row, queries);
let query = row - batch * queries;
let start = first_seen(batch, query) & ~3;
let stop = end_seen(batch, query);
let share = (quotient(stop - start + parts - 1, parts) + 3) & ~3;
let low = start + (group - row * parts) * share;
let high = min(low + share, stop);

if (thread < DEPTH_QUADS) { asked[thread] = read_query(batch, query, i32(thread)); }
let cached = @cached@;
@new_keys@
// Starting from the lowest finite peak keeps masked keys from subtracting infinity from infinity.
var peak = -0x1.fffffep127f;
var total = 0.0;
@declare@

for (var first_key = low; first_key < high; first_key += 256) {
  workgroupBarrier();
  let key = first_key + i32(thread);
  var product = vec4f();
  if (key < min(high, cached)) {
    for (var k = 0; k < DEPTH_QUADS; k++) { product = fma(asked[k], read_key(batch, key, k), product); }
  } else if (key < high) {
    for (var k = 0; k < DEPTH_QUADS; k++) { product = fma(asked[k], asked[(key - cached + 1) * DEPTH_QUADS + k], product); }
  }
  products[thread] = dot(product, vec4f(1));
  workgroupBarrier();
  @score@
  let old_peak = peak;
  peak = max(peak, largest(max(max(scores0, scores1), max(scores2, scores3))));
  let shrink = exp(old_peak - peak);
  total *= shrink;
  @shrink@
  @add_values@
}

if (x == 0) { tallies[y] = vec2f(peak, total); }
workgroupBarrier();
let own_peak = peak;
for (var i = 0; i < 16; i++) { peak = max(peak, tallies[i].x); }
total = 0;
for (var i = 0; i < 16; i++) { total += exp(tallies[i].x - peak) * tallies[i].y; }
@write@
