#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/products.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/import/arguments.h"
#include "transpiler/onnx/operators/attention/heads.h"
#include "transpiler/onnx/operators/families.h"
#include "transpiler/onnx/operators/quantization/quantized.h"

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

/// The last of the keys that the query at `index` may see. As in ONNX Runtime, the queries count on from the cache,
/// and the last of them sees every key, however many there are.
Dim last_visible_key(const Index& index, const Shape& shape, const Dim& past_length) {
  const Dim own = past_length + index[2];
  return shape[3] == past_length + shape[2] ? own : choose(is_equal(index[2], shape[2] - 1), shape[3] - 1, own);
}

Value attend(Builder& b, const Call& call, const std::vector<Value>& heads, const Masks& masks,
             const Dim& past_length) {
  if (masks.bias) common_type(b, {heads[0], *masks.bias});
  const double penalty = call.real("mask_filter_value", -10000.0);
  const ScoreRule rule = [&](Expr score, const Index& index, const Shape& shape) {
    if (masks.bias) score = score + load_broadcast(b, *masks.bias, index, shape);
    if (masks.padding) {
      score = score + select(is_visible(b, *masks.padding, index, shape), 0.0, number(score.type(), penalty));
    }
    if (!call.flag("unidirectional")) return score;
    return masked(score, less_equal(index[3], last_visible_key(index, shape, past_length)));
  };
  const Value scores = attention_scores(b, call, heads[0], heads[1], rule);
  return merge_heads(b, weighted_values(b, softmax(b, scores, 3), heads[2]));
}

/// Self-attention on query, key and value side by side, with keys and values stacked in one cache.
Results attend_projected(Builder& b, const Call& call, Value projected, const Masks& masks, std::size_t past_position) {
  refuse_options(call, {"do_rotary", "past_present_share_buffer"});
  call.ignore({"rotary_embedding_dim"});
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
  const Value output = attend(b, call, heads, masks, b.shape(heads[1])[2] - b.shape(heads[0])[2]);
  if (!call.wants_output(1)) return output;
  return {output, stack(b, {heads[1], heads[2]}, 0)};
}

Results lower_attention(Builder& b, const Call& call) {
  // Only a cache that shares its buffer needs to be told its length.
  call.ignore_inputs({6});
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
  const Dim past_length = call.has_input(6) ? b.shape(call.input(6))[2] : Dim(0);
  return {attend(b, call, heads, {call.optional_input(4), call.optional_input(5)}, past_length), heads[1], heads[2]};
}

}  // namespace

Operators fused_attention_operators() {
  return {
      {"Attention", lower_attention, kMicrosoftDomain},
      {"MultiHeadAttention", lower_multi_head_attention, kMicrosoftDomain},
      {"QAttention", lower_quantized_attention, kMicrosoftDomain},
  };
}

}  // namespace webkiln
