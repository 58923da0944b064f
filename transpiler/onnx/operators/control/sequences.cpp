#include <algorithm>

#include "transpiler/builder/control.h"
#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/limits.h"
#include "transpiler/import/operations/sequences.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {
namespace {

using Kind = Operand::Kind;

Operand sequence_input(const Call& call) {
  Operand sequence = call.operand(0);
  if (sequence.kind != Kind::Sequence && sequence.kind != Kind::Stack) refuse("the first input must be a sequence");
  return sequence;
}

Dim length_of(const Builder& b, const Operand& sequence) {
  return sequence.kind == Kind::Stack ? b.shape(sequence.value)[0] : Dim(std::ssize(sequence.items));
}

/// The position that an input gives, or else `last`, counted from the front and checked to be at most `last`.
Dim position_input(Builder& b, const Call& call, std::size_t input, const Dim& length, const Dim& last) {
  const Dim given = call.has_input(input) ? integer_input(b, call, input) : last;
  const Dim position = given + is_less(given, 0) * length;
  b.require(is_less(-1, position) * is_less(position, last + 1), "position {} is outside a sequence of {}",
            {given, length});
  return position;
}

Results lower_sequence_empty(Builder& /*b*/, const Call& /*call*/) { return Operand::sequence({}); }

Results lower_sequence_construct(Builder& b, const Call& call) {
  common_type(b, call.all_inputs());
  return Operand::sequence(call.inputs);
}

Results lower_sequence_length(Builder& b, const Call& call) {
  return reshape(b, b.vector_of({length_of(b, sequence_input(call))}), {});
}

/// One of items that may differ in their extents.
Value choose_item(Builder& b, const std::vector<Operand>& items, const Dim& position) {
  // Each item adds a case to one expression, and the time to simplify it grows much faster than their number.
  constexpr std::size_t kMostChoices = 256;
  if (items.size() > kMostChoices) {
    refuse("among more than {} items of different shapes, the position must be known at compile time", kMostChoices);
  }
  Shape shape = b.shape(items[0].value);
  for (std::int64_t i = 1; i < std::ssize(items); ++i) {
    const Shape& other = b.shape(items[i].value);
    if (other.size() != shape.size()) refuse("the items differ in rank, so the position must be known at compile time");
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      shape[axis] = shape[axis] + is_equal(position, i) * (other[axis] - b.shape(items[0].value)[axis]);
    }
  }
  return b.map(shape, [&](const Index& index) {
    Expr element = b.load(items[0].value, index);
    for (std::int64_t i = 1; i < std::ssize(items); ++i) {
      element = branch(equal(position, i), b.load(items[i].value, index), element);
    }
    return element;
  });
}

Operand item_at(Builder& b, const Operand& sequence, const Dim& position) {
  if (sequence.kind == Kind::Sequence) {
    const std::vector<Operand>& items = sequence.items;
    if (position.is_constant()) return items[position.constant()];
    const auto differs = [&](const Operand& item) { return b.shape(item.value) != b.shape(items[0].value); };
    if (std::ranges::any_of(items, differs)) return Operand(choose_item(b, items, position), items[0].type);
  }
  const Operand slices = as_stack(b, sequence, sequence);
  return Operand(b.map(part(b.shape(slices.value), 1),
                       [&](const Index& index) { return b.load(slices.value, inserted(index, 0, position)); }),
                 slices.type);
}

Results lower_sequence_at(Builder& b, const Call& call) {
  const Operand sequence = sequence_input(call);
  const Dim length = length_of(b, sequence);
  if (length == Dim(0)) refuse("the sequence is empty");
  return item_at(b, sequence, position_input(b, call, 1, length, length - 1));
}

Results lower_sequence_map(Builder& b, const Call& call) {
  const Subgraph& body = call.subgraph("body");
  if (body.input_count != call.inputs.size()) refuse("the body must have as many inputs as the node");
  Dim length = length_of(b, sequence_input(call));
  for (const Operand& input : call.operands()) {
    if (input.kind != Kind::Tensor) length = unify(b, length, length_of(b, input), "the sequences' lengths");
  }
  const auto apply = [&](const Dim& position) {
    std::vector<Operand> items = call.inputs;
    for (Operand& item : items) {
      if (item.kind != Kind::Tensor) item = item_at(b, item, position);
    }
    items = body.build(items);
    if (!std::ranges::all_of(items, [](const Operand& item) { return item.kind == Kind::Tensor; })) {
      refuse("the body must give tensors");
    }
    return items;
  };
  std::vector<Operand> results(body.output_count, Operand::sequence({}));
  if (length == Dim(0)) return results;
  if (call.inputs[0].kind == Kind::Sequence) {
    for (std::int64_t position = 0; position < std::ssize(call.inputs[0].items); ++position) {
      const std::vector<Operand> items = apply(position);
      for (std::size_t i = 0; i < items.size(); ++i) results[i].items.push_back(items[i]);
    }
    return results;
  }
  const Pass stacks = loop(b, length, {}, [&](const Dim& position, const std::vector<Value>& /*carried*/) {
    return Pass{.stacked = values_in(results = apply(position))};
  });
  for (std::size_t i = 0; i < results.size(); ++i) results[i] = stack_of(stacks.stacked[i], results[i].type);
  return results;
}

/// The Stack whose slice i is slice `source(i)` of `stack`.
Operand rearranged(Builder& b, const Operand& stack, const Dim& length, const std::function<Dim(const Dim&)>& source) {
  return stack_of(b.map(replaced(b.shape(stack.value), 0, length),
                        [&](const Index& index) { return b.load(stack.value, replaced(index, 0, source(index[0]))); }),
                  stack.type);
}

