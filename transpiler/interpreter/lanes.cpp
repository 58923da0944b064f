#include "transpiler/interpreter/lanes.h"

#include <cmath>
#include <functional>
#include <limits>
#include <type_traits>

#include "transpiler/ir/scalar_math.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

template <typename Number>
void put(Lane& lane, Number value) {
  if constexpr (std::is_floating_point_v<Number>) {
    lane.real = value;
  } else {
    lane.integer = static_cast<std::int64_t>(value);
  }
}

template <typename Function>
void on_reals(const Lane* a, const Lane* b, Lanes result, Function function) {
  for (std::size_t i = 0; i < result.size(); ++i) put(result[i], function(a[i].real, b[i].real));
}

template <typename Function>
void on_integers(const Lane* a, const Lane* b, Lanes result, Function function) {
  for (std::size_t i = 0; i < result.size(); ++i) put(result[i], function(a[i].integer, b[i].integer));
}

/// `round_to` for a Float32, where the compiler can see it.
float to_single(double value) {
  return std::isnan(value) ? std::numeric_limits<float>::quiet_NaN() : static_cast<float>(value);
}

void apply_to_floats(Op op, DType from, DType to, const Lane* a, const Lane* b, Lanes result) {
  const auto each = [&](auto function) { on_reals(a, b, result, function); };
  // Weights are scaled and summed by the hundred million, which is too many for a call apiece.
  if (from == DType::Float32) {
    if (op == Op::Add) return each([](double x, double y) { return to_single(x + y); });
    if (op == Op::Sub) return each([](double x, double y) { return to_single(x - y); });
    if (op == Op::Mul) return each([](double x, double y) { return to_single(x * y); });
  }
  switch (op) {
    case Op::Less:
    case Op::LessEqual:
    case Op::Equal: return each([op](double x, double y) { return compare_floats(op, x, y); });
    case Op::IsNaN: return each([](double x, double) { return x != x; });
    case Op::BitCast:
      if (is_float(to)) return each([](double x, double) { return x; });
      return each([=](double x, double) { return wrap_to(to, bits_of_float(from, x)); });
    case Op::Cast:
      if (to == DType::Bool) return each([](double x, double) { return x != 0; });
      if (is_float(to)) return each([to](double x, double) { return round_to(to, x); });
      return each([to](double x, double) { return float_to_integer(to, x); });
    default: return each([=](double x, double y) { return apply_float(op, from, x, y); });
  }
}

void apply_to_integers(Op op, DType from, DType to, const Lane* a, const Lane* b, Lanes result) {
  using Int = std::int64_t;
  const auto each = [&](auto function) { on_integers(a, b, result, function); };
  // What guards, offsets and dequantisation are made of.
  if (from == DType::Int32) {
    if (op == Op::Add) return each([](Int x, Int y) { return static_cast<std::int32_t>(x + y); });
    if (op == Op::Sub) return each([](Int x, Int y) { return static_cast<std::int32_t>(x - y); });
    if (op == Op::Less) return each(std::less{});
    if (op == Op::LessEqual) return each(std::less_equal{});
  }
  switch (op) {
    case Op::And: return each(std::bit_and{});
    case Op::Or: return each(std::bit_or{});
    case Op::Equal: return each(std::equal_to{});
    case Op::Less:
    case Op::LessEqual: return each([=](Int x, Int y) { return compare_integers(op, from, x, y); });
    case Op::BitCast:
      if (is_float(to)) return each([to](Int x, Int) { return float_from_bits(to, x); });
      return each([to](Int x, Int) { return wrap_to(to, x); });
    case Op::Cast:
      if (to == DType::Bool) return each([](Int x, Int) { return x != 0; });
      if (to == DType::Int32) return each([](Int x, Int) { return static_cast<std::int32_t>(x); });
      if (to == DType::Float32 && from != DType::UInt64) return each([](Int x, Int) { return static_cast<float>(x); });
      if (is_float(to)) return each([=](Int x, Int) { return integer_to_float(from, to, x); });
      return each([to](Int x, Int) { return wrap_to(to, x); });
    default: return each([=](Int x, Int y) { return apply_integer(op, from, x, y); });
  }
}

/// Calls `visit` with the tensor's elements if they are of a type that weights commonly have.
template <typename Visit>
bool visit_common_elements(const Tensor& tensor, Visit visit) {
  switch (tensor.dtype()) {
    case DType::Float32: visit(tensor.elements<float>().data()); return true;
    case DType::Int8: visit(tensor.elements<std::int8_t>().data()); return true;
    case DType::UInt8: visit(tensor.elements<std::uint8_t>().data()); return true;
    case DType::Int32: visit(tensor.elements<std::int32_t>().data()); return true;
    default: return false;
  }
}

}  // namespace

void apply_lanes(Op op, DType from, DType to, const Lane* a, const Lane* b, Lanes result) {
  if (is_float(from)) {
    apply_to_floats(op, from, to, a, b, result);
  } else {
    apply_to_integers(op, from, to, a, b, result);
  }
}

void gather_lanes(const Tensor& source, const Lane* offsets, const Lane* active, Lanes result) {
  const auto size = static_cast<std::uint64_t>(source.size());
  const auto each = [&](auto read) {
    for (std::size_t i = 0; i < result.size(); ++i) {
      if (static_cast<std::uint64_t>(offsets[i].integer) < size) {
        put(result[i], read(offsets[i].integer));
      } else {
        expect(active[i].integer == 0, "a Load is out of range");
        result[i].integer = 0;
      }
    }
  };
  if (visit_common_elements(source, [&](const auto* data) { each([data](std::int64_t at) { return data[at]; }); })) {
    return;
  }
  if (is_float(source.dtype())) {
    each([&](std::int64_t at) { return source.float_at(at); });
  } else {
    each([&](std::int64_t at) { return source.integer_at(at); });
  }
}

void store_lanes(Lanes values, Tensor& target, std::int64_t first) {
  const auto store_plainly = [&]<typename Element>(Element* data) {
    for (const Lane& lane : values) {
      if constexpr (std::is_floating_point_v<Element>) {
        data[first++] = static_cast<Element>(lane.real);
      } else {
        data[first++] = static_cast<Element>(lane.integer);
      }
    }
  };
  if (visit_common_elements(target, store_plainly)) return;
  if (is_float(target.dtype())) {
    for (const Lane& lane : values) target.set_float(first++, lane.real);
  } else {
    for (const Lane& lane : values) target.set_integer(first++, lane.integer);
  }
}

}  // namespace webkiln
