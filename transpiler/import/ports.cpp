#include "transpiler/import/ports.h"

#include <algorithm>
#include <set>

#include "transpiler/builder/elementwise.h"
#include "transpiler/import/limits.h"
#include "transpiler/import/strings.h"
#include "transpiler/interpreter/conversion.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

/// The bundle's API has no type narrower than a byte, and no bfloat16.
DType port_type(DType type) { return type == DType::Float16 ? type : compute_type(type); }

std::string describe(const std::vector<DeclaredExtent>& shape) {
  std::vector<std::string> extents;
  for (const DeclaredExtent& extent : shape) {
    extents.push_back(extent.value ? std::to_string(*extent.value) : extent.name.empty() ? "?" : extent.name);
  }
  return "[" + join(extents, ", ") + "]";
}

void require_known(const std::string& name, const std::set<std::string>& known, std::string_view option,
                   std::string_view kind) {
  if (known.contains(name)) return;
  fail(Fault::Usage, "{}: the model has no {} named \"{}\"; it has {}", option, kind, name,
       known.empty() ? "none" : "\"" + join({known.begin(), known.end()}, "\", \"") + "\"");
}

/// The extents that --const or --shape gives an input, or null. A negative one pins nothing.
const Integers* pins_of(const Declaration& input, const ImportOptions& options) {
  if (const auto data = options.constants.find(input.name); data != options.constants.end())
    return &data->second.shape();
  const auto shape = options.shapes.find(input.name);
  return shape == options.shapes.end() ? nullptr : &shape->second;
}

/// An axis of an input that the model leaves dynamic.
struct DynamicAxis {
  std::size_t position = 0;
  /// Axes of one key have one extent. It is a name, and how often that came before in the same input.
  std::pair<std::string, int> key;
  /// What its symbol is called: the model's name for it or, where that does not single it out, its input and position.
  std::string name;
  /// The model's name for it. The options take this one too.
  std::string declared_name;
};

/// An input of undeclared rank has the rank of its pins.
std::vector<DeclaredExtent> declared_shape(const Declaration& input, const ImportOptions& options) {
  const Integers* pins = pins_of(input, options);
  return input.shape.value_or(std::vector<DeclaredExtent>(pins != nullptr ? pins->size() : 0));
}

std::vector<DynamicAxis> dynamic_axes(const Declaration& input, const ImportOptions& options) {
  const std::vector<DeclaredExtent> shape = declared_shape(input, options);
  std::vector<DynamicAxis> axes;
  std::map<std::string, int> repeats;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis].value) continue;
    const std::string& name = shape[axis].name;
    const std::string place = axis == 0 && shape.size() >= 3 ? input.name + "_batch" : text("{}_{}", input.name, axis);
    const auto key = is_placeholder(name) ? std::pair(place, -1) : std::pair(name, repeats[name]++);
    axes.push_back({.position = axis, .key = key, .name = key.second == 0 ? name : place, .declared_name = name});
  }
  return axes;
}

using NamedExtents = std::map<std::string, std::int64_t>;

/// What --dim or --typical says of the axis, or null.
const NamedExtents::value_type* entry_for(const DynamicAxis& axis, const NamedExtents& option) {
  for (const std::string& name : {axis.declared_name, axis.name}) {
    if (const auto entry = option.find(name); entry != option.end()) return &*entry;
  }
  return nullptr;
}

bool fits(const Integers& pins, const std::vector<DeclaredExtent>& shape) {
  return std::ranges::equal(pins, shape, [](std::int64_t pin, const DeclaredExtent& extent) {
    return pin < 0 || extent.value.value_or(pin) == pin;
  });
}

/// Gives each dynamic axis of the inputs the number that pins it, or else a symbol.
class InputShapes {
 public:
  InputShapes(Graph& graph, const std::vector<Declaration>& inputs, const ImportOptions& options)
      : graph_(graph), options_(options) {
    for (const Declaration& input : inputs) {
      if (input.shape && input.shape->size() >= 2) batch_names_.insert(input.shape->front().name);
      note_options(input);
    }
    for (const Declaration& input : inputs) refuse_tuning_pinned(input);
  }

