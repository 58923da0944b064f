let unit = group * @threads@ + i32(thread);
if (unit >= @units@) { return; }
@body@
