#include "attention.h"

#include "scratch.h"

namespace {

/// The batches of a group whose sums fit in registers together.
constexpr int kMostHeads = 4;
/// The sets of those whose scores fit in the scratch together.
constexpr int kMostSets = kQueryBlock / kMostHeads;
/// The keys that one set reads before the next has its turn.
constexpr int kTurnRows = 8;

/// The keys from `first` up to `end`.
struct Span {
  int first, end;
};

INLINE Span seen_by(const Attention& attention, int batch, int query) {
  int both[2] = {0, attention.keys};
  if (attention.see) attention.see(batch, query, both);
  return {both[0], both[1]};
}

/// Finds the keys that each of `count` rows sees, and returns a span that holds them all.
template <typename Seen>
INLINE Span gather_spans(Span* spans, int count, const Seen& seen) {
  Span all = {0, 0};
  for (int row = 0; row < count; ++row) {
    const Span own = spans[row] = seen(row);
    if (own.first < own.end) all = all.end == 0 ? own : Span{min(all.first, own.first), max(all.end, own.end)};
  }
  return all;
}

/// A row's largest score, which is finite, and the total of its weights.
struct Tally {
  float peak, total;
};

/// For a power of at most zero. Results below 2^-86 are zero: weights that small change no sum, and their products
/// would be subnormal, which is very slow.
template <IsVector X>
INLINE X small_power_of_two(X power) {
  power = max(power, constant<-87.0F, X>());
  const X shifted = power + constant<kRounder + 87.0F, X>();
  const X rest = power - (shifted - constant<kRounder + 87.0F, X>());
  // The bits of the whole part stand for 2^40 too little.
  constexpr float kUp = 0x1p40F;
  return polynomial<kUp, kUp * 0.693147004F, kUp * 0.240222424F, kUp * 0.0555073395F, kUp * 0.00967151299F,
                    kUp * 0.00132647168F>(rest) *
         bit_cast<X>(bit_cast<Vector<u32, kLanesOf<X>>>(shifted) << 23);
}

/// Turns the products of the keys in `all` into weights that still need dividing by their total.
__attribute__((noinline)) Tally weigh(const Attention& attention, int batch, int query, Span seen, Span all,
                                      float* line) {
  if (seen.first >= seen.end) seen = {all.end, all.end};
  if (attention.score) {
    attention.score(batch, query, seen.first & -kWideLanes, min(round_up(seen.end, kWideLanes), attention.keys), line);
  }
  using Wide = Vector<float, kMostLanes>;
  float* const scores = line + seen.first;
  const int count = seen.end - seen.first;
  store(scores + count, splat_as<kMostLanes>(-kInfinity));
  store(scores + count + kMostLanes, splat_as<kMostLanes>(-kInfinity));
  Wide largest[2] = {splat_as<kMostLanes>(-__FLT_MAX__), splat_as<kMostLanes>(-__FLT_MAX__)};
  for (int i = 0; i < count; i += 2 * kMostLanes) {
    largest[0] = max(largest[0], load_as<kMostLanes>(scores + i));
    largest[1] = max(largest[1], load_as<kMostLanes>(scores + i + kMostLanes));
  }
  const float peak = largest_of(max(largest[0], largest[1]));
  const Wide shift = splat_as<kMostLanes>(peak);
  const Wide scale = splat_as<kMostLanes>(attention.scale * 1.44269504F);
  Wide sums = {};
  for (int i = 0; i < count; i += kMostLanes) {
    const Wide weight = small_power_of_two((load_as<kMostLanes>(scores + i) - shift) * scale);
    store(scores + i, weight);
    sums += weight;
  }
  const float total = sum_of(sums);
  if (attention.zero_masked_rows && !(total > 0)) seen = {all.end, all.end};
  for (int key = all.first; key < seen.first; ++key) line[key] = 0;
  clear_generously(line + seen.end, all.end - seen.end);
  return {total == 0 ? -__FLT_MAX__ : max(peak * attention.scale, -__FLT_MAX__), total};
}

__attribute__((noinline)) void normalize(const Attention& attention, float* row, float total) {
  const float scale = total > 0 || (!attention.zero_masked_rows && attention.keys > 0) ? 1 / total : 0;
  int k = 0;
  for (; k + kLanes <= attention.value_depth; k += kLanes) store(row + k, load(row + k) * scale);
  for (; k < attention.value_depth; ++k) row[k] *= scale;
}

// --- Few queries, which read the keys and values where they lie.

/// One query of each of a few batches that share their keys and values.
struct Heads {
  int batch, count;
  const float *keys, *values;
  const float* queries[kMostHeads];
  float* scores[kMostHeads];
  float* sums[kMostHeads];
  Tally tallies[kMostHeads];
};

template <int Count>
__attribute__((noinline)) void multiply_keys(const Attention& attention, const Heads& heads, Span span) {
  const int depth = attention.depth;
  const int stride = attention.key_stride;
  for (int key = span.first; key < span.end; key += 2) {
    const float* even = heads.keys + key * stride;
    const float* odd = key + 1 < span.end ? even + stride : even;
    const float* queries[Count];
#pragma unroll
    for (int head = 0; head < Count; ++head) queries[head] = heads.queries[head];
    Floats sums[Count][2] = {};
    const auto add = [&]<int Length>() __attribute__((always_inline)) {
#pragma unroll
      for (int k = 0; k < Length; k += kLanes) {
        Floats a = load(even + k), b = load(odd + k);
        pin(a), pin(b);
#pragma unroll
        for (int head = 0; head < Count; ++head) {
          const Floats query = load(queries[head] + k);
          sums[head][0] = multiply_add(query, a, sums[head][0]);
          pin(sums[head][0]);
          sums[head][1] = multiply_add(query, b, sums[head][1]);
          pin(sums[head][1]);
        }
      }
      even += Length, odd += Length;
      pin(even), pin(odd);
#pragma unroll
      for (int head = 0; head < Count; ++head) pin(queries[head] += Length);
    };
    constexpr int kRun = 32;
    int left = depth;
#pragma clang loop unroll(disable)
    for (; left >= kRun; left -= kRun) add.template operator()<kRun>();
#pragma clang loop unroll(disable)
    for (; left >= kLanes; left -= kLanes) add.template operator()<kLanes>();
#pragma unroll
    for (int head = 0; head < Count; ++head) {
      const auto [a, b] = sums[head];
      Floats both = __builtin_shufflevector(a, b, 0, 4, 1, 5) + __builtin_shufflevector(a, b, 2, 6, 3, 7);
      both += __builtin_shufflevector(both, both, 2, 3, 2, 3);
#pragma clang loop unroll(disable)
      for (int k = 0; k < left; ++k) both += queries[head][k] * Floats{even[k], odd[k]};
      __builtin_memcpy(heads.scores[head] + key, &both, 2 * sizeof(float));
    }
  }
}

/// Adds the values of `Rows` keys. So few stay in the first-level cache whatever their stride.
template <int Count, int Rows>
__attribute__((noinline)) void add_values(const Attention& attention, const Heads& heads, int top) {
  const int depth = attention.value_depth;
  const int stride = attention.value_stride;
  const float* const values = heads.values + top * stride;
  const float* weights[Count];
#pragma unroll
  for (int head = 0; head < Count; ++head) pin(weights[head] = heads.scores[head] + top);
  int k = 0;
#pragma clang loop unroll(disable)
  for (; k + 2 * kLanes <= depth; k += 2 * kLanes) {
    Floats sums[Count][2];
#pragma unroll
    for (int i = 0; i < 2 * Count; ++i) sums[i / 2][i % 2] = load(heads.sums[i / 2] + k + i % 2 * kLanes);
    const float* from = values + k;
#pragma unroll
    for (int row = 0; row < Rows; ++row, from += stride) {
      pin(from);
      Floats low = load(from), high = load(from + kLanes);
      pin(low), pin(high);
#pragma unroll
      for (int head = 0; head < Count; ++head) {
        const Floats weight = splat(weights[head][row]);
        sums[head][0] = multiply_add(weight, low, sums[head][0]);
        pin(sums[head][0]);
        sums[head][1] = multiply_add(weight, high, sums[head][1]);
        pin(sums[head][1]);
      }
    }
#pragma unroll
    for (int i = 0; i < 2 * Count; ++i) store(heads.sums[i / 2] + k + i % 2 * kLanes, sums[i / 2][i % 2]);
  }
  for (; k < depth; ++k) {
#pragma clang loop unroll(disable)
    for (int i = 0; i < Rows * Count; ++i)
      heads.sums[i % Count][k] += heads.scores[i % Count][top + i / Count] * values[i / Count * stride + k];
  }
}

/// Calls `run` with the count as its template argument.
template <typename Run>
INLINE void with_count(int count, const Run& run) {
  switch (count) {
    case 1: return run.template operator()<1>();
    case 2: return run.template operator()<2>();
    case 3: return run.template operator()<3>();
    default: return run.template operator()<kMostHeads>();
  }
}

/// Gives the heads of several `sets` their sums and tallies, over one of `parts` equal shares of the query's keys. A
/// cache holds the sets' rows side by side, so they take turns, and memory is read from start to end.
void attend(const Attention& attention, Heads* sets, int set_count, int query, int part, int parts) {
  Span spans[kMostSets][kMostHeads];
  Span all[kMostSets];
  const Span any = gather_spans(all, set_count, [&](int set) {
    return gather_spans(spans[set], sets[set].count, [&](int head) {
      const Span seen = seen_by(attention, sets[set].batch + head, query);
      const int share = ceil_div(seen.end - seen.first, parts);
      return Span{seen.first + part * share, min(seen.first + (part + 1) * share, seen.end)};
    });
  });
  const auto in_turns = [&](const auto& run) __attribute__((always_inline)) {
    for (int top = any.first; top < any.end; top += kTurnRows) {
      for (int set = 0; set < set_count; ++set) {
        const Span rows = {max(top, all[set].first), min(top + kTurnRows, all[set].end)};
        with_count(sets[set].count, [&]<int Count>() { run.template operator()<Count>(sets[set], rows); });
      }
    }
  };
  in_turns([&]<int Count>(const Heads& heads, Span rows) { multiply_keys<Count>(attention, heads, rows); });
  for (int set = 0; set < set_count; ++set) {
    Heads& heads = sets[set];
    for (int head = 0; head < heads.count; ++head) {
      heads.tallies[head] = weigh(attention, heads.batch + head, query, spans[set][head], all[set], heads.scores[head]);
      for (int k = 0; k < attention.value_depth; ++k) heads.sums[head][k] = 0;
    }
  }
  in_turns([&]<int Count>(const Heads& heads, Span rows) {
    if (rows.end - rows.first == kTurnRows) return add_values<Count, kTurnRows>(attention, heads, rows.first);
    for (int key = rows.first; key < rows.end; ++key) add_values<Count, 1>(attention, heads, key);
  });
}

// --- Blocks of queries, which multiply packed keys and values.

/// `span` starts a panel.
__attribute__((noinline)) void pack_keys(const Attention& attention, const float* keys, Span span, float* panels) {
  const int depth = attention.depth;
  for (int first = span.first; first < round_up(span.end, kPanelWidth); first += 4) {
    float* to = panels + first / kPanelWidth * depth * kPanelWidth + first % kPanelWidth;
    const float* from[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) from[i] = keys + min(first + i, attention.keys - 1) * attention.key_stride;
    int k = 0;
    for (; k + 4 <= depth; k += 4) {
      Floats block[4] = {load(from[0] + k), load(from[1] + k), load(from[2] + k), load(from[3] + k)};
      transpose(block);
#pragma unroll
      for (int i = 0; i < 4; ++i) store(to + (k + i) * kPanelWidth, block[i]);
    }
    for (; k < depth; ++k) store(to + k * kPanelWidth, Floats{from[0][k], from[1][k], from[2][k], from[3][k]});
  }
}

__attribute__((noinline)) void pack_values(const Attention& attention, const float* values, Span span, float* panels) {
  for (int left = 0; left < attention.value_depth; left += kPanelWidth, panels += attention.keys * kPanelWidth) {
    for (int key = span.first; key < min(span.end, attention.keys); ++key) {
      const float* from = values + key * attention.value_stride + left;
      store(panels + key * kPanelWidth, load(from));
      store(panels + key * kPanelWidth + kLanes, load(from + kLanes));
    }
  }
}

class Blocks {
 public:
  INLINE Blocks(const Attention& attention, float* scratch)
      : attention_(attention),
        layout_(attention.keys, attention.depth, attention.value_depth, kMostLanes),
        scratch_(scratch) {}

