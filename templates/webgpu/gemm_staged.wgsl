// Both operands are staged in workgroup memory, STAGE quads of the depth at a time. Each pass fetches one stage into
// registers while it multiplies the one before, which hides the wait for memory.
const STAGE = @stage@u;
const UNROLLED = @unrolled@u;
const PITCH = @pitch@u;
const RIGHT = TILE_ROWS * PITCH;
// Threads fetch the right operand in strips that cover whole cache lines of its panels.
const STRIP = min(TILE_QUADS, 8);
@locate@
for (var at = begin; at < end + i32(STAGE); at += i32(STAGE)) {
  @fetch@
  if (at > begin) {
    @accumulate@
  }
  workgroupBarrier();
  if (at < end) {
    @stash@
  }
  workgroupBarrier();
}
