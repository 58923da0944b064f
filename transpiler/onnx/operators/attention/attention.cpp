#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/limits.h"
#include "transpiler/onnx/operators/attention/heads.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {
namespace {

/// Adds a float mask, or applies a boolean one. Keys past the end of a short mask are masked out.
Expr apply_mask(Builder& b, Value mask, const Expr& score, const Index& index, const Shape& shape) {
  const Dim length = b.rank(mask) > 0 ? b.shape(mask).back() : Dim(1);
  const bool is_short = length != 1 && provably_less(length, shape.back());
  const Expr entry = load_broadcast(b, mask, index, is_short ? replaced(shape, 3, length) : shape);
  const Expr result = entry.type() == DType::Bool ? masked(score, entry) : score + cast(score.type(), entry);
  return is_short ? branch(less(index.back(), length), result, lowest(score.type())) : result;
}

/// Where among the keys the query at `index` stands: after the cache, or as one of its sequence's last unpadded keys.
Expr query_position(Builder& b, const Call& call, const Index& index, const Shape& shape) {
  if (call.has_input(4)) return index[2] + b.shape(call.input(4))[2];
  if (!call.has_input(6)) return index[2];
  return cast(DType::Int32, load_broadcast(b, call.input(6), {index[0]}, {shape[0]})) - shape[2] + index[2];
}

/// How many keys a query sees on one side of itself; nothing for all of them.
std::optional<std::int64_t> window_size(const Call& call, std::string_view attribute) {
  const std::int64_t size = call.integer(attribute, -1);
  if (size < -1) refuse("{} is {}, but must be -1 or more", attribute, size);
  return size == -1 || size >= kMaxElements ? std::nullopt : std::optional(size);
}

Results lower_attention(Builder& b, const Call& call) {
  const Value query = split_heads(b, call.input(0), call.integer("q_num_heads", 0));
  const auto cached = [&](std::size_t position, std::size_t past) {
    return after_past(b, call.optional_input(past),
                      split_heads(b, call.input(position), call.integer("kv_num_heads", 0)));
  };
  const Value key = cached(1, 4);
  const Value value = cached(2, 5);
  const std::optional<std::int64_t> left = window_size(call, "left_window_size");
  std::optional<std::int64_t> right = window_size(call, "right_window_size");
  if (call.flag("is_causal")) right = 0;

  const ScoreRule cap = [&](const Expr& score, const Index&, const Shape&) { return soft_capped(call, score); };
  const Value scores =
      attention_scores(b, call, query, key, [&](const Expr& raw, const Index& index, const Shape& shape) {
        Expr score = soft_capped(call, raw);
        if (call.has_input(3)) score = apply_mask(b, call.input(3), score, index, shape);
        const Expr position = query_position(b, call, index, shape);
        if (left) score = masked(score, less_equal(position - index[3], *left));
        if (right) score = masked(score, less_equal(index[3] - *right, position));
        if (!call.has_input(6)) return score;
        return masked(score, less(index[3], load_broadcast(b, call.input(6), {index[0]}, {shape[0]})));
      });
  Value weights = softmax(b, scores, 3);
  const Dim& new_keys = b.shape(call.input(1))[b.rank(call.input(1)) - 2];
  if (call.has_input(3) || call.has_input(6) || (left && !provably_at_most(b.shape(query)[2], new_keys + *left))) {
    // A query that may see no key attends to nothing.
    weights = elementwise(b, weights, [](const Expr& weight) { return select(is_nan(weight), 0.0, weight); });
  }
  const Value heads = weighted_values(b, weights, value);
  std::vector<Operand> results{b.rank(call.input(0)) == 3 ? merge_heads(b, heads) : heads, key, value};
  const std::int64_t output_mode = call.integer("qk_matmul_output_mode", 0);
  if (!call.wants_output(3)) return results;
  switch (output_mode) {
    case 0: results.emplace_back(attention_scores(b, call, query, key)); break;
    case 1: results.emplace_back(attention_scores(b, call, query, key, cap)); break;
    case 2: results.emplace_back(scores); break;
    default: results.emplace_back(weights);
  }
  return results;
}

/// Rotates the first "rotary_embedding_dim" channels of each head of input 0, or all that the tables cover.
Value rotate_input(Builder& b, const Call& call, Value heads, Value cosines, Value sines) {
  const std::int64_t channels = call.integer("rotary_embedding_dim", 0);
  const auto trimmed = [&](Value table) {
    if (channels <= 0) return table;
    const Dim& pairs = b.shape(table).back();
    b.require(is_less(channels / 2, pairs + 1), "the tables have {} columns for {} channels", {pairs, channels});
    return slice(b, table, b.rank(table) - 1, 0, channels / 2);
  };
  cosines = trimmed(cosines);
  const Value rotated = rotate_heads(b, heads, cosines, trimmed(sines), call.flag("interleaved"));
  return b.rank(call.input(0)) == 3 ? merge_heads(b, rotated) : rotated;
}

Results lower_rotary_embedding(Builder& b, const Call& call) {
  const auto table = [&](std::size_t position) {
    if (!call.has_input(3)) return ranked_input(b, call, position, 3);
    return gather(b, ranked_input(b, call, position, 2), call.input(3), 0);
  };
  const Value cosines = table(1);
  const Value sines = table(2);
  return rotate_input(b, call, split_heads(b, call.input(0), call.integer("num_heads", 0)), cosines, sines);
}

Results lower_microsoft_rotary_embedding(Builder& b, const Call& call) {
  // ONNX Runtime declares it, and none of its kernels applies it.
  call.ignore({"scale"});
  const Value source = ranked_input(b, call, 0, 3, 4);
  std::int64_t head_count = call.integer("num_heads", 0);
  if (head_count == 0) {
    head_count = floor_div(b.shape(source).back(), 2 * b.shape(ranked_input(b, call, 2, 2))[1]).constant();
  }
  const Value heads = split_heads(b, source, head_count);
  Value positions = call.input(1);
  if (b.rank(positions) < 2) {
    const Expr first = scalar_input(b, call, 1);
    positions = b.map({b.shape(heads)[2]}, [&](const Index& index) { return first + index[0]; });
  }
  const Value cosines = gather(b, ranked_input(b, call, 2, 2), positions, 0);
  return rotate_input(b, call, heads, cosines, gather(b, ranked_input(b, call, 3, 2), positions, 0));
}

}  // namespace

Operators attention_operators() {
  return {
      {"Attention", lower_attention},
      {"RotaryEmbedding", lower_rotary_embedding},
      {"RotaryEmbedding", lower_microsoft_rotary_embedding, kMicrosoftDomain},
  };
}

}  // namespace webkiln
