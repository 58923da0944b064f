#include "transpiler/onnx/operators/attention/heads.h"

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/products.h"
#include "transpiler/import/operations/checks.h"

namespace webkiln {

Value share_heads(Builder& b, Value source, const Dim& heads) {
  const Dim& own = b.shape(source)[1];
  if (own == heads) return source;
  b.require(is_equal(mod(heads, own), 0), "{} query heads cannot share {} key and value heads evenly", {heads, own});
  return b.map(replaced(b.shape(source), 1, heads), [&](const Index& index) {
    return b.load(source, replaced(index, 1, floor_div(index[1], floor_div(heads, own))));
  });
}

Value split_heads(Builder& b, Value source, std::int64_t heads) {
  const Shape& shape = b.shape(source);
  if (shape.size() == 4) return source;
  if (shape.size() != 3) refuse("the shape {} must have rank 3 or 4", to_string(shape));
  b.require(heads > 0 ? is_equal(mod(shape[2], heads), 0) : Dim(0), "{} channels do not divide into {} heads",
            {shape[2], heads});
  return move_axis(b, reshape(b, source, {shape[0], shape[1], heads, floor_div(shape[2], heads)}), 2, 1);
}

Value merge_heads(Builder& b, Value source) {
  const Shape& shape = b.shape(source);
  return reshape(b, move_axis(b, source, 1, 2), {shape[0], shape[2], shape[1] * shape[3]});
}

Value after_past(Builder& b, std::optional<Value> past, Value current) {
  if (past && b.rank(*past) != 4) refuse("the cache {} must have rank 4", to_string(b.shape(*past)));
  return past ? concat(b, {*past, current}, 2) : current;
}

Value rotate_heads(Builder& b, Value source, Value cosines, Value sines, bool interleaved) {
  common_type(b, {source, cosines, sines});
  const Shape& shape = b.shape(source);
  const Dim pairs = b.shape(cosines).back();
  b.require(is_less(2 * pairs, shape[3] + 1), "{} pairs do not fit a head of {} channels", {pairs, shape[3]});
  return b.map(shape, [&](const Index& index) {
    const Dim& channel = index[3];
    const Dim pair = interleaved ? floor_div(channel, 2) : mod(channel, pairs);
    const Dim is_second = interleaved ? mod(channel, 2) : floor_div(channel, pairs);
    const Dim direction = 1 - 2 * is_second;
    const auto table = [&](Value value) {
      return load_broadcast(b, value, {index[0], index[2], pair}, {shape[0], shape[2], pairs});
    };
    const Expr own = b.load(source, index);
    const Expr other = b.load(source, replaced(index, 3, channel + direction * (interleaved ? Dim(1) : pairs)));
    return branch(less(channel, 2 * pairs), own * table(cosines) - other * table(sines) * direction, own);
  });
}

Value attention_scores(Builder& b, const Call& call, Value query, Value key, const ScoreRule& rule) {
  require_type(b, query, Elements::Floats, "the query");
  const Value products = matmul(b, query, transpose_matrices(b, share_heads(b, key, b.shape(query)[1])));
  const DType type = b.type(products);
  const double scale = call.real("scale", 0.0);
  const Expr factor = scale != 0 ? number(type, scale) : 1.0 / sqrt(cast(type, b.shape(query)[3]));
  const Shape& shape = b.shape(products);
  return b.map(shape, [&](const Index& index) {
    const Expr score = b.load(products, index) * factor;
    return rule ? rule(score, index, shape) : score;
  });
}

Value weighted_values(Builder& b, Value weights, Value value) {
  return matmul(b, weights, share_heads(b, convert(b, value, b.type(weights)), b.shape(weights)[1]));
}

Expr soft_capped(const Call& call, const Expr& score) {
  const double cap = call.real("softcap", 0.0);
  return cap > 0 ? tanh(score / cap) * cap : score;
}

Expr masked(const Expr& score, const Expr& allowed) { return select(allowed, score, lowest(score.type())); }

}  // namespace webkiln
