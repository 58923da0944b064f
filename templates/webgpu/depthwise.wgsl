// A thread waits for memory once for all its taps. The rows of a large window go to SLICES different threads.
const UNITS = @units_a_group@u;
const SLICES = @slices@u;
let slice = i32(thread / UNITS % SLICES);
let unit = group * i32(UNITS) + i32(thread % UNITS);
let row = quotient(min(unit, @last_unit@), @quads@);
let quad = min(unit, @last_unit@) - row * @quads@;
let window = locate(row);
var sum = vec4f();
@taps@
@meet@
if (slice == 0 && unit <= @last_unit@) { put(0, 0, row, quad, outcome(0, row, quad, sum)); }
