#include "transpiler/custom/custom_operators.h"

#include <algorithm>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/guards.h"
#include "transpiler/custom/manifest.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

enum class AttributeKind : std::uint8_t { Number, String, Numbers, Strings };

AttributeKind kind_of(const CustomAttribute& attribute) {
  using enum AttributeKind;
  constexpr std::array<AttributeKind, std::variant_size_v<CustomAttribute>> kKinds = {Number,  Number,  String,
                                                                                      Numbers, Numbers, Strings};
  return kKinds[attribute.index()];
}

/// A node's value, as the kind of thing that its default is. An integer becomes a float where the default is one.
CustomAttribute conformed(const std::string& name, const CustomAttribute& given, const CustomAttribute& fallback) {
  const auto* integers = std::get_if<Integers>(&given);
  const auto* integer = std::get_if<std::int64_t>(&given);
  if (integer != nullptr && std::holds_alternative<double>(fallback)) return static_cast<double>(*integer);
  if (integers != nullptr && std::holds_alternative<std::vector<double>>(fallback)) {
    return std::vector<double>(integers->begin(), integers->end());
  }
  const bool is_any_list = fallback == CustomAttribute(Integers()) && kind_of(given) == AttributeKind::Strings;
  if (kind_of(given) != kind_of(fallback) && !is_any_list) {
    refuse("attribute \"{}\" is of another kind than its default in the manifest", name);
  }
  return given;
}

CustomAttributes attributes_of(const ManifestEntry& entry, const Call& call) {
  CustomAttributes attributes = entry.defaults;
  for (const auto& attribute : call.all_attributes()) {
    const std::string& name = attribute.first;
    // Tools and importers keep their own notes under such names.
    if (name.starts_with('_') && !entry.defaults.contains(name) && !entry.required.contains(name)) continue;
    const auto plain = [&]<typename Kind>(const Kind& value) -> CustomAttribute {
      if constexpr (std::is_same_v<Kind, Tensor> || std::is_same_v<Kind, Subgraph>) {
        refuse("attribute \"{}\" is a tensor or a graph, which a custom operator cannot take; make it an input", name);
      } else {
        return value;
      }
    };
    const CustomAttribute given = std::visit(plain, attribute.second);
    const auto fallback = entry.defaults.find(name);
    // A kernel can read what the manifest does not list. An expression cannot, so there it is a slip.
    if (entry.expression && fallback == entry.defaults.end() && !entry.required.contains(name)) {
      refuse("it has the attribute \"{}\", which {} does not list", name, entry.place);
    }
    attributes[name] = fallback == entry.defaults.end() ? given : conformed(name, given, fallback->second);
  }
  for (const std::string& name : entry.required) {
    if (!attributes.contains(name))
      refuse("it needs the attribute \"{}\", which has no default in {}", name, entry.place);
  }
  return attributes;
}

/// The type that holds all of these, and that is no narrower than Int32.
DType widest_type(const std::vector<DType>& types) {
  constexpr std::array kWidestFirst = {DType::Float64, DType::Float32, DType::Int64, DType::UInt64, DType::UInt32};
  const auto found = std::ranges::find_first_of(kWidestFirst, types);
  return found == kWidestFirst.end() ? DType::Int32 : *found;
}

/// Lowers one node.
class Use {
 public:
  Use(Builder& b, const ManifestEntry& entry, const Call& call)
      : b_(b), entry_(entry), call_(call), attributes_(attributes_of(entry, call)) {
    const std::vector<std::string>& names = entry.definition->inputs;
    if (call.inputs.size() != names.size()) {
      refuse("it has {} inputs, but {} lists {}: {}", call.inputs.size(), entry.place, names.size(), join(names, ", "));
    }
    for (std::size_t i = 0; i < names.size(); ++i) inputs_.push_back(call.input(i));
  }

