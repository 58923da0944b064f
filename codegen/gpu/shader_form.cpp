#include "codegen/gpu/shader_form.h"

#include <bit>
#include <cmath>
#include <limits>

#include "codegen/gpu/shader_math.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

Expr element_from_words(const Expr& element, DType storage) {
  const Expr& offset = element.operand(0);
  const auto word_at = [&](const Expr& at) { return load(element->source, DType::UInt32, {at}); };
  const int width = bit_width(storage);
  // `shader_refusal` has seen to it that the high word adds nothing.
  if (width == 64) return cast(element.type(), word_at(offset * 2));

  const int per_word = 32 / width;
  // A guarded offset may be negative where it is not read, and only flooring keeps it a Dim.
  const Expr word_index = offset.op() == Op::Index ? Expr(floor_div(offset->dim, per_word)) : offset / per_word;
  const Expr bits_above = (per_word - 1 - (offset - word_index * per_word)) * width;
  const Expr at_top = word_at(word_index) << cast(DType::UInt32, bits_above);
  if (storage == DType::BFloat16) return bit_cast(DType::Float32, at_top >> 16 << 16);
  const bool is_signed = is_integer(storage) && !is_unsigned(storage);
  return cast(element.type(), (is_signed ? cast(DType::Int32, at_top) : at_top) >> (32 - width));
}

Expr from_legal(const Graph& graph, const Expr& legal) {
  return rewrite(legal, [&](const Expr& expr) -> std::optional<Expr> {
    if (expr.op() != Op::Load) return with_portable_math(expr);
    const ValueInfo& source = graph[expr->source];
    return is_read_by_word(source) ? std::optional(element_from_words(expr, source.dtype)) : std::nullopt;
  });
}

}  // namespace

Expr shader_form(const Graph& graph, const Expr& expr) {
  return from_legal(graph, legalize(graph, expr, IntegerWidth::Only32));
}

LoopNest shader_nest(const Graph& graph, const Node& map) {
  return shader_nests(graph, {map.as<Map>()->body}, graph[map.outputs[0]].shape).front();
}

std::vector<LoopNest> shader_nests(const Graph& graph, std::vector<Expr> bodies, const Shape& shape) {
  for (Expr& body : bodies) body = legalize(graph, body, IntegerWidth::Only32);
  std::vector<LoopNest> nests = coalesce(bodies, shape);
  for (LoopNest& nest : nests) nest.body = from_legal(graph, nest.body);
  return nests;
}

bool shader_has_vector_form(Op op, DType from) { return is_float(from) || (op != Op::Div && op != Op::Rem); }

bool is_read_by_word(const ValueInfo& source) {
  return source.constant && bit_width(source.dtype) != 32 && source.dtype != DType::Float16;
}

std::optional<std::uint32_t> unspellable_bits(const Expr& constant) {
  const auto value = static_cast<float>(constant->real);
  // The shortest digits of the largest float lie just past it: WGSL refuses them, and GLSL reads an infinity.
  const bool is_largest = std::fabs(value) == std::numeric_limits<float>::max();
  if (value == 0 || (std::isnormal(value) && !is_largest)) return std::nullopt;
  return std::bit_cast<std::uint32_t>(value);
}

}  // namespace webkiln
