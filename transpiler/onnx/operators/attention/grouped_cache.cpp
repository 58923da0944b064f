#include "transpiler/onnx/operators/attention/grouped_cache.h"

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

/// Codes of 4 bits are stored unsigned, with this added.
constexpr double kNibbleOffset = 8;

}  // namespace

Value write_cache(Builder& b, std::optional<Value> past, Value current, const PerSequence& kept,
                  const PerSequence& added, const Dim& capacity) {
  return b.map(replaced(b.shape(current), 2, capacity), [&](const Index& index) {
    std::vector<Expr> position = as_exprs(index);
    position[2] = index[2] - kept(index[0]);
    Expr fresh = branch(within(position[2], added(index[0])), b.load(current, position), number(b.type(current), 0));
    if (!past) return fresh;
    return branch(less(index[2], min(kept(index[0]), Expr(b.shape(*past)[2]))), b.load(*past, index), fresh);
  });
}

Expr evicted_count(const Expr& tokens, const Dim& capacity, std::int64_t window) {
  const Dim at_once = max(capacity - window + 1, 1);
  return (max(tokens - capacity, 0) + (at_once - 1)) / at_once * at_once;
}

CacheFormat::CacheFormat(Builder& b, const Call& call, std::string_view attribute, std::size_t scale_input,
                         const Shape& heads)
    : b_(b), bits_(call.integer("kv_cache_bit_width", 0)) {
  const std::string kind = call.choice(attribute, {"NONE", "PER_TENSOR", "PER_CHANNEL"});
  if (kind == "NONE") {
    call.ignore_inputs({scale_input});
    return;
  }
  if (bits_ != 4 && bits_ != 8) refuse("kv_cache_bit_width is {}, but must be 4 or 8 for a quantised cache", bits_);
  if (bits_ == 4) b.require(is_equal(mod(heads[3], 2), 0), "{} channels do not pair up into bytes", {heads[3]});
  scales_ = reshape(b, convert(b, call.input(scale_input), DType::Float32),
                    kind == "PER_TENSOR" ? Shape{} : Shape{heads[1], 1, heads[3]});
}

Value CacheFormat::encoded(Value heads) const {
  if (!scales_) return heads;
  const Value codes = elementwise(b_, heads, *scales_, [&](const Expr& x, const Expr& scale) {
    const Expr steps = round(x / scale);
    if (bits_ == 8) return cast(DType::Int8, clamp(steps, double{INT8_MIN}, double{INT8_MAX}));
    return cast(DType::UInt8, clamp(steps, -kNibbleOffset, kNibbleOffset - 1) + kNibbleOffset);
  });
  if (bits_ == 8) return codes;
  const Shape& shape = b_.shape(codes);
  return b_.map(replaced(shape, 3, floor_div(shape[3], 2)), [&](const Index& index) {
    const auto code = [&](int half) { return b_.load(codes, replaced(index, 3, index[3] * 2 + half)); };
    return code(0) | (code(1) << 4);
  });
}

Value CacheFormat::decoded(Value cache) const {
  if (!scales_) return cache;
  const Shape& shape = b_.shape(cache);
  const auto nibble = [&](const Index& index) {
    const Expr byte = b_.load(cache, replaced(index, 3, floor_div(index[3], 2)));
    return cast(DType::Float32, (byte >> (mod(index[3], 2) * 4)) & 15) - kNibbleOffset;
  };
  const Value steps =
      bits_ == 8 ? convert(b_, cache, DType::Float32) : b_.map(replaced(shape, 3, shape[3] * 2), nibble);
  return elementwise(b_, Op::Mul, steps, *scales_);
}

}  // namespace webkiln
