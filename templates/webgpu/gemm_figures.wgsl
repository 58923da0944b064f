// The workgroup first finds the figures, such as a norm's mean, of each of its rows.
{
  let member = thread % @members@;
  let line = thread / @members@;
  let row = min(first_row + i32(line), rows - 1);
  @reduce@
  if (member == 0 && line < TILE_ROWS) {
    @keep@
  }
  workgroupBarrier();
}
