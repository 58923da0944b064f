const ACROSS = @across@u;
const SLICES = @slices@u;
const QUADS = ACROSS * 2 * @products@;
const FEW = min(SLICES / 4, 8);
var<workgroup> meeting: array<vec4f, QUADS * SLICES>;

fn add_up(first: u32, count: u32, stride: u32) -> vec4f {
  var sum = vec4f();
  for (var i = 0u; i < count; i++) { sum += meeting[first + i * stride]; }
  return sum;
}
