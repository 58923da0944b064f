#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/products.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/onnx/arguments.h"
#include "transpiler/onnx/operators/families.h"
#include "transpiler/onnx/operators/heads.h"
#include "transpiler/onnx/operators/quantized.h"

// The attention operators that ONNX Runtime's optimiser writes.

namespace webkiln {
namespace {

void refuse_options(const Call& call, std::initializer_list<std::string_view> attributes) {
  for (const std::string_view attribute : attributes) {
    if (call.flag(attribute)) refuse("\"{}\" is not supported; export the model without that option", attribute);
  }
}

/// Whether a padding mask lets the query at `index` see its key. The mask's shape tells its form.
Expr is_visible(Builder& b, Value mask, const Index& index, const Shape& shape) {
  const Shape& own = b.shape(mask);
  switch (own.size()) {
    case 1: {
      // The end of each sequence, then perhaps its start.
      b.require(is_less(shape[0], own[0] + 1), "the mask has {} entries for a batch of {}", {own[0], shape[0]});
      const Expr has_starts = equal(own[0], 2 * shape[0]);
      const Expr start = branch(has_starts, b.load(mask, Index{shape[0] + index[0]}), 0);
      return less(index[3], b.load(mask, Index{index[0]})) & less_equal(start, index[3]);
    }
    case 2: return less(0, load_broadcast(b, mask, {index[0], index[3]}, {shape[0], shape[3]}));
    case 3: return less(0, load_broadcast(b, mask, removed(index, 1), removed(shape, 1)));
    default: refuse("a mask of shape {} is not supported; use one of rank 1 to 3", to_string(own));
  }
}

struct Masks {
  std::optional<Value> padding;
  std::optional<Value> bias;
};

Value attend(Builder& b, const Call& call, Value query, Value key, Value value, const Masks& masks) {
  const Value scores = attention_scores(b, call, query, key, [&](Expr score, const Index& index, const Shape& shape) {
    if (masks.bias) score = score + load_broadcast(b, *masks.bias, index, shape);
    if (masks.padding) {
      const Expr penalty = number(score.type(), call.real("mask_filter_value", -10000.0));
      score = score + select(is_visible(b, *masks.padding, index, shape), 0.0, penalty);
    }
    return call.flag("unidirectional") ? masked(score, less_equal(index[3], index[2] + shape[3] - shape[2])) : score;
  });
  return merge_heads(b, weighted_values(b, softmax(b, scores, 3), value));
}

/// Self-attention on query, key and value side by side, with keys and values stacked in one cache.
Results attend_projected(Builder& b, const Call& call, Value projected, const Masks& masks, std::size_t past_position) {
  refuse_options(call, {"do_rotary", "past_present_share_buffer"});
  const Dim& width = b.shape(projected)[2];
  const Shape widths =
      call.has("qkv_hidden_sizes") ? shape_of(call.integers("qkv_hidden_sizes")) : Shape(3, floor_div(width, 3));
  if (widths.size() != 3 || provably_less(min(min(widths[0], widths[1]), widths[2]), 0)) {
    refuse("qkv_hidden_sizes is {}, but must hold three sizes", to_string(widths));
  }
  unify(b, widths[0] + widths[1] + widths[2], width, "the query, key and value together and the weights' columns");
  std::vector<Value> heads;
  Dim start = 0;
  for (const Dim& own : widths) {
    heads.push_back(split_heads(b, slice(b, projected, 2, start, own), call.integer("num_heads")));
    start = start + own;
  }
  if (call.has_input(past_position)) {
    const Value past = ranked_input(b, call, past_position, 5);
    unify(b, b.shape(past)[0], 2, "the first extent of the cache and 2");
    for (int n = 0; n < 2; ++n) {
      heads[1 + n] = after_past(b, reshape(b, slice(b, past, 0, n, 1), part(b.shape(past), 1)), heads[1 + n]);
    }
  }
  const Value output = attend(b, call, heads[0], heads[1], heads[2], masks);
  if (!call.wants_output(1)) return output;
  return {output, stack(b, {heads[1], heads[2]}, 0)};
}

Results lower_attention(Builder& b, const Call& call) {
  Value projected = matmul(b, ranked_input(b, call, 0, 3), ranked_input(b, call, 1, 2));
  if (call.has_input(2)) projected = elementwise(b, Op::Add, projected, ranked_input(b, call, 2, 1));
  return attend_projected(b, call, projected, {call.optional_input(3), call.optional_input(5)}, 4);
}

Results lower_quantized_attention(Builder& b, const Call& call) {
  const Value product = scaled_product(b, {ranked_input(b, call, 0, 3), call.input(3), call.optional_input(6)},
                                       {ranked_input(b, call, 1, 2), call.input(4), call.optional_input(7)});
  const Value projected = elementwise(b, Op::Add, product, ranked_input(b, call, 2, 1));
  return attend_projected(b, call, projected, {.padding = call.optional_input(5)}, 8);
}

/// The query, the key or the value of MultiHeadAttention, before its bias.
Value unpacked(Builder& b, const Call& call, int which) {
  if (call.has_input(which) && b.rank(call.input(which)) != 5) return ranked_input(b, call, which, 3, 4);
  // [batch, sequence, heads, 3, depth] in the query's place, or [batch, sequence, heads, 2, depth] in the key's.
  const int holder = call.has_input(1) ? 1 : 0;
  const Value packed = ranked_input(b, call, holder, 5);
  const Shape& shape = b.shape(packed);
  unify(b, shape[3], 3 - holder, "axis 3 of the packed input and the number of things in it");
  if (which < holder) refuse("the query must have rank 3 when a key is given");
  return reshape(b, slice(b, packed, 3, which - holder, 1), {shape[0], shape[1], shape[2] * shape[4]});
}

Results lower_multi_head_attention(Builder& b, const Call& call) {
  if (call.has_input(8) || call.has_input(9)) {
    refuse("a cache that shares its buffer is not supported; export the model without past_present_share_buffer");
  }
  std::vector<Value> heads;
  Dim start = 0;
  for (int which = 0; which < 3; ++which) {
    Value source = unpacked(b, call, which);
    // A key and a value that come split into heads are a cache, with their bias already in them.
    if (call.has_input(3) && b.rank(source) == 3) {
      const Value bias = ranked_input(b, call, 3, 1);
      const Dim& width = b.shape(source)[2];
      b.require(is_less(start + width, b.shape(bias)[0] + 1), "the bias is too short");
      source = elementwise(b, Op::Add, source, slice(b, bias, 0, start, width));
      start = start + width;
    }
    source = split_heads(b, source, call.integer("num_heads"));
    heads.push_back(which == 0 ? source : after_past(b, call.optional_input(5 + which), source));
  }
  return {attend(b, call, heads[0], heads[1], heads[2], {call.optional_input(4), call.optional_input(5)}), heads[1],
          heads[2]};
}

/// Writes `current` into each sequence's cache after its `past_length` entries, in the form that `keep_state` can grow
/// in place.
Value write_cache(Builder& b, std::optional<Value> past, Value current,
                  const std::function<Expr(const Dim& sequence)>& past_length, const Dim& capacity) {
  const Shape& shape = b.shape(current);
  return b.map(replaced(shape, 2, capacity), [&](const Index& index) {
    std::vector<Expr> position = as_exprs(index);
    position[2] = index[2] - past_length(index[0]);
    Expr added = branch(within(position[2], shape[2]), b.load(current, position), number(b.type(current), 0));
    if (!past) return added;
    return branch(less(index[2], min(past_length(index[0]), Expr(b.shape(*past)[2]))), b.load(*past, index), added);
  });
}

std::vector<Value> grouped_heads(Builder& b, const Call& call) {
  const std::int64_t queries = call.integer("num_heads");
  const std::int64_t shared = call.integer("kv_num_heads");
  if (queries < 1 || shared < 1) refuse("the numbers of heads are {} and {}, but must be positive", queries, shared);
  const auto heads = [&](std::size_t position, std::int64_t count) {
    return split_heads(b, ranked_input(b, call, position, 3), count);
  };
  if (call.has_input(1)) return {heads(0, queries), heads(1, shared), heads(2, shared)};
  const Value all = heads(0, queries + 2 * shared);
  return {slice(b, all, 1, 0, queries), slice(b, all, 1, queries, shared), slice(b, all, 1, queries + shared, shared)};
}

/// Softmax, with one more logit for each head that takes weight but has no value.
Value softmax_with_sink(Builder& b, const Call& call, Value scores) {
  if (!call.has_input(11) && call.integer("smooth_softmax", -1) != 1) return softmax(b, scores, 3);
  const Shape& shape = b.shape(scores);
  const Value sinks = b.map(replaced(shape, 3, 1), [&](const Index& index) {
    return call.has_input(11) ? load_broadcast(b, call.input(11), {index[1]}, {shape[1]}) : number(b.type(scores), 0);
  });
  return slice(b, softmax(b, concat(b, {scores, sinks}, 3), 3), 3, 0, shape[3]);
}

Results lower_group_query_attention(Builder& b, const Call& call) {
  refuse_options(call, {"qk_output", "kv_cache_bit_width"});
  std::vector<Value> heads = grouped_heads(b, call);
  const Dim batch = b.shape(heads[0])[0];
  const Dim length = b.shape(heads[0])[2];
  const Dim total = integer_input(b, call, 6, {.low = 0});
  const Value last_positions = call.input(5);
  unify(b, element_count(b.shape(last_positions)), batch, "the entries of seqlens_k and the batch");
  const auto past_length = [&](const Dim& sequence) {
    const Expr last = cast(DType::Int32, b.load(last_positions, unflatten(sequence, b.shape(last_positions))));
    return select(equal(total, length), 0, max(last + 1 - length, 0));
  };
  const auto position_of = [&](const Dim& sequence, const Dim& step) { return past_length(sequence) + step; };

  if (call.flag("do_rotary")) {
    const Value positions =
        call.has_input(9) ? call.input(9)
                          : b.map({batch, length}, [&](const Index& index) { return position_of(index[0], index[1]); });
    const Value cosines = gather(b, ranked_input(b, call, 7, 2), positions, 0);
    const Value sines = gather(b, ranked_input(b, call, 8, 2), positions, 0);
    for (int n = 0; n < 2; ++n) heads[n] = rotate_heads(b, heads[n], cosines, sines, call.flag("rotary_interleaved"));
  }
  const Dim capacity = call.has_input(3) ? max(total, b.shape(ranked_input(b, call, 3, 4))[2]) : total;
  for (int n = 1; n < 3; ++n) {
    std::optional<Value> past;
    if (call.has_input(2 + n)) {
      const Dim& cached = b.shape(ranked_input(b, call, 2 + n, 4))[2];
      past = shaped_input(b, call, 2 + n, replaced(b.shape(heads[n]), 2, cached), "the cache");
    }
    heads[n] = write_cache(b, past, heads[n], past_length, capacity);
  }

  const std::int64_t window = call.integer("local_window_size", -1);
  const Value scores =
      attention_scores(b, call, heads[0], heads[1], [&](const Expr& raw, const Index& index, const Shape& shape) {
        Expr score = soft_capped(call, raw);
        if (call.has_input(10)) {
          const Value bias = ranked_input(b, call, 10, 4);
          const Dim& biased = b.shape(bias)[3];
          score =
              score + branch(less(index[3], biased), load_broadcast(b, bias, index, replaced(shape, 3, biased)), 0.0);
        }
        const Expr age = position_of(index[0], index[2]) - index[3];
        return masked(score, window > 0 ? within(age, window) : less_equal(0, age));
      });
  return {merge_heads(b, weighted_values(b, softmax_with_sink(b, call, scores), heads[2])), heads[1], heads[2]};
}

}  // namespace

Operators fused_attention_operators() {
  return {
      {"Attention", lower_attention, kMicrosoftDomain},
      {"GroupQueryAttention", lower_group_query_attention, kMicrosoftDomain},
      {"MultiHeadAttention", lower_multi_head_attention, kMicrosoftDomain},
      {"QAttention", lower_quantized_attention, kMicrosoftDomain},
  };
}

}  // namespace webkiln
