#include "codegen/custom/shader_support.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "codegen/gpu/shader_form.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

using code::FunctionBuilder;

Expr number(FunctionBuilder& /*f*/, std::int64_t value) {
  return std::clamp<std::int64_t>(value, INT32_MIN, INT32_MAX);
}

/// As a parameter, so that nodes which differ only in an attribute share a shader.
Expr number(FunctionBuilder& f, double value) {
  Expr constant = float_constant(DType::Float32, value);
  if (value == 0 || unspellable_bits(constant)) return constant;
  return bit_cast(DType::Float32, f.local(f.parameter(std::bit_cast<std::int32_t>(static_cast<float>(value)))));
}

/// The entry that the function's argument picks, counting from the end if it is negative.
Expr entry_of(FunctionBuilder& f, const std::vector<Expr>& entries, DType type) {
  const Expr at = f.local(f.argument("at", code::kInt));
  const Expr position = select(less(at, 0), at + std::ssize(entries), at);
  Expr entry = integer_constant(type, 0);
  for (std::size_t i = 0; i < entries.size(); ++i) entry = select(equal(position, i), entries[i], entry);
  return entry;
}

class Accessors {
 public:
  Accessors(const code::Features& features, KernelWriter& writer, const KernelFile& kernel)
      : features_(features), writer_(writer), graph_(writer.graph()), kernel_(kernel) {}

  std::vector<code::Function> take() { return std::move(functions_); }

  void add_elements(const std::string& name, Value input) {
    const Dim count = element_count(graph_[input].shape);
    const Expr element = shader_form(graph_, graph_.load_flat(input, Dim::axis(0, count)));
    add(name + "_at", [&](FunctionBuilder& f) { return at_indices(element, {f.index_argument("at", count)}); });
  }

  void add_shape(const std::string& name, Value value) {
    const Shape& shape = graph_[value].shape;
    add(name + "_shape", [&](FunctionBuilder& f) { return entry_of(f, as_exprs(shape), DType::Int32); });
    add(name + "_rank", [&](FunctionBuilder&) { return std::ssize(shape); });
    add(name + "_size", [&](FunctionBuilder&) { return element_count(shape); });
  }

  template <typename Number>
    requires std::is_arithmetic_v<Number>
  void add_attribute(const std::string& name, Number value) {
    add(name + "_value", [&](FunctionBuilder& f) { return number(f, value); });
  }

  template <typename Number>
    requires std::is_arithmetic_v<Number>
  void add_attribute(const std::string& name, const std::vector<Number>& values) {
    add(name + "_at", [&](FunctionBuilder& f) {
      std::vector<Expr> entries;
      entries.reserve(values.size());
      for (const Number value : values) entries.push_back(number(f, value));
      return entry_of(f, entries, std::is_integral_v<Number> ? DType::Int32 : DType::Float32);
    });
    add(name + "_size", [&](FunctionBuilder&) { return std::ssize(values); });
  }

  // Shaders have no strings.
  static void add_attribute(const std::string& /*name*/, const std::string& /*value*/) {}
  static void add_attribute(const std::string& /*name*/, const std::vector<std::string>& /*values*/) {}

 private:
  void add(const std::string& name, const std::function<Expr(FunctionBuilder&)>& result) {
    if (!is_identifier(name) || kernel_.text.find(name) == std::string::npos) return;
    functions_.push_back(
        build_function(features_, writer_, name, [&](FunctionBuilder& f) { f.return_value(f.scalar(result(f))); }));
  }

  const code::Features& features_;
  KernelWriter& writer_;
  const Graph& graph_;
  const KernelFile& kernel_;
  std::vector<code::Function> functions_;
};

}  // namespace

std::optional<std::string> custom_shader_refusal(const Graph& graph, const Node& node, Language language) {
  const auto* custom = node.as<Custom>();
  if (custom == nullptr) return std::nullopt;
  if (custom->call->kernel(language) == nullptr) {
    return text("the custom operator has no {} kernel", language == Language::Wgsl ? "webgpu" : "webgl");
  }
  const auto is_double = [&](Value value) { return graph[value].dtype == DType::Float64; };
  if (std::ranges::any_of(node.inputs, is_double) || std::ranges::any_of(node.outputs, is_double)) {
    return "GPUs have no float64";
  }
  return std::nullopt;
}

std::vector<code::Function> accessors_of(const code::Features& features, KernelWriter& writer, const Node& node,
                                         const KernelFile& kernel) {
  const CustomCall& call = *node.as<Custom>()->call;
  Accessors accessors(features, writer, kernel);
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    accessors.add_elements(call.definition->inputs[i], node.inputs[i]);
    accessors.add_shape(call.definition->inputs[i], node.inputs[i]);
  }
  for (std::size_t i = 0; i < node.outputs.size(); ++i)
    accessors.add_shape(call.definition->outputs[i], node.outputs[i]);
  for (const auto& attribute : call.attributes) {
    std::visit([&](const auto& value) { accessors.add_attribute(attribute.first, value); }, attribute.second);
  }
  return accessors.take();
}

code::Function element_function(const Graph& graph, const Node& node, std::size_t output) {
  return {.name = node.as<Custom>()->call->definition->outputs[output] + "_at",
          .arguments = {{code::kInt, code::Variable{.name = "at"}}},
          .result = {legal_type(graph[node.outputs[output]].dtype, IntegerWidth::Only32)}};
}

std::string shader_text(const KernelFile& kernel, const std::string& function, const std::string& head) {
  if (kernel.text.find(function) == std::string::npos) {
    fail(Fault::Model, "{}:1: the kernel must define `{}`", kernel.path, head);
  }
  // With a space before each @, nothing can be taken for a mark.
  return replace_all(kernel.text, "@", " @") + "\n";
}

}  // namespace webkiln
