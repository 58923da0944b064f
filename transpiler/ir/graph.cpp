#include "transpiler/ir/graph.h"

#include <algorithm>
#include <array>
#include <set>

#include "transpiler/ir/expr_walk.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

template <typename RegionType, typename NodeType>
std::vector<RegionType*> regions_in(NodeType& node) {
  if (auto* choice = node.template as<If>()) return {&choice->then_region, &choice->else_region};
  if (auto* loop = node.template as<Loop>()) return {&loop->body};
  return {};
}

template <typename ExprType, typename NodeType>
std::vector<ExprType*> exprs_in(NodeType& node) {
  if (auto* map = node.template as<Map>()) return {&map->body};
  if (auto* gemm = node.template as<Gemm>()) return {&gemm->weights, &gemm->epilogue};
  if (auto* depthwise = node.template as<Depthwise>()) return {&depthwise->epilogue};
  auto* attention = node.template as<Attention>();
  if (attention == nullptr) return {};
  std::vector<ExprType*> exprs = {&attention->score};
  if (attention->first_key) exprs.push_back(&*attention->first_key);
  if (attention->end_key) exprs.push_back(&*attention->end_key);
  return exprs;
}

}  // namespace

Value Graph::new_value(DType dtype, Shape shape) {
  if (shape.size() > kMaxRank) fail(Fault::Model, "a rank of {} is past the limit of {}", shape.size(), kMaxRank);
  values_.push_back({.dtype = dtype, .shape = std::move(shape)});
  return {value_count() - 1};
}

Value Graph::new_constant(Tensor data) {
  const Value value = new_value(data.dtype(), shape_of(data.shape()));
  values_.back().constant = std::move(data);
  return value;
}

Dim Graph::new_symbol(std::string name, Interval range, std::int64_t typical) {
  return Dim::symbol(symbol_count_++, std::move(name), range, typical);
}

Dim Graph::new_axis(const Dim& extent) { return Dim::axis(axis_count_++, extent); }

Expr Graph::load(Value source, std::vector<Expr> indices) const {
  const ValueInfo& info = (*this)[source];
  const DType type = compute_type(info.dtype);
  expect(indices.size() == info.shape.size(), "a load needs one index for each axis");
  if (element_count(info.shape) == 0) return integer_constant(type, 0);
  if (info.constant && info.constant->size() == 1) {
    return is_float(type) ? float_constant(type, info.constant->float_at(0))
                          : integer_constant(type, info.constant->integer_at(0));
  }
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    if (info.shape[axis] == 1) indices[axis] = 0;
  }
  return webkiln::load(source, type, std::move(indices));
}

Expr Graph::load(Value source, const Index& index) const { return load(source, as_exprs(index)); }

Expr Graph::load_flat(Value source, const Expr& offset) const {
  const Shape& shape = (*this)[source].shape;
  const Expr position = cast(DType::Int32, offset);
  if (position.op() == Op::Index) return load(source, unflatten(position->dim, shape));
  // Splitting the offset as a Dim first keeps the pieces cancelling wherever they can.
  return at_indices(load(source, unflatten(Dim::axis(0, element_count(shape)), shape)), {position});
}

Expr Graph::offset_of(const Expr& load) const {
  const std::vector<Dim> strides = row_major_strides((*this)[load->source].shape);
  Dim known;
  Expr from_data = 0;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    const Expr& index = load.operand(axis);
    if (index.op() == Op::Index) {
      known = known + index->dim * strides[axis];
    } else {
      from_data = from_data + index * strides[axis];
    }
  }
  return from_data + known;
}

std::string_view kind_name(const Node& node) {
  static constexpr std::array<std::string_view, std::variant_size_v<Operation>> kNames = {
      "Map",   "MatMul", "Conv", "Softmax", "Routine", "Custom",    "Read",     "Check",
      "Guard", "If",     "Loop", "Append",  "Gemm",    "Depthwise", "Attention"};
  return kNames[node.operation.index()];
}

