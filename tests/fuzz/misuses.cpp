#include "tests/fuzz/misuses.h"

#include <algorithm>
#include <functional>

namespace webkiln {
namespace {

using Kind = Operand::Kind;

/// What a dynamic extent of the model becomes.
constexpr std::int64_t kSomeExtent = 4;

Argument argument_of(Builder& b, const Operand& operand) {
  Argument argument{.kind = operand.kind};
  for (const Operand& item : operand.items) argument.items.push_back(argument_of(b, item));
  if (operand.kind != Kind::Tensor && operand.kind != Kind::Stack) return argument;
  Integers shape;
  for (const Dim& extent : b.shape(operand.value)) {
    shape.push_back(std::max<std::int64_t>(evaluate(extent, [](const Atom&) { return kSomeExtent; }), 0));
  }
  const std::optional<Tensor> constant = b.constant_of(operand.value);
  argument.is_constant = constant.has_value();
  argument.data = constant.value_or(Tensor(b.type(operand.value), shape));
  return argument;
}

/// Repeats or drops elements to fill the shape.
Tensor converted(const Tensor& source, DType type, const Integers& shape) {
  Tensor data(type, shape);
  for (std::int64_t i = 0; source.size() > 0 && i < data.size(); ++i) {
    const double element = source.float_at(i % source.size());
    if (is_float(type)) {
      data.set_float(i, element);
    } else {
      const auto whole = static_cast<std::int64_t>(std::min(1e9, std::max(-1e9, element)));
      data.set_integer(i, type == DType::Bool ? static_cast<std::int64_t>(whole != 0) : whole);
    }
  }
  return data;
}

void recast(Argument& argument, DType type, const Integers& shape) {
  argument.data = converted(*argument.data, type, shape);
}

Operand operand_in(Builder& b, const Argument& argument, std::vector<Tensor>& feeds) {
  Operand operand;
  if (argument.data && argument.is_constant) {
    operand = {b.constant(*argument.data), argument.data->dtype()};
  } else if (argument.data) {
    Shape shape = shape_of(argument.data->shape());
    if (argument.dynamic_axis) shape[*argument.dynamic_axis] = b.graph().new_symbol("n");
    const Tensor& data = *argument.data;
    const DType type = compute_type(data.dtype());
    feeds.push_back(type == data.dtype() ? data : converted(data, type, data.shape()));
    operand = b.input({.name = text("x{}", feeds.size()), .dtype = type}, shape);
  }
  operand.kind = argument.kind;
  for (const Argument& item : argument.items) operand.items.push_back(operand_in(b, item, feeds));
  return operand;
}

class Misuses {
 public:
  explicit Misuses(const Use& use) : use_(use) {
    for (std::size_t position = 0; position < use.arguments.size(); ++position) {
      change_presence(position);
      if (!use.arguments[position].data) continue;
      change_type(position);
      change_rank(position);
      change_extents(position);
    }
    for (const auto& [name, value] : use.call.attributes) change_attribute(name, value);
    add("one more output").call.outputs.push_back(true);
    add("the first version").call.version = 1;
    if (!use.arguments.empty()) add("one more input").arguments.push_back(use.arguments[0]);
  }

  std::vector<Use> all;

 private:
  Use& add(std::string change) {
    all.push_back(use_);
    all.back().change = std::move(change);
    return all.back();
  }

  Argument& changed(std::size_t position, std::string_view change) {
    return add(text("input {} {}", position, change)).arguments[position];
  }

  /// Changes one input alone and, since operators first compare their inputs, with all those that are `alike`.
  void change_alike(std::size_t position, const std::string& change, const std::function<bool(const Tensor&)>& alike,
                    const std::function<void(Argument&)>& apply) {
    apply(changed(position, change));
    const auto is_alike = [&](const Argument& other) { return other.data && alike(*other.data); };
    const auto first = std::ranges::find_if(use_.arguments, is_alike);
    if (&*first != &use_.arguments[position] || std::ranges::count_if(use_.arguments, is_alike) == 1) return;
    for (Argument& argument : add(text("input {} and its like {}", position, change)).arguments) {
      if (is_alike(argument)) apply(argument);
    }
  }

