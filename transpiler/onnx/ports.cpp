#include "transpiler/onnx/ports.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "transpiler/builder/elementwise.h"
#include "transpiler/onnx/element_type.h"
#include "transpiler/onnx/limits.h"
#include "transpiler/onnx/string_tensors.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

/// For an axis that the model leaves unnamed.
std::string axis_name(const std::string& input, std::size_t axis, std::size_t rank) {
  return axis == 0 && rank >= 3 ? input + "_batch" : text("{}_{}", input, axis);
}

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

class InputShapes {
 public:
  InputShapes(Graph& graph, const std::vector<Declaration>& inputs, const ImportOptions& options)
      : graph_(graph), options_(options) {
    // An extent that is pinned for one input holds for every input that shares its name.
    for (const Declaration& input : inputs) {
      if (pinned(input) != nullptr && input.shape) static_cast<void>(shape_for(input, false));
      if (input.shape && input.shape->size() >= 2) batch_names_.insert(input.shape->front().name);
    }
  }

  Shape shape_for(const Declaration& input, bool with_symbols = true) {
    const Integers* pins = pinned(input);
    if (!input.shape && pins == nullptr) {
      refuse("its rank is not declared; give its shape, as in --shape {}=1x3x224x224", input.name);
    }
    const std::vector<DeclaredExtent> declared = input.shape ? *input.shape : std::vector<DeclaredExtent>(pins->size());
    if (pins != nullptr) check_pins(input.name, declared, *pins);
    Shape shape;
    std::map<std::string, int> repeats;
    for (std::size_t axis = 0; axis < declared.size(); ++axis) {
      const std::string& name = declared[axis].name;
      const std::string own_name = axis_name(input.name, axis, declared.size());
      const Key key = is_placeholder(name) ? Key{own_name, -1} : Key{name, repeats[name]++};
      if (declared[axis].value) {
        shape.emplace_back(*declared[axis].value);
      } else if (pins != nullptr && (*pins)[axis] >= 0) {
        extents_.emplace(key, shape.emplace_back((*pins)[axis]));
      } else if (options_.dims.contains(name) || options_.dims.contains(key.first)) {
        shape.emplace_back(options_.dims.at(options_.dims.contains(name) ? name : key.first));
      } else if (with_symbols) {
        const bool is_batch = (axis == 0 && declared.size() >= 2) || (key.second == 0 && batch_names_.contains(name));
        if (!extents_.contains(key)) extents_.emplace(key, new_symbol(key.second > 0 ? own_name : key.first, is_batch));
        shape.push_back(extents_.at(key));
      }
    }
    return shape;
  }

 private:
  /// A name, and how often it came before in the same input.
  using Key = std::pair<std::string, int>;

  Dim new_symbol(const std::string& name, bool is_batch) {
    const auto given = options_.typical.find(name);
    const std::int64_t usual = is_batch ? 1 : kTypicalExtent;
    return graph_.new_symbol(name, {.low = 0}, given == options_.typical.end() ? usual : given->second);
  }

  [[nodiscard]] const Integers* pinned(const Declaration& input) const {
    if (const auto data = options_.constants.find(input.name); data != options_.constants.end()) {
      return &data->second.shape();
    }
    const auto shape = options_.shapes.find(input.name);
    return shape == options_.shapes.end() ? nullptr : &shape->second;
  }

  void check_pins(const std::string& name, const std::vector<DeclaredExtent>& declared, const Integers& pins) const {
    const std::string given =
        text("{} gives \"{}\" the shape {}", options_.constants.contains(name) ? "--const" : "--shape", name,
             to_string(shape_of(pins)));
    bool fits = pins.size() == declared.size();
    for (std::size_t axis = 0; fits && axis < pins.size(); ++axis) {
      if (pins[axis] < 0) continue;
      fits = declared[axis].value.value_or(pins[axis]) == pins[axis];
      const auto dim = options_.dims.find(declared[axis].name);
      if (dim != options_.dims.end() && dim->second != pins[axis]) {
        fail(Fault::Usage, "{}, which contradicts --dim {}={}", given, dim->first, dim->second);
      }
    }
    if (!fits) fail(Fault::Usage, "{}, but the model declares {}", given, describe(declared));
  }