  /// Gives the `rows` queries from `top` on their sums and tallies.
  INLINE void attend(const AttentionOperands& operands, int batch, int top, int rows, Tally* tallies) {
    Span spans[kQueryBlock];
    Span all = gather_spans(spans, rows, [&](int row) { return seen_by(attention_, batch, top + row); });
    all.first &= -kPanelWidth;
    const int columns = round_up(all.end - all.first, kPanelWidth);
    pack(operands, {all.first, all.first + columns});

    const int depth = attention_.depth;
    const float* const queries = operands.query + top * attention_.query_stride;
    const bool packs_queries = columns >= kFewestPackedColumns && can_pack(rows, depth);
    if (packs_queries) pack_rows(queries, attention_.query_stride, rows, depth, scratch_ + layout_.queries);
    multiply({.input = packs_queries ? scratch_ + layout_.queries : queries,
              .input_stride = packs_queries ? depth : attention_.query_stride,
              .weights = scratch_ + layout_.key_panels + all.first * depth,
              .panel_stride = depth * kPanelWidth,
              .output = scratch_ + all.first,
              .output_stride = layout_.score_stride,
              .rows = rows,
              .columns = columns,
              .depth = depth,
              .is_packed = packs_queries});
    for (int row = 0; row < rows; ++row)
      tallies[row] = weigh(attention_, batch, top + row, spans[row], all, scratch_ + row * layout_.score_stride);

    // The weights of this many keys stay in the first-level cache while every panel of values passes them.
    constexpr int kPiece = 256;
    int first = all.first;
    do {
      multiply({.input = scratch_ + first,
                .input_stride = layout_.score_stride,
                .weights = scratch_ + layout_.value_panels + first * kPanelWidth,
                .panel_stride = attention_.keys * kPanelWidth,
                .output = operands.output + top * attention_.output_stride,
                .output_stride = attention_.output_stride,
                .rows = rows,
                .columns = attention_.value_depth,
                .depth = min(kPiece, all.end - first),
                .resumes = first > all.first});
      first += kPiece;
    } while (first < all.end);
  }

