#include "codegen/copied_parts.h"

#include <algorithm>
#include <numeric>

#include "transpiler/ir/decompose.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

/// The elements of a Map from `low` to `high` along the axis that it concatenates.
struct Piece {
  Expr element;
  Dim low;
  Dim high;
};

/// Where `element` passes from one side to the other, if it is a Branch on that axis alone.
std::optional<Dim> cut_of(const Expr& element, const Dim& axis) {
  if (element.op() != Op::Branch || element.operand(0).op() != Op::Less) return std::nullopt;
  const Expr& left = element.operand(0).operand(0);
  const Expr& right = element.operand(0).operand(1);
  if (left.op() != Op::Index || right.op() != Op::Index) return std::nullopt;
  const Dim cut = axis + right->dim - left->dim;
  return has_axis(cut) || !has_axis(axis) ? std::nullopt : std::optional(cut);
}

std::vector<Piece> pieces_of(const Expr& body, const Dim& axis, const Dim& extent) {
  std::vector<Piece> pieces;
  for (std::vector<Piece> open = {{body, 0, extent}}; !open.empty();) {
    const auto [element, low, high] = open.back();
    open.pop_back();
    if (const auto cut = cut_of(element, axis); cut && provably_at_most(low, *cut) && provably_at_most(*cut, high)) {
      open.push_back({element.operand(2), *cut, high});
      open.push_back({element.operand(1), low, *cut});
    } else {
      pieces.push_back({element, low, high});
    }
  }
  return pieces;
}

/// The element at each index of `shape` is taken from the offset `from` of a template's output. It goes to the
/// Destination's `start` plus its own flat offset, with `gap` elements skipped after each run of the axes from `axis`.
struct Copy {
  Shape shape;
  Dim from;
  Destination to;
  std::size_t axis = 0;
  Dim gap;

  [[nodiscard]] Dim run() const { return element_count(part(shape, axis)); }
};

/// For a copy of all the elements, in their order.
std::optional<Outlet> whole_outlet(const Graph& graph, const Copy& copy, const Node& node) {
  const Dim count = element_count(copy.shape);
  if (copy.from != flatten(axes_of(copy.shape), copy.shape) || count != element_count(graph[node.outputs[0]].shape))
    return std::nullopt;
  const Shape extents = template_extents(node);
  const Dim own = offset_in(node.as<Gemm>() != nullptr ? node.as<Gemm>()->output : Matrices{0, extents[2]}, extents);
  const Dim offset = copy.to.start + own + (count == copy.run() ? 0 : floor_div(own, copy.run()) * copy.gap);
  if (extents[2] != 1 && stride_along(offset, kColumnAxis) != Dim(1)) return std::nullopt;
  return Outlet{copy.to.value, 0, extents[2], offset};
}

std::vector<Dim> permuted(const std::vector<Dim>& dims, const std::vector<std::size_t>& order) {
  std::vector<Dim> result;
  for (const std::size_t from : order) result.push_back(dims[from]);
  return result;
}

/// For a copy whose axes from `split` on run over some columns, and whose others, in any order, over the rows.
std::optional<Outlet> column_outlet(const Copy& copy, const Shape& extents, std::size_t split) {
  const Index at = axes_of(copy.shape);
  const Shape across = part(copy.shape, split);
  const Dim width = element_count(across);
  std::vector<std::size_t> order(split);
  std::iota(order.begin(), order.end(), 0);
  do {
    const Shape down = permuted(copy.shape, order);
    const Dim first = copy.from - flatten(permuted(at, order), down) * extents[2] - flatten(part(at, split), across);
    if (has_axis(first) || !provably_at_most(0, first) || !provably_at_most(first + width, extents[2])) continue;
    const Index own = axes_of(extents);
    const Index found = unflatten(own[kRowAxis], down);
    Index index(copy.shape.size(), 0);
    for (std::size_t i = 0; i < split; ++i) index[order[i]] = found[i];
    const Dim runs = flatten(part(index, 0, copy.axis), part(copy.shape, 0, copy.axis));
    return Outlet{copy.to.value, first, first + width,
                  copy.to.start + flatten(index, copy.shape) + runs * copy.gap + own[kColumnAxis] - first};
  } while (std::ranges::next_permutation(order).found);
  return std::nullopt;
}

std::optional<Outlet> outlet_for(const Graph& graph, const Copy& copy, const Node& node) {
  constexpr std::size_t kMostRowAxes = 4;
  if (auto outlet = whole_outlet(graph, copy, node)) return outlet;
  const Shape extents = template_extents(node);
  for (std::size_t split = copy.axis; extents[0] == 1 && split < copy.shape.size() && split <= kMostRowAxes; ++split) {
    if (element_count(part(copy.shape, 0, split)) != extents[1]) continue;
    if (auto outlet = column_outlet(copy, extents, split)) return outlet;
  }
  return std::nullopt;
}

}  // namespace

Shape template_extents(const Node& node) {
  if (const auto* gemm = node.as<Gemm>()) return {gemm->batches, gemm->rows, gemm->columns};
  const auto& [patches, images, epilogue] = *node.as<Depthwise>();
  return {1, images * patches.output_size[0] * patches.output_size[1], patches.channels};
}

std::optional<std::vector<CopiedPart>> copied_parts(const Graph& graph, const Node& map, const Destination& to,
                                                    const FindTemplate& find) {
  const Expr& body = map.as<Map>()->body;
  const Shape& shape = graph[map.outputs[0]].shape;
  if (shape.empty() || (body.op() != Op::Load && body.op() != Op::Branch)) return std::nullopt;
  const Index at = axes_of(shape);
  const auto cut = std::ranges::find_if(at, [&](const Dim& axis) { return cut_of(body, axis).has_value(); });
  const std::size_t axis = cut == at.end() ? 0 : cut - at.begin();
  const Dim step = element_count(part(shape, axis + 1));

  std::vector<CopiedPart> parts;
  for (const auto& [element, low, high] : pieces_of(body, at[axis], shape[axis])) {
    const Node* const node = element.op() == Op::Load ? find(element->source) : nullptr;
    const Shape own = replaced(shape, axis, high - low);
    if (node == nullptr || element_count(own) == 0) return std::nullopt;
    const Index index = axes_of(own);
    const Expr from = at_indices(graph.offset_of(element), as_exprs(replaced(index, axis, index[axis] + low)));
    if (from.op() != Op::Index) return std::nullopt;
    const Copy copy{own, from->dim, {to.value, to.start + low * step}, axis, (shape[axis] - own[axis]) * step};
    const std::optional<Outlet> outlet = outlet_for(graph, copy, *node);
    if (!outlet) return std::nullopt;
    parts.push_back({element->source, *outlet});
  }
  return parts;
}

}  // namespace webkiln
