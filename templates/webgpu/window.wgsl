// The corner of an output pixel's window: its number among all pixels, its row and its column.
fn locate(row: i32) -> vec3i {
  let line = quotient(row, @output_width@);
  let image = quotient(line, @output_height@);
  let y = (line - image * @output_height@) * @stride_y@ - @pad_y@;
  let x = (row - line * @output_width@) * @stride_x@ - @pad_x@;
  return vec3i((image * @height@ + y) * @width@ + x, y, x);
}

// The pixel under one tap of a window, or -1 in the padding.
fn under_tap(window: vec3i, tap_y: i32, tap_x: i32) -> i32 {
  let down = tap_y * @dilation_y@;
  let across = tap_x * @dilation_x@;
  let is_inside = (u32(window.y + down) < u32(@height@)) & (u32(window.z + across) < u32(@width@));
  return select(-1, window.x + (down * @width@ + across), is_inside);
}
