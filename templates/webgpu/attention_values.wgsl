for (var side = 0; side < sides; side++) {
  workgroupBarrier();
  stash_values(thread);
  if (i32(x / 8) == side) {
    @stash_weights@
  }
  workgroupBarrier();
  if (side + 1 < sides) {
    fetch_values(thread, batch, first_key + 32, @first_quad@);
  } else {
    @fetch_next@
  }
  for (var k = 0u; k < 8; k++) {
    let block = mat4x4f(staged[k * 64 + x], staged[k * 64 + 16 + x], staged[k * 64 + 32 + x], staged[k * 64 + 48 + x]);
    @multiply@
  }
}