  Graph& graph_;
  const ImportOptions& options_;
  std::map<Key, Dim> extents_;
  /// Those that some input has on the first of its two or more axes.
  std::set<std::string> batch_names_;
};

/// Converting would wrap or truncate a value that an integer input cannot hold.
void require_fit(const std::string& name, const Tensor& data, DType type) {
  if (is_float(type) || data.dtype() == type) return;
  Tensor held(type, {});
  for (std::int64_t i = 0; i < data.size(); ++i) {
    const double value = data.float_at(i);
    const bool whole = !is_float(data.dtype()) || (value == std::trunc(value) && std::abs(value) < 0x1p63);
    if (whole) held.set_integer(0, data.integer_at(i));
    if (whole && held.float_at(0) == value) continue;
    fail(Fault::Usage, "--const gives \"{}\" the value {}, which {} cannot hold", name, value, name_of(type));
  }
}

Operand declare_input(Builder& b, const Declaration& input, InputShapes& shapes, const ImportOptions& options) {
  if (!input.is_tensor) refuse("it is a sequence, a map or an optional, but a bundle takes only tensors");
  const DType type = dtype_from_code(input.type_code);
  const Shape shape = shapes.shape_for(input);
  check_tensor_limits(shape);
  const auto is_tuned = [&](const Dim& extent) { return options.typical.contains(to_string(extent)); };
  if (std::ranges::any_of(shape, is_tuned) && estimate(element_count(shape)) > static_cast<double>(kMaxElements)) {
    fail(Fault::Usage, "--typical: input \"{}\" would be past the limit of 2^31 - 1 elements", input.name);
  }
  const auto data = options.constants.find(input.name);
  if (data == options.constants.end()) return {b.input({.name = input.name, .dtype = port_type(type)}, shape), type};
  require_fit(input.name, data->second, type);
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
  // An axis that repeats a name, or whose rank comes from --shape, is known by its input and position.
  std::set<std::string> by_position;
  for (const Declaration& input : inputs) {
    names.insert(input.name);
    const auto pins = options.shapes.find(input.name);
    const std::size_t rank = input.shape ? input.shape->size() : pins == options.shapes.end() ? 0 : pins->second.size();
    std::set<std::string> seen;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      if (!input.shape || (!(*input.shape)[axis].value && !seen.insert((*input.shape)[axis].name).second))
        by_position.insert(axis_name(input.name, axis, rank));
    }
    for (std::size_t axis = 0; input.shape && axis < input.shape->size(); ++axis) {
      const DeclaredExtent& extent = (*input.shape)[axis];
      if (!extent.name.empty()) dims.insert(extent.name);
      if (!extent.value && is_placeholder(extent.name)) dims.insert(axis_name(input.name, axis, input.shape->size()));
    }
  }
  for (const auto& [name, shape] : options.shapes) require_known(name, names, "--shape", "input");
  for (const auto& [name, data] : options.constants) require_known(name, names, "--const", "input");
  for (const auto& [name, extent] : options.dims) require_known(name, dims, "--dim", "dynamic dimension");
  dims.merge(by_position);
  for (const auto& [name, value] : options.typical) {
    require_known(name, dims, "--typical", "dynamic dimension");
    if (options.dims.contains(name)) fail(Fault::Usage, "--typical: --dim has pinned {}; give one or the other", name);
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
  const bool is_declared = output.type_code != 0 && !(output.type_code == kStringCode && holds_strings(b, operand));
  const DType type = is_declared ? dtype_from_code(output.type_code) : operand.type.value_or(b.type(value));
  if (compute_type(type) != b.type(value)) {
    refuse("output \"{}\" is declared as {}, but the graph computes {}", output.name, name_of(type),
           name_of(operand.type.value_or(b.type(value))));
  }
  b.set_origin({.name = output.name, .op_type = "Identity"});
  if (b.graph()[value].dtype != b.type(value)) value = elementwise(b, value, [](const Expr& x) { return x; });
  b.output({.name = output.name, .dtype = port_type(type), .strings = b.graph()[value].strings}, value);
}

}  // namespace webkiln
