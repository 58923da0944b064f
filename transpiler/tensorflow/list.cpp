#include "transpiler/tensorflow/list.h"

#include <algorithm>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/guards.h"
#include "transpiler/builder/movement.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/indexing.h"
#include "transpiler/tensorflow/families.h"
#include "transpiler/tensorflow/types.h"

// The operators on a tensor array take a handle first and a "flow" last, which orders them. The flow carries the items.

namespace webkiln::tensorflow {
namespace {

Operand new_list(Builder& b, const Dim& length, const std::optional<Integers>& item_shape, DType type) {
  const Operand blank = Operand::sequence({filled(b, {length}, number(type, 0))});
  const bool is_known = item_shape && std::ranges::all_of(*item_shape, [](std::int64_t extent) { return extent >= 0; });
  return is_known ? zeroed_list(b, blank, shape_of(*item_shape), type) : blank;
}

Operand list_of(const Call& call) {
  if (!call.type.starts_with("TensorArray")) return call.operand(0);
  call.ignore_inputs({0});
  return call.operand(call.inputs.size() - 1);
}

Value items_of(const Builder& b, const Operand& list) {
  if (is_blank_list(list)) refuse("it reads a list to which nothing was written, and whose items have no known shape");
  if (list.kind != Operand::Kind::Tensor || b.rank(list.value) == 0) refuse("it is not given a list");
  return list.value;
}

/// The items of the list, ready to be joined by ones of this shape.
Value items_for_writing(Builder& b, const Call& call, const Shape& item_shape, DType type) {
  const Operand list = list_of(call);
  if (is_blank_list(list)) return zeroed_list(b, list, item_shape, type);
  const Value items = items_of(b, list);
  const Shape held = part(b.shape(items), 1);
  if (held.size() != item_shape.size()) {
    refuse("the items of a list must have one shape, but are {} and {}", to_string(held), to_string(item_shape));
  }
  for (std::size_t axis = 0; axis < held.size(); ++axis) {
    unify(b, held[axis], item_shape[axis], "the extents of a list's items");
  }
  return items;
}

Results lower_array(Builder& b, const Call& call) {
  if (call.flag("dynamic_size")) refuse("a tensor array that grows is not supported; give it a fixed size");
  const auto item_shape = call.has("element_shape") ? std::optional(call.integers("element_shape")) : std::nullopt;
  const Operand list =
      new_list(b, integer_input(b, call, 0, {.low = 0}), item_shape, dtype_named(call.string("dtype")));
  return {filled(b, {}, 0), list};
}

Results lower_reserve(Builder& b, const Call& call) {
  // A scalar stands for an unknown rank.
  const auto item_shape = b.rank(call.input(0)) == 1 ? static_shape(list_input(b, call, 0)) : std::nullopt;
  return new_list(b, integer_input(b, call, 1, {.low = 0}), item_shape, dtype_named(call.string("element_dtype")));
}

// An operator that reads a list is also told the shape of its items, which is known here from the items themselves.

Results lower_all_items(Builder& b, const Call& call) {
  call.ignore_inputs({1});
  return items_of(b, call.operand(0));
}

Results lower_length(Builder& b, const Call& call) {
  const Operand list = list_of(call);
  return filled(b, {}, b.shape(is_blank_list(list) ? list.items[0].value : items_of(b, list))[0]);
}

Results lower_read(Builder& b, const Call& call) {
  call.ignore_inputs({2});
  return gather(b, items_of(b, list_of(call)), call.input(1), 0);
}

Results lower_write(Builder& b, const Call& call) {
  const Value item = call.input(2);
  const Value items = items_for_writing(b, call, b.shape(item), b.type(item));
  common_type(b, {items, item});
  require_between(b, call.input(1), 0, b.shape(items)[0] - 1, "the index");
  const Expr place = scalar_input(b, call, 1);
  return b.map(b.shape(items), [&](const Index& index) {
    return select(equal(place, index[0]), b.load(item, part(index, 1)), b.load(items, index));
  });
}

Results lower_scatter(Builder& b, const Call& call) {
  const Value places = ranked_input(b, call, 1, 1);
  const Value updates = ranked_input(b, call, 2, 1, kMaxRank);
  const Value items = items_for_writing(b, call, part(b.shape(updates), 1), b.type(updates));
  return scatter_nd(b, items, reshape(b, places, {b.shape(places)[0], 1}), updates);
}

}  // namespace

bool is_blank_list(const Operand& operand) {
  return operand.kind == Operand::Kind::Sequence && operand.items.size() == 1;
}

Value zeroed_list(Builder& b, const Operand& blank, const Shape& item_shape, DType type) {
  return filled(b, joined({b.shape(blank.items[0].value), item_shape}), number(type, 0));
}

Operators list_operators() {
  return {
      {"TensorArrayGatherV3", lower_read},
      {"TensorArrayReadV3", lower_read},
      {"TensorArrayScatterV3", lower_scatter},
      {"TensorArraySizeV3", lower_length},
      {"TensorArrayV3", lower_array},
      {"TensorArrayWriteV3", lower_write},
      {"TensorListFromTensor", lower_all_items},
      {"TensorListGather", lower_read},
      {"TensorListGetItem", lower_read},
      {"TensorListLength", lower_length},
      {"TensorListReserve", lower_reserve},
      {"TensorListSetItem", lower_write},
      {"TensorListStack", lower_all_items},
  };
}

}  // namespace webkiln::tensorflow
