#include "transpiler/builder/control.h"
#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/limits.h"
#include "transpiler/import/operations/formulas.h"
#include "transpiler/onnx/operators/attention/heads.h"
#include "transpiler/onnx/operators/families.h"

// The layers of linear-attention models, which take the state that the last chunk left and give the next.

namespace webkiln {
namespace {

Results lower_causal_conv(Builder& b, const Call& call) {
  const Value source = ranked_input(b, call, 0, 3);
  const Shape& shape = b.shape(source);
  const Dim taps = b.shape(ranked_input(b, call, 1, 3))[2];
  const Value filter = shaped_input(b, call, 1, {shape[1], 1, taps}, "the weight");
  const DType type = common_type(b, {float_input(b, call), filter});
  const std::int64_t dilation = call.integer("dilation", 1);
  if (dilation < 1 || dilation > kMaxElements) refuse("the dilation is {}, but must be positive", dilation);
  b.require(is_less(0, taps), "the weight has no taps");
  const Shape history = replaced(shape, 2, (taps - 1) * dilation);
  const Value past =
      call.has_input(3) ? shaped_input(b, call, 3, history, "past_state") : filled(b, history, number(type, 0));
  const Value samples = concat(b, {past, source}, 2);
  if (call.has_input(2)) common_type(b, {source, shaped_input(b, call, 2, {shape[1]}, "the bias")});
  const bool is_gated = call.choice("activation", {"none", "silu", "swish"}) != "none";
  const Value output = b.map(shape, [&](const Index& index) {
    Expr sum = b.reduce(Op::Add, {taps}, [&](const Index& tap) {
      return b.load(filter, Index{index[1], 0, tap[0]}) *
             b.load(samples, replaced(index, 2, index[2] + tap[0] * dilation));
    });
    if (call.has_input(2)) sum = sum + b.load(call.input(2), Index{index[1]});
    return is_gated ? sum * sigmoid(sum) : sum;
  });
  return {output, slice(b, samples, 2, shape[2], history[2])};
}

/// The inputs of LinearAttention as [batch, heads, tokens, depth], each with one head for each of the state's.
struct Recurrence {
  Value key;
  Value value;
  std::optional<Value> decay;
  std::optional<Value> rate;
};

/// The state [batch, heads, key depth, value depth] after one more token.
Value updated_state(Builder& b, const Recurrence& inputs, const Dim& token, Value state) {
  const Shape& shape = b.shape(state);
  const auto entry = [&](Value source, const Index& index, const Dim& channel) {
    return b.load(source, Index{index[0], index[1], token, channel});
  };
  const auto decay = [&](const Index& index) {
    return b.load(state, index) * exp(entry(inputs.decay.value(), index, index[2]));
  };
  const Value decayed = inputs.decay ? b.map(shape, decay) : state;
  const Value update = b.map(removed(shape, 2), [&](const Index& index) {
    Expr value = entry(inputs.value, index, index[2]);
    if (!inputs.rate) return value;
    const Expr recalled = b.reduce(Op::Add, {shape[2]}, [&](const Index& row) {
      return b.load(decayed, inserted(index, 2, row[0])) * entry(inputs.key, index, row[0]);
    });
    return entry(*inputs.rate, index, 0) * (value - recalled);
  });
  return b.map(shape, [&](const Index& index) {
    return b.load(decayed, index) + entry(inputs.key, index, index[2]) * b.load(update, removed(index, 2));
  });
}

Results lower_linear_attention(Builder& b, const Call& call) {
  const DType type = common_type(b, {float_input(b, call), call.input(1), call.input(2)});
  const auto heads = [&](std::size_t position, std::int64_t count) {
    return split_heads(b, ranked_input(b, call, position, 3), count);
  };
  const std::int64_t key_heads = call.integer("kv_num_heads");
  const std::int64_t state_heads = call.integer("v_num_heads", 0) != 0 ? call.integer("v_num_heads") : key_heads;
  const Value own_query = heads(0, call.integer("q_num_heads"));
  const Value query = share_heads(b, own_query, max(b.shape(own_query)[1], state_heads));
  const Shape& queries = b.shape(query);
  const Shape keys = replaced(queries, 1, state_heads);
  const Value key = share_heads(b, heads(1, key_heads), state_heads);
  unify(b, b.shape(key)[3], queries[3], "the depths of a key and of a query");
  const Value value = heads(2, state_heads);
  const Dim& value_depth = b.shape(value)[3];
  Recurrence inputs{.key = expand(b, key, keys), .value = expand(b, value, replaced(keys, 3, value_depth))};
  const std::string rule = call.choice("update_rule", {"gated_delta", "linear", "gated", "delta"});
  if (rule.starts_with("gated")) inputs.decay = expand(b, heads(4, state_heads), keys);
  if (rule.ends_with("delta")) {
    const Value rates = expand(b, ranked_input(b, call, 5, 3), {keys[0], keys[2], state_heads});
    inputs.rate = split_heads(b, rates, state_heads);
  }

  const Shape shape{keys[0], state_heads, keys[3], value_depth};
  const Value initial =
      call.has_input(3) ? shaped_input(b, call, 3, shape, "past_state") : filled(b, shape, number(type, 0));
  common_type(b, {key, initial, inputs.decay.value_or(key), inputs.rate.value_or(key)});
  const double scale = call.real("scale", 0.0);
  const Expr factor = scale != 0 ? number(type, scale) : 1.0 / sqrt(cast(type, keys[3]));
  const Pass result = loop(b, keys[2], {initial}, [&](const Dim& token, const std::vector<Value>& carried) {
    const Value state = updated_state(b, inputs, token, carried[0]);
    const Value shared = share_heads(b, state, queries[1]);
    const Value output = b.map({keys[0], queries[1], value_depth}, [&](const Index& index) {
      return factor * b.reduce(Op::Add, {keys[3]}, [&](const Index& row) {
        return b.load(query, Index{index[0], index[1], token, row[0]}) * b.load(shared, inserted(index, 2, row[0]));
      });
    });
    return Pass{.carried = {state}, .stacked = call.wants_output(2) ? std::vector{output, state} : std::vector{output}};
  });
  const DType state_type = call.input_type(call.has_input(3) ? 3 : 0);
  std::vector<Operand> results{merge_heads(b, move_axis(b, result.stacked[0], 0, 2)), {result.carried[0], state_type}};
  if (call.wants_output(2)) results.emplace_back(move_axis(b, result.stacked[1], 0, 1), state_type);
  return results;
}

}  // namespace

Operators stateful_operators() {
  return {{"CausalConvWithState", lower_causal_conv}, {"LinearAttention", lower_linear_attention}};
}

}  // namespace webkiln