 private:
  /// Packs those of the `wanted` whole panels that are not there yet.
  INLINE void pack(const AttentionOperands& operands, Span wanted) {
    if (operands.key != keys_ || operands.value != values_ || wanted.first < packed_.first ||
        wanted.first > packed_.end) {
      keys_ = operands.key;
      values_ = operands.value;
      packed_ = {wanted.first, wanted.first};
    }
    pack_keys(attention_, keys_, {packed_.end, wanted.end}, scratch_ + layout_.key_panels);
    pack_values(attention_, values_, {packed_.end, wanted.end}, scratch_ + layout_.value_panels);
    packed_.end = max(packed_.end, wanted.end);
  }

  const Attention& attention_;
  const scratch_layout::Attention<int> layout_;
  float* const scratch_;
  const float *keys_ = nullptr, *values_ = nullptr;
  Span packed_ = {0, 0};
};

}  // namespace

void run_attention(const Attention& attention, int begin, int end, float* scratch) {
  const int group = attention.group;
  const int block_count = ceil_div(attention.queries, kQueryBlock);
  Blocks blocks(attention, scratch);
  for (int unit = begin; unit < end; ++unit) {
    const int batch = unit / group / block_count * group + unit % group;
    const int top = unit / group % block_count * kQueryBlock;
    const int rows = min(kQueryBlock, attention.queries - top);
    AttentionOperands operands;
    attention.locate(batch, operands);
    Tally tallies[kQueryBlock];
    if (attention.queries > kMostUnpackedQueries) blocks.attend(operands, batch, top, rows, tallies);
    for (int row = 0; row < rows; ++row) {
      float* const output = operands.output + (top + row) * attention.output_stride;
      if (attention.queries <= kMostUnpackedQueries) {
        const float* const query = operands.query + row * attention.query_stride;
        Heads head = {batch, 1, operands.key, operands.value, {query}, {scratch}, {output}};
        attend(attention, &head, 1, row, 0, 1);
        tallies[row] = head.tallies[0];
      }
      normalize(attention, output, tallies[row].total);
    }
  }
}