Results lower_sequence_insert(Builder& b, const Call& call) {
  Operand sequence = sequence_input(call);
  const Operand item(call.input(1), call.input_type(1));
  const Dim length = length_of(b, sequence);
  const Dim position = position_input(b, call, 2, length, length);
  if (sequence.kind == Kind::Sequence && position.is_constant()) {
    sequence.items.insert(sequence.items.begin() + position.constant(), item);
    return sequence;
  }
  const Value slices = as_stack(b, sequence, Operand::sequence({item})).value;
  Operand appended = stack_of(append_slice(b, slices, item.value), item.type);
  if (!call.has_input(2)) return appended;
  return rearranged(b, appended, length + 1,
                    [&](const Dim& i) { return choose(is_equal(i, position), length, i - is_less(position, i)); });
}

Results lower_sequence_erase(Builder& b, const Call& call) {
  Operand sequence = sequence_input(call);
  const Dim length = length_of(b, sequence);
  if (length == Dim(0)) refuse("the sequence is empty");
  const Dim position = position_input(b, call, 1, length, length - 1);
  if (sequence.kind == Kind::Sequence && position.is_constant()) {
    sequence.items.erase(sequence.items.begin() + position.constant());
    return sequence;
  }
  return rearranged(b, as_stack(b, sequence, sequence), length - 1,
                    [&](const Dim& i) { return i + 1 - is_less(i, position); });
}

/// The lengths of the pieces, if their number is known now and is small enough to list them.
std::optional<std::vector<Dim>> piece_lengths(Builder& b, const Call& call, const Dim& extent, const Dim& piece) {
  if (call.has_input(1) && b.rank(call.input(1)) > 0) return b.dims_of(call.input(1), {.low = 0});
  const Dim count = ceil_div(extent, piece);
  if (!count.is_constant() || count.constant() > kMaxListLength) return std::nullopt;
  std::vector<Dim> lengths;
  for (std::int64_t i = 0; i < count.constant(); ++i) lengths.push_back(min(piece, extent - piece * i));
  return lengths;
}

Results lower_split_to_sequence(Builder& b, const Call& call) {
  const Value x = call.input(0);
  const Shape& shape = b.shape(x);
  const int axis = axis_of(call, b.rank(x), 0);
  const bool keep_axis = call.flag("keepdims", true) || call.has_input(1);
  const bool has_piece = call.has_input(1) && b.rank(call.input(1)) == 0;
  const Dim piece = has_piece ? b.dims_of(call.input(1), {.low = 1})[0] : 1;
  const std::optional<std::vector<Dim>> lengths = piece_lengths(b, call, shape[axis], piece);
  if (!lengths) {
    b.require(
        is_equal(mod(shape[axis], piece), 0),
        text("pieces must be equal if their number depends on the run or passes {}, but {{}} does not divide {{}}",
             kMaxListLength),
        {piece, shape[axis]});
    const Shape split = inserted(replaced(shape, axis, piece), axis, floor_div(shape[axis], piece));
    return stack_of(move_axis(b, keep_axis ? reshape(b, x, split) : x, axis, 0), call.input_type(0));
  }
  std::vector<Operand> items;
  Dim start = 0;
  for (const Dim& length : *lengths) start = start + length;
  unify(b, start, shape[axis], "the pieces' total and the extent");
  start = 0;
  for (const Dim& length : *lengths) {
    const Value item = slice(b, x, axis, start, length);
    items.emplace_back(keep_axis ? item : reshape(b, item, removed(shape, axis)), call.input_type(0));
    start = start + length;
  }
  return Operand::sequence(std::move(items));
}

Results lower_concat_from_sequence(Builder& b, const Call& call) {
  const Operand sequence = sequence_input(call);
  const bool new_axis = call.flag("new_axis");
  if (sequence.kind == Kind::Sequence) {
    if (sequence.items.empty()) refuse("the sequence is empty");
    const std::vector<Value> items = values_in(sequence.items);
    const int axis = axis_of(call, b.rank(items[0]) + static_cast<int>(new_axis));
    return Operand(new_axis ? stack(b, items, axis) : concat(b, items, axis), sequence.items[0].type);
  }
  const int axis = axis_of(call, b.rank(sequence.value) - static_cast<int>(!new_axis));
  const Value moved = move_axis(b, sequence.value, 0, axis);
  if (new_axis) return Operand(moved, sequence.type);
  const Shape& shape = b.shape(moved);
  return Operand(reshape(b, moved, replaced(removed(shape, axis), axis, shape[axis] * shape[axis + 1])), sequence.type);
}

Results lower_optional(Builder& /*b*/, const Call& call) { return call.operand(0); }

Results lower_optional_has_element(Builder& b, const Call& call) {
  return filled(b, {}, number(DType::Bool, call.operand(0).kind == Kind::Absent ? 0 : 1));
}

Results lower_optional_get_element(Builder& /*b*/, const Call& call) {
  if (call.operand(0).kind == Kind::Absent) refuse("the optional holds nothing");
  return call.operand(0);
}

}  // namespace

Operators sequence_operators() {
  return {
      {"ConcatFromSequence", lower_concat_from_sequence},
      {"Optional", lower_optional},
      {"OptionalGetElement", lower_optional_get_element},
      {"OptionalHasElement", lower_optional_has_element},
      {"SequenceAt", lower_sequence_at},
      {"SequenceConstruct", lower_sequence_construct},
      {"SequenceEmpty", lower_sequence_empty},
      {"SequenceErase", lower_sequence_erase},
      {"SequenceInsert", lower_sequence_insert},
      {"SequenceLength", lower_sequence_length},
      {"SequenceMap", lower_sequence_map},
      {"SplitToSequence", lower_split_to_sequence},
  };
}

}  // namespace webkiln