  Shape shape_for(const Declaration& input) {
    const Integers* pins = pins_of(input, options_);
    if (!input.shape && pins == nullptr) {
      refuse("its rank is not declared; give its shape, as in --shape {}=1x3x224x224", input.name);
    }
    Shape shape;
    for (const DeclaredExtent& extent : declared_shape(input, options_)) shape.emplace_back(extent.value.value_or(0));
    for (const DynamicAxis& axis : dynamic_axes(input, options_)) {
      const bool is_batch =
          (axis.position == 0 && shape.size() >= 2) || (axis.key.second == 0 && batch_names_.contains(axis.name));
      const bool has_pin = pins != nullptr && (*pins)[axis.position] >= 0;
      shape[axis.position] = has_pin ? (*pins)[axis.position] : extent_of(axis, is_batch);
    }
    return shape;
  }

 private:
  /// What the axes of one key share.
  struct Dimension {
    std::optional<Dim> extent;
    /// The option that made the extent a number, if one did.
    std::string_view pinned_by;
    std::optional<std::int64_t> typical;
  };

  Dim extent_of(const DynamicAxis& axis, bool is_batch) {
    Dimension& dimension = dimensions_[axis.key];
    if (!dimension.extent) {
      dimension.extent =
          graph_.new_symbol(axis.name, {.low = 0}, dimension.typical.value_or(is_batch ? 1 : kTypicalExtent));
    }
    return *dimension.extent;
  }

  /// What an option says of one axis holds for every axis that shares its key.
  void note_options(const Declaration& input) {
    const Integers* pins = pins_of(input, options_);
    const std::string_view option = options_.constants.contains(input.name) ? "--const" : "--shape";
    const std::string given =
        pins == nullptr ? "" : text("{} gives \"{}\" the shape {}", option, input.name, to_string(shape_of(*pins)));
    if (pins != nullptr && input.shape && !fits(*pins, *input.shape)) {
      fail(Fault::Usage, "{}, but the model declares {}", given, describe(*input.shape));
    }
    for (const DynamicAxis& axis : dynamic_axes(input, options_)) {
      Dimension& dimension = dimensions_[axis.key];
      const std::int64_t pin = pins == nullptr ? -1 : (*pins)[axis.position];
      if (const auto* dim = entry_for(axis, options_.dims)) {
        if (pin >= 0 && pin != dim->second)
          fail(Fault::Usage, "{}, which contradicts --dim {}={}", given, dim->first, dim->second);
        dimension = {.extent = dim->second, .pinned_by = "--dim"};
      } else if (pin >= 0 && !dimension.extent) {
        dimension = {.extent = pin, .pinned_by = option};
      } else if (const auto* typical = typical_entry(axis)) {
        dimension.typical = typical->second;
      }
    }
  }

  void refuse_tuning_pinned(const Declaration& input) const {
    for (const DynamicAxis& axis : dynamic_axes(input, options_)) {
      const auto* typical = typical_entry(axis);
      const std::string_view option = dimensions_.at(axis.key).pinned_by;
      // A placeholder stands for many axes, and tunes those of them that stay dynamic.
      if (typical == nullptr || option.empty() || (is_placeholder(typical->first) && option != "--dim")) continue;
      fail(Fault::Usage, "--typical: {} has pinned {}; give one or the other", option, typical->first);
    }
  }

  /// A name that an input repeats tunes only the first of those axes.
  [[nodiscard]] const NamedExtents::value_type* typical_entry(const DynamicAxis& axis) const {
    return entry_for(axis.key.second > 0 ? DynamicAxis{.name = axis.name} : axis, options_.typical);
  }

  Graph& graph_;
  const ImportOptions& options_;
  std::map<std::pair<std::string, int>, Dimension> dimensions_;
  /// Those that some input has on the first of its two or more axes.
  std::set<std::string> batch_names_;
};

DType declared_type(const Declaration& port) {
  if (const auto* unusable = std::get_if<Unusable>(&port.type)) refuse("{}", unusable->reason);
  return std::get<DType>(port.type);
}

