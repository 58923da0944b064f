#include "transpiler/ir/print.h"

#include <array>

#include "transpiler/ir/custom.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/ir/op_traits.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

std::string node_text(const Expr& expr, const std::vector<std::string>& operands) {
  const std::string arguments = join(operands, ", ");
  switch (expr.op()) {
    case Op::Constant: return is_float(expr.type()) ? text("{:.7g}", expr->real) : std::to_string(expr->integer);
    case Op::Index: return to_string(expr->dim);
    case Op::Accumulator: return "accumulator";
    case Op::Load: return text("%{}[{}]", expr->source.id, arguments);
    case Op::Cast: return text("{}({})", name_of(expr.type()), arguments);
    case Op::Reduce:
      return text("reduce_{}({} < {}: {})", name_of(expr->combine), to_string(expr->dim), operands[1], operands[0]);
    default: return text("{}({})", name_of(expr.op()), arguments);
  }
}

std::string matrices_text(const Matrices& matrices) {
  return text("({} + row * {})", to_string(matrices.offset), to_string(matrices.row_stride));
}

std::string window_text(const Window& window) {
  return text("window {}x{} stride {}x{} dilation {}x{} pad {},{}", window.size[0], window.size[1], window.stride[0],
              window.stride[1], window.dilation[0], window.dilation[1], to_string(window.pad_before[0]),
              to_string(window.pad_before[1]));
}

std::string weights_text(const Gemm& gemm) {
  if (gemm.packed) return text("%{}", gemm.packed->id);
  if (!gemm.encoding) return to_string(gemm.weights);
  const auto term = [](const Encoding::Term& x) {
    return x.table ? text("%{}", x.table->id) : text("{:.7g}", x.number);
  };
  const auto& [bits, block, codes, zero_point, scale] = *gemm.encoding;
  return text("({}-bit %{} - {}) * {} in blocks of {}", bits, codes.id, term(zero_point), term(scale), block);
}

std::string details(const Node& node) {
  if (const auto* map = node.as<Map>()) return to_string(map->body);
  if (const auto* conv = node.as<Conv>()) return text("{} groups {}", window_text(conv->window), conv->groups);
  if (const auto* routine = node.as<Routine>()) return std::string(name_of(routine->kind));
  if (const auto* custom = node.as<Custom>()) return custom->call->definition->name;
  if (const auto* read = node.as<Read>()) return to_string(read->symbols);
  if (const auto* check = node.as<Check>()) return to_string(check->condition);
  if (const auto* guard = node.as<Guard>()) return guard->message;
  if (const auto* choice = node.as<If>()) return to_string(choice->condition);
  if (const auto* loop = node.as<Loop>()) {
    return text("{} < {} and {}", to_string(loop->counter), to_string(loop->limit), to_string(loop->proceed));
  }
  if (const auto* gemm = node.as<Gemm>()) {
    return text("{} {} from {} to {} weights {} epilogue {}",
                to_string(Shape{gemm->batches, gemm->rows, gemm->columns, gemm->depth}),
                gemm->patches ? window_text(gemm->patches->window) : "dense",
                (gemm->input_is_quantized ? "quantized "
                 : gemm->may_round_input  ? "rounded "
                                          : "") +
                    matrices_text(gemm->input),
                matrices_text(gemm->output), weights_text(*gemm), to_string(gemm->epilogue));
  }
  if (const auto* depthwise = node.as<Depthwise>()) {
    return text("{} epilogue {}", window_text(depthwise->patches.window), to_string(depthwise->epilogue));
  }
  if (const auto* attention = node.as<Attention>()) {
    std::string narrowed = attention->group == 1 ? "" : text(" group {}", attention->group);
    if (attention->first_key) narrowed += " first " + to_string(*attention->first_key);
    if (attention->end_key) narrowed += " end " + to_string(*attention->end_key);
    return text("{} query {} key {} value {} to {}{} score {}",
                to_string(Shape{attention->batches, attention->queries, attention->keys, attention->depth}),
                matrices_text(attention->query), matrices_text(attention->key), matrices_text(attention->value),
                matrices_text(attention->output), narrowed, to_string(attention->score));
  }
  return "";
}

std::string values_text(const Graph& graph, const std::vector<Value>& values, bool typed) {
  std::vector<std::string> parts;
  for (const Value value : values) {
    const ValueInfo& info = graph[value];
    const std::string type = text(": {}{}", name_of(info.dtype), to_string(info.shape));
    parts.push_back(text("%{}{}", value.id, typed || info.constant ? type : ""));
  }
  return join(parts, ", ");
}

void print_region(const Graph& graph, const Region& region, const std::string& indent, std::string& out) {
  out += text("{}({}) {{\n", indent, values_text(graph, region.parameters, true));
  for (const Node& node : region.nodes) {
    out += indent + "  " + (node.outputs.empty() ? "" : values_text(graph, node.outputs, true) + " = ");
    out += kind_name(node);
    if (!node.inputs.empty()) out += text("({})", values_text(graph, node.inputs, false));
    out += " " + details(node);
    if (!node.origins.empty()) out += "  # " + comment_safe(node.origins.front().name);
    out += "\n";
    for (const Region* inner : regions_of(node)) print_region(graph, *inner, indent + "    ", out);
  }
  out += text("{}  yield {}\n{}}}\n", indent, values_text(graph, region.results, false), indent);
}

}  // namespace

std::string_view name_of(Op op) { return traits_of(op).name; }

std::string_view name_of(Routine::Kind kind) {
  static constexpr std::array<std::string_view, 5> kNames = {"scatter", "argSort", "compact", "prefixScan",
                                                             "nonMaxSuppression"};
  return kNames[static_cast<std::size_t>(kind)];
}

std::string to_string(const Expr& expr) {
  ExprMap<int> uses;
  walk(expr, [&](const Expr& node) {
    for (const Expr& operand : node->operands) ++uses[operand];
  });
  // Naming shared parts keeps the text linear in the size of the expression.
  std::vector<std::string> statements;
  ExprMap<std::string> texts;
  walk(expr, [&](const Expr& node) {
    std::vector<std::string> operands;
    for (const Expr& operand : node->operands) operands.push_back(texts.at(operand));
    std::string spelled = node_text(node, operands);
    if (uses[node] > 1 && !node->operands.empty()) {
      const std::string name = text("t{}", statements.size());
      statements.push_back(text("{} = {}", name, spelled));
      spelled = name;
    }
    texts.emplace(node, spelled);
  });
  statements.push_back(texts.at(expr));
  return join(statements, "; ");
}

std::string to_string(const Graph& graph) {
  std::string out;
  print_region(graph, graph.body, "", out);
  return out;
}

}  // namespace webkiln
