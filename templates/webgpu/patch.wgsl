// Far quicker than dividing integers.
fn small_quotient(a: i32, b: i32) -> i32 { return i32((f32(a) + 0.5) * (1 / f32(b))); }

// The depth runs over a window's rows, its columns, and then the channels.
fn left(batch: i32, window: vec3i, k: i32) -> vec4f {
  let tap = small_quotient(k, @channel_quads@);
  let tap_y = small_quotient(tap, @window_width@);
  let at = under_tap(window, tap_y, tap - tap_y * @window_width@);
  // A select would wait for the read here, and not when the next stage is due.
  var quad = vec4f();
  if (at >= 0) { quad = pixel(batch, at, k - tap * @channel_quads@); }
  return quad;
}
