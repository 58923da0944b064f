// A workgroup multiplies one row by ACROSS panels. Each panel has SLICES threads, which take turns at the steps along
// the depth, and so read memory side by side.
let slice = thread % SLICES;
let panels = @panels@;
let steps = @steps@;
let tiles = (panels + i32(ACROSS) - 1) / i32(ACROSS);
let line = quotient(group, tiles);
let batch = quotient(line, @rows@);
let row = line - batch * @rows@;
let first_panel = (group - line * tiles) * i32(ACROSS);
let panel = min(first_panel + i32(thread / SLICES), panels - 1);

let member = thread;
@reduce@

@declare_sums@
// A thread waits for memory once for several steps, but only if nothing conditional stands between their reads.
var at = i32(slice);
for (; at + i32(SLICES) * (@unrolled@ - 1) < steps; at += i32(SLICES) * @unrolled@) {
  @several_steps@
}
for (; at < steps; at += i32(SLICES)) {
  @one_step@
}

// The slices' sums meet in two rounds. A product has 2 * ACROSS quads, and a gate's come after those.
let own = thread / SLICES * 2 * SLICES + slice;
@share_sums@
workgroupBarrier();
if (thread < QUADS * FEW) {
  let first = thread / FEW * SLICES + thread % FEW;
  meeting[first] = add_up(first, SLICES / FEW, FEW);
}
workgroupBarrier();
let quad = first_panel * 2 + i32(thread);
if (thread < ACROSS * 2 && quad < @quads@) { put(batch, 0, row, quad, outcome(batch, row, quad@totals@)); }