Operand declare_input(Builder& b, const Declaration& input, InputShapes& shapes, const ImportOptions& options) {
  if (!input.is_tensor) refuse("it is a sequence, a map or an optional, but a bundle takes only tensors");
  if (std::holds_alternative<std::monostate>(input.type)) refuse("its element type is not declared");
  if (input.strings && input.strings->empty()) refuse("it holds strings, which only an encoder of ai.onnx.ml can read");
  const DType type = input.strings ? DType::Int64 : declared_type(input);
  const Shape shape = shapes.shape_for(input);
  check_tensor_limits(shape);
  const auto is_tuned = [&](const DynamicAxis& axis) { return entry_for(axis, options.typical) != nullptr; };
  if (std::ranges::any_of(dynamic_axes(input, options), is_tuned) &&
      estimate(element_count(shape)) > static_cast<double>(kMaxElements)) {
    fail(Fault::Usage, "--typical: input \"{}\" would be past the limit of 2^31 - 1 elements", input.name);
  }
  const auto data = options.constants.find(input.name);
  if (data == options.constants.end()) {
    const Port port{
        .name = input.name, .dtype = port_type(type), .strings = input.strings.value_or(std::vector<std::string>())};
    return {b.input(port, shape), type};
  }
  if (input.strings) fail(Fault::Usage, "--const: input \"{}\" holds strings, and not numbers", input.name);
  require_fit("--const", input.name, data->second, type);
  return {convert(b, b.constant(data->second), compute_type(type)), type};
}

}  // namespace

bool is_placeholder(const std::string& name) {
  return name.empty() || name == "?" || name == "*" || name == "-1" || name == "None" || name == "unknown" ||
         name == "dynamic";
}

void check_pinned_names(const std::vector<Declaration>& inputs, const ImportOptions& options) {
  std::set<std::string> names;
  std::set<std::string> dims;
  for (const Declaration& input : inputs) {
    names.insert(input.name);
    for (const DynamicAxis& axis : dynamic_axes(input, options)) dims.insert({axis.name, axis.declared_name});
  }
  dims.erase("");
  for (const auto& [name, shape] : options.shapes) require_known(name, names, "--shape", "input");
  for (const auto& [name, data] : options.constants) require_known(name, names, "--const", "input");
  for (const auto& [name, extent] : options.dims) require_known(name, dims, "--dim", "dynamic dimension");
  for (const auto& [name, value] : options.typical) {
    require_known(name, dims, "--typical", "dynamic dimension");
    if (value < 1) fail(Fault::Usage, "--typical: {} must be 1 or more, not {}", name, value);
  }
}

std::vector<Operand> declare_inputs(Builder& b, const std::vector<Declaration>& inputs, ImportOptions options) {
  // A scalar also stands for a tensor of one element.
  for (const Declaration& input : inputs) {
    const auto data = options.constants.find(input.name);
    if (data == options.constants.end() || !data->second.shape().empty() || !input.shape) continue;
    data->second = data->second.reshaped(Integers(input.shape->size(), 1));
  }
  InputShapes shapes(b.graph(), inputs, options);
  std::set<std::string> names;
  std::vector<Operand> operands;
  for (const Declaration& input : inputs) {
    try {
      if (!names.insert(input.name).second) refuse("it is declared twice");
      operands.push_back(declare_input(b, input, shapes, options));
    } catch (const Error& error) {
      if (error.fault() != Fault::Model) throw;
      refuse("input \"{}\": {}", input.name, error.what());
    }
  }
  return operands;
}

void declare_output(Builder& b, const Declaration& output, const Operand& operand) {
  if (operand.kind != Operand::Kind::Tensor) {
    refuse(
        "output \"{}\" is a sequence or an empty optional, but a bundle gives only tensors; choose other outputs "
        "with --output",
        output.name);
  }
  Value value = operand.value;
  if (b.graph()[value].has_other_strings) {
    refuse("output \"{}\" repeats strings of an input, but a bundle knows only those that the model names",
           output.name);
  }
  // No DType stands for strings.
  const bool is_declared = std::holds_alternative<DType>(output.type) ||
                           (std::holds_alternative<Unusable>(output.type) && !holds_strings(b, operand));
  const DType type = is_declared ? declared_type(output) : operand.type.value_or(b.type(value));
  if (compute_type(type) != b.type(value)) {
    refuse("output \"{}\" is declared as {}, but the graph computes {}", output.name, name_of(type),
           name_of(operand.type.value_or(b.type(value))));
  }
  b.set_origin({.name = output.name, .op_type = "Identity"});
  if (b.graph()[value].dtype != b.type(value)) value = elementwise(b, value, [](const Expr& x) { return x; });
  b.output({.name = output.name, .dtype = port_type(type), .strings = b.graph()[value].strings}, value);
}

}  // namespace webkiln
