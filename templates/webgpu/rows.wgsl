let member = thread / @stride@ % @members@;
let line = group * @group_rows@ + i32(thread / @row_stride@ % @group_rows@);
// Threads past the last row repeat it, since they must still come to the barriers.
let row = min(line, @last_row@);
@body@
