// Each thread reads its own operands, and the cache does the sharing. With no barrier to wait at, many reads are in
// flight at once.
@locate@
for (var at = begin + i32(slice); at < end; at += i32(SLICES) * @unrolled@) {
  @read@
  @accumulate@
}