std::vector<Region*> regions_of(Node& node) { return regions_in<Region>(node); }
std::vector<const Region*> regions_of(const Node& node) { return regions_in<const Region>(node); }
std::vector<Expr*> exprs_of(Node& node) { return exprs_in<Expr>(node); }
std::vector<const Expr*> exprs_of(const Node& node) { return exprs_in<const Expr>(node); }

std::vector<Value> values_read(const Node& node) {
  std::vector<Value> values;
  std::set<Value> seen;
  const auto note = [&](Value value) {
    if (seen.insert(value).second) values.push_back(value);
  };
  std::ranges::for_each(node.inputs, note);
  if (const auto* gemm = node.as<Gemm>(); gemm != nullptr && gemm->packed) note(*gemm->packed);
  for (const Expr* expr : exprs_of(node)) {
    for (const Expr& load : loads_of(*expr)) note(load->source);
  }
  for (const Region* region : regions_of(node)) {
    seen.insert(region->parameters.begin(), region->parameters.end());
    for (const Node& inner : region->nodes) {
      std::ranges::for_each(values_read(inner), note);
      seen.insert(inner.outputs.begin(), inner.outputs.end());
    }
    std::ranges::for_each(region->results, note);
  }
  return values;
}

void rename_reads(Node& node, const std::function<Value(Value)>& renamed) {
  for (Value& input : node.inputs) input = renamed(input);
  if (auto* gemm = node.as<Gemm>(); gemm != nullptr && gemm->packed) gemm->packed = renamed(*gemm->packed);
  if (auto* gemm = node.as<Gemm>(); gemm != nullptr && gemm->encoding) {
    gemm->encoding->codes = renamed(gemm->encoding->codes);
    for (Encoding::Term* term : {&gemm->encoding->zero_point, &gemm->encoding->scale}) {
      if (term->table) term->table = renamed(*term->table);
    }
  }
  for (Expr* expr : exprs_of(node)) {
    *expr = rewrite(*expr, [&](const Expr& part) -> std::optional<Expr> {
      if (part.op() != Op::Load) return std::nullopt;
      const Value source = renamed(part->source);
      return source == part->source ? part : load(source, part.type(), part->operands);
    });
  }
  for (Region* region : regions_of(node)) {
    for (Node& inner : region->nodes) rename_reads(inner, renamed);
    for (Value& result : region->results) result = renamed(result);
  }
}

void add_origins(Node& node, const std::vector<Origin>& origins) {
  // A list is for people, and an endless one would make long chains of views quadratic.
  constexpr std::size_t kMostOrigins = 64;
  for (const Origin& origin : origins) {
    if (node.origins.size() >= kMostOrigins) return;
    if (std::ranges::find(node.origins, origin) == node.origins.end()) node.origins.push_back(origin);
  }
}

void for_each_region(Region& region, const std::function<void(Region&)>& visit) {
  for (Node& node : region.nodes) {
    for (Region* inner : regions_of(node)) for_each_region(*inner, visit);
  }
  visit(region);
}

void for_each_node(const Region& region, const std::function<void(const Node&)>& visit) {
  for (const Node& node : region.nodes) {
    visit(node);
    for (const Region* inner : regions_of(node)) for_each_node(*inner, visit);
  }
}

std::map<std::string, std::int64_t> typical_values(const Graph& graph) {
  std::map<std::string, std::int64_t> values;
  for (const Value parameter : graph.body.parameters) {
    for (const Dim& extent : graph[parameter].shape) {
      if (const Atom* symbol = extent.as_atom()) values.emplace(symbol->name, symbol->typical);
    }
  }
  return values;
}

std::vector<int> count_readers(const Graph& graph) {
  std::vector<int> readers(graph.value_count());
  for (const Value result : graph.body.results) ++readers[result.id];
  for_each_node(graph.body, [&](const Node& node) {
    for (const Value value : values_read(node)) ++readers[value.id];
    for (const Region* region : regions_of(node)) {
      for (const Value result : region->results) ++readers[result.id];
    }
  });
  return readers;
}

}  // namespace webkiln