  Results as_map() {
    const OutputRule& rule = entry_.outputs[0];
    const DType type = type_of(rule);
    std::vector<DType> types = {compute_type(type)};
    std::vector<Shape> shapes;
    for (const Value input : inputs_) {
      types.push_back(b_.type(input));
      shapes.push_back(b_.shape(input));
    }
    const Shape shape = rule.shape ? shape_of(rule) : broadcast_shapes(b_, shapes);
    const auto element = [&](const Index& index) {
      FormulaScope scope = scope_of_attributes(widest_type(types));
      for (std::size_t i = 0; i < inputs_.size(); ++i) {
        scope.numbers.emplace(entry_.definition->inputs[i], load_broadcast(b_, inputs_[i], index, shape));
      }
      return cast(compute_type(type), entry_.expression.value().evaluate(scope));
    };
    require_divisors_in(b_, shape, element);
    return Operand(b_.map(shape, element), type);
  }

  Results as_kernel() {
    std::vector<Value> outputs;
    std::vector<Operand> results;
    for (const OutputRule& rule : entry_.outputs) {
      outputs.push_back(b_.graph().new_value(compute_type(type_of(rule)), shape_of(rule)));
      results.emplace_back(outputs.back(), type_of(rule));
    }
    CustomCall call{.definition = entry_.definition, .attributes = attributes_};
    if (entry_.workgroups)
      call.workgroups = {.count = extent(entry_.workgroups->count), .size = entry_.workgroups->size};
    b_.add(Custom{std::make_shared<const CustomCall>(std::move(call))}, inputs_, outputs);
    return results;
  }

 private:
  [[nodiscard]] FormulaScope scope_of_attributes(DType arithmetic) const {
    FormulaScope scope{.arithmetic = arithmetic};
    const auto number = []<typename Number>(Number value) {
      return std::is_integral_v<Number> ? integer_constant(DType::Int64, static_cast<std::int64_t>(value))
                                        : float_constant(DType::Float64, static_cast<double>(value));
    };
    for (const auto& attribute : attributes_) {
      const auto add = [&]<typename Kind>(const Kind& value) {
        if constexpr (std::is_arithmetic_v<Kind>) {
          scope.numbers.emplace(attribute.first, number(value));
        } else if constexpr (std::is_same_v<Kind, Integers> || std::is_same_v<Kind, std::vector<double>>) {
          std::ranges::transform(value, std::back_inserter(scope.lists[attribute.first].emplace()), number);
        }
      };
      std::visit(add, attribute.second);
    }
    return scope;
  }

  Dim extent(const ManifestFormula& formula) {
    FormulaScope scope = scope_of_attributes(DType::Int32);
    for (std::size_t i = 0; i < inputs_.size(); ++i)
      scope.lists[entry_.definition->inputs[i]] = as_exprs(b_.shape(inputs_[i]));
    const Expr value = formula.evaluate(scope);
    const std::optional<Dim> dim = to_dim(is_float(value.type()) ? floor(value) : value);
    if (!dim) formula.complain({0, "this cannot be computed from dynamic extents; use integer arithmetic, or --shape"});
    b_.require(is_less(-1, *dim), "the manifest gives it the negative extent {}", {*dim});
    return max(*dim, 0);
  }

  [[nodiscard]] DType type_of(const OutputRule& rule) const {
    return rule.dtype ? *rule.dtype : call_.input_type(rule.like.value());
  }

  Shape shape_of(const OutputRule& rule) {
    if (!rule.shape) return b_.shape(inputs_[rule.like.value()]);
    Shape shape;
    for (const ManifestFormula& formula : *rule.shape) shape.push_back(extent(formula));
    return shape;
  }

  Builder& b_;
  const ManifestEntry& entry_;
  const Call& call_;
  CustomAttributes attributes_;
  std::vector<Value> inputs_;
};

}  // namespace

Operators read_custom_operators(const Reader& reader, const std::string& manifest) {
  Operators operators;
  for (const ManifestEntry& entry : read_manifest(reader, manifest)) {
    const auto lower = [entry](Builder& b, const Call& call) {
      Use use(b, entry, call);
      return entry.expression ? use.as_map() : use.as_kernel();
    };
    operators.push_back({entry.definition->name, lower, entry.domain});
  }
  return operators;
}

}  // namespace webkiln