void run_attention_parts(const Attention& attention, int begin, int end, float* scratch) {
  const scratch_layout::Attention<int> layout(attention.keys, attention.depth, attention.value_depth, kMostLanes);
  const int group = attention.group;
  const int groups = attention.batches / group;
  const int parts = attention.parts;
  const int at_once = ceil_div(group, ceil_div(group, kMostHeads));
  Heads sets[kMostSets];
  int set_count = 0;
  for (int unit = begin; unit < end; ++unit) {
    const int query = unit / groups / parts;
    const int part = unit / groups % parts;
    for (int done = 0; done < group; done += at_once) {
      Heads& heads = sets[set_count];
      heads.batch = unit % groups * group + done;
      heads.count = min(at_once, group - done);
      for (int head = 0; head < heads.count; ++head) {
        AttentionOperands operands;
        attention.locate(heads.batch + head, operands);
        heads.keys = operands.key;
        heads.values = operands.value;
        heads.queries[head] = operands.query + query * attention.query_stride;
        heads.scores[head] = scratch + (set_count * kMostHeads + head) * layout.score_stride;
        heads.sums[head] = operands.output + (query * parts + part) * attention.output_stride;
      }
      const bool ends_part = done + at_once >= group && (unit + 1 == end || (unit + 1) % groups == 0);
      if (++set_count < kMostSets && !ends_part) continue;
      attend(attention, sets, set_count, query, part, parts);
      for (; set_count > 0; --set_count) {
        const Heads& set = sets[set_count - 1];
        for (int head = 0; head < set.count; ++head)
          store(set.sums[head] + attention.output_stride - kLanes,
                Floats{set.tallies[head].peak, set.tallies[head].total});
      }
    }
  }
}
