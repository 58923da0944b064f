#include <bit>

#include "transpiler/builder/elementwise.h"
#include "transpiler/import/arguments.h"
#include "transpiler/onnx/operators/attributes.h"
#include "transpiler/onnx/operators/families.h"

// Small codes packed into words. A group of codes is the digits of a number, and the numbers' bits follow each other
// through the words, lowest first.

namespace webkiln {
namespace {

struct Grouping {
  explicit Grouping(const Call& call) {
    constexpr std::int64_t kCodeBits = 8;
    if (call.has("bits")) {
      const std::int64_t bits = call.integer("bits");
      if (bits < 1 || bits > kCodeBits) refuse("bits is {}, but must be from 1 to {}", bits, kCodeBits);
      radix = std::int64_t{1} << bits;
    } else {
      radix = call.integer("radix");
      size = call.integer("group_size");
    }
    if (radix < 2 || radix > 1 << kCodeBits || size < 1) refuse("the radix must be 2 to 256, and a group not empty");
    std::int64_t numbers = 1;
    for (std::int64_t digit = 0; digit < size; ++digit) {
      if (numbers > INT64_MAX / radix) refuse("{} digits of radix {} do not fit 63 bits", size, radix);
      place_values.push_back(numbers);
      numbers *= radix;
    }
    width = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(numbers - 1)));
    type = width < 32 ? DType::UInt32 : DType::UInt64;
  }

  [[nodiscard]] Dim words_for(const Dim& codes, int word_bits) const {
    return ceil_div(ceil_div(codes, size) * width, word_bits);
  }

  Value place_value_table(Builder& b) const { return b.constant(Tensor::of_integers(type, {size}, place_values)); }

  std::int64_t radix = 0;
  std::int64_t size = 1;
  Integers place_values;
  /// The bits of a group's number, and a type that holds them.
  int width = 0;
  DType type = DType::UInt32;
};

int word_bits_of(DType type) {
  if (type != DType::UInt8 && type != DType::UInt32) refuse("words must be uint8 or uint32, not {}", name_of(type));
  return bit_width(type);
}

/// The bits along `axis`, which come `from_bits` to an element, cut anew into `count` elements of `to_bits`.
Value regrouped(Builder& b, Value source, int axis, int from_bits, int to_bits, const Dim& count, DType type) {
  return b.map(replaced(b.shape(source), axis, count), [&](const Index& index) {
    return b.reduce(Op::Add, {to_bits}, [&](const Index& bit) {
      const Dim offset = index[axis] * to_bits + bit[0];
      const Dim holder = floor_div(offset, from_bits);
      const Expr value = cast(type, (b.load(source, replaced(index, axis, holder)) >> mod(offset, from_bits)) & 1);
      return branch(less(holder, b.shape(source)[axis]), value << bit[0], number(type, 0));
    });
  });
}

Results lower_pack(Builder& b, const Call& call) {
  const Grouping grouping(call);
  const Value codes = call.input(0);
  if (call.input_type(0) != DType::UInt8) refuse("codes must be uint8, not {}", name_of(call.input_type(0)));
  const int axis = axis_of(call, b.rank(codes), -1);
  const Dim& count = b.shape(codes)[axis];
  const Value places = grouping.place_value_table(b);
  const Value numbers = b.map(replaced(b.shape(codes), axis, ceil_div(count, grouping.size)), [&](const Index& index) {
    return b.reduce(Op::Add, {grouping.size}, [&](const Index& digit) {
      const Dim at = index[axis] * grouping.size + digit[0];
      const Expr term = cast(grouping.type, b.load(codes, replaced(index, axis, at))) * b.load(places, digit);
      return branch(less(at, count), term, number(grouping.type, 0));
    });
  });
  const DType type = type_attribute(call, "output_type", DType::UInt8);
  const int word_bits = word_bits_of(type);
  return Operand(regrouped(b, numbers, axis, grouping.width, word_bits, grouping.words_for(count, word_bits), type),
                 type);
}

Results lower_unpack(Builder& b, const Call& call) {
  const Grouping grouping(call);
  const Value words = call.input(0);
  const int word_bits = word_bits_of(call.input_type(0));
  const int axis = axis_of(call, b.rank(words), -1);
  const Dim count = integer_input(b, call, 1, {.low = 0});
  unify(b, b.shape(words)[axis], grouping.words_for(count, word_bits), "the words given and the words needed");
  const Value numbers =
      regrouped(b, words, axis, word_bits, grouping.width, ceil_div(count, grouping.size), grouping.type);
  const Value places = grouping.place_value_table(b);
  const Value codes = b.map(replaced(b.shape(words), axis, count), [&](const Index& index) {
    const Expr group = b.load(numbers, replaced(index, axis, floor_div(index[axis], grouping.size)));
    return cast(DType::UInt8, group / b.load(places, Index{mod(index[axis], grouping.size)}) % grouping.radix);
  });
  return Operand(codes, DType::UInt8);
}

}  // namespace

Operators packing_operators() { return {{"Pack", lower_pack}, {"Unpack", lower_unpack}}; }

}  // namespace webkiln