  void change_presence(std::size_t position) {
    const Argument& own = use_.arguments[position];
    add(text("only {} inputs", position)).arguments.resize(position);
    changed(position, "left out") = {};
    changed(position, "as an empty sequence") = {.kind = Kind::Sequence};
    if (own.kind != Kind::Tensor) {
      changed(position, "as a scalar") = {.kind = Kind::Tensor, .data = Tensor(DType::Float32, {})};
      return;
    }
    const Argument vector{.kind = Kind::Tensor, .data = Tensor(DType::Float32, {2})};
    changed(position, "as a sequence") = {.kind = Kind::Sequence, .items = {vector}};
    changed(position, own.is_constant ? "as data" : "as a constant").is_constant = !own.is_constant;
  }

  void change_type(std::size_t position) {
    const DType own = use_.arguments[position].data->dtype();
    for (const DType type : {DType::Bool, DType::UInt8, DType::Int32, DType::Int64, DType::Float32, DType::Float64}) {
      if (type == own) continue;
      change_alike(
          position, text("as {}", name_of(type)), [&](const Tensor& other) { return other.dtype() == own; },
          [&](Argument& argument) { recast(argument, type, argument.data->shape()); });
    }
  }

  void change_rank(std::size_t position) {
    const std::size_t own = use_.arguments[position].data->shape().size();
    for (std::size_t rank = 0; rank <= own + 1; ++rank) {
      // A Stack is made by a lowering, which gives it an axis.
      if (rank == own || (rank == 0 && use_.arguments[position].kind == Kind::Stack)) continue;
      change_alike(
          position, text("with rank {}", rank), [&](const Tensor& other) { return other.shape().size() == own; },
          [&](Argument& argument) {
            Integers shape = argument.data->shape();
            shape.resize(rank, 1);
            recast(argument, argument.data->dtype(), shape);
          });
    }
  }

  void change_extents(std::size_t position) {
    const Tensor& data = *use_.arguments[position].data;
    for (std::size_t axis = 0; axis < data.shape().size(); ++axis) {
      Argument& dynamic = changed(position, text("with axis {} dynamic", axis));
      dynamic.dynamic_axis = axis;
      dynamic.is_constant = false;
      for (const std::int64_t extent : {std::int64_t{0}, data.shape()[axis] - 1, data.shape()[axis] + 1}) {
        if (extent < 0) continue;
        Integers shape = data.shape();
        shape[axis] = extent;
        recast(changed(position, text("with {} on axis {}", extent, axis)), data.dtype(), shape);
      }
    }
  }

  void change_attribute(const std::string& name, const Attribute& value) {
    add(text("no {}", name)).call.attributes.erase(name);
    const auto set = [&](Attribute other, std::string_view shown) {
      add(text("{} = {}", name, shown)).call.attributes.at(name) = std::move(other);
    };
    if (std::holds_alternative<std::int64_t>(value)) {
      // As element types, these are none, float, uint8, int64 and bool.
      for (const std::int64_t number : {-1, 0, 1, 2, 7, 9}) set(number, std::to_string(number));
    } else if (const auto* list = std::get_if<Integers>(&value); list != nullptr && !list->empty()) {
      Integers longer = *list;
      longer.push_back(list->back());
      for (const Integers& other : {Integers(), Integers(list->begin() + 1, list->end()), longer,
                                    Integers(list->size(), 0), Integers(list->size(), -1), Integers(list->size(), 7)}) {
        set(other, to_string(shape_of(other)));
      }
    }
  }

  const Use& use_;
};

}  // namespace

Use use_of(Builder& b, const Call& call) {
  Use use{.call = call};
  for (const Operand& input : call.inputs) use.arguments.push_back(argument_of(b, input));
  return use;
}

Call call_in(Builder& b, const Use& use, std::vector<Tensor>& feeds) {
  Call call = use.call;
  call.inputs.clear();
  for (const Argument& argument : use.arguments) call.inputs.push_back(operand_in(b, argument, feeds));
  return call;
}

std::vector<Use> misuses_of(const Use& use) { return Misuses(use).all; }

}  // namespace webkiln
