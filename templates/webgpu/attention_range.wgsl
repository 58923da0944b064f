// The last queries see the most keys, so they start first.
let batches = @batches@;
let rank = quotient(group, batches);
let batch = group - rank * batches;
let first_query = (tiles - 1 - rank) * i32(QUERIES);
var low = @keys@;
var high = 0;
for (var query = first_query; query < min(first_query + i32(QUERIES), queries); query++) {
  low = min(low, first_seen(batch, query));
  high = max(high, end_seen(batch, query));
}
low &= ~63;
