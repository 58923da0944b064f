#include "codegen/cpu_loops.h"

#include "codegen/legalize.h"
#include "transpiler/ir/work.h"

namespace webkiln {
namespace {

/// A long row is cut into pieces of this many elements, so that threads can share it.
constexpr std::int64_t kPiece = 2048;
/// A transposed row touches a cache line for each element, and this many lines stay in the first-level cache.
constexpr std::int64_t kTransposedPiece = 256;
/// Rows up to this long are not worth the divisions that find one from its number.
constexpr std::int64_t kShortRow = 64;
/// Rows this short, such as an image's colours, would leave most of their elements outside whole vectors.
constexpr std::int64_t kTinyRow = 7;
/// A pool sums a cache line's worth in one loop, if its expression is small enough to repeat for each register.
constexpr int kMostRepeatedNodes = 64;

bool gains_from_wide_lanes(Printer& printer, const Expr& element) {
  const int lane_axis = printer.lane().as_atom()->id;
  const bool is_pool = node_count(element) <= kMostRepeatedNodes && any_of(element, [&](const Expr& x) {
                         return x.op() == Op::Reduce && free_axes(x).contains(lane_axis);
                       });
  return (is_pool || printer.dialect().has_wide_registers()) && printer.suits_wide_lanes(element) &&
         printer.stays_in_vectors(element);
}

/// Where long rows gather from a value that lies consecutively along another axis, that axis.
std::optional<std::size_t> transposed_axis(const LoopNest& nest) {
  const int last = static_cast<int>(nest.shape.size()) - 1;
  if (bounds(nest.shape.back()).high <= kTransposedPiece || contains(nest.body, Op::Reduce)) return std::nullopt;
  for (const Expr& load : loads_of(nest.body)) {
    const Expr& offset = load.operand(0);
    if (offset.op() != Op::Index || !has_axis(offset->dim, last) || stride_along(offset->dim, last) == Dim(1)) continue;
    for (int axis = 0; axis < last; ++axis) {
      if (stride_along(offset->dim, axis) == Dim(1)) return axis;
    }
  }
  return std::nullopt;
}

void print_row(Printer& printer, const LoopNest& nest, const Index& row, const Dim& first, const Dim& last,
               const Store& store) {
  print_run(
      printer, first, last, nest.shape.back(),
      [&](const Dim& position) { return at_indices(nest.body, as_exprs(joined({row, {position}}))); },
      [&](const Dim& position) { return flatten(joined({row, {position}}), nest.shape); }, store);
}

/// Tiny rows go as many at a time as there are lanes, which makes whole vectors of them.
void print_rows(Printer& printer, const LoopNest& nest, const Index& outer, Dim first, const Dim& last,
                const Store& store) {
  const int lanes = printer.dialect().lanes();
  const Dim& rows = nest.shape[outer.size()];
  const Dim& width = nest.shape.back();
  if (width.is_constant() && width.constant() <= kTinyRow && width.constant() % lanes != 0 &&
      bounds(rows).high >= kShortRow && bit_width(nest.body.type()) <= 32 && !contains(nest.body, Op::Reduce) &&
      node_count(nest.body) <= kMostRepeatedNodes) {
    const std::string begin = printer.scalar(floor_div(first, lanes));
    printer.loop(begin, printer.scalar(floor_div(last, lanes)), floor_div(rows, lanes), [&](const Dim& group) {
      for (std::int64_t start = 0; start < width.constant() * lanes; start += lanes) {
        const Dim at = start + printer.lane();
        const Index index = joined({outer, {group * lanes + floor_div(at, width), mod(at, width)}});
        const std::string value = printer.vector(at_indices(nest.body, as_exprs(index)));
        const Dim offset = flatten(joined({outer, {group * lanes, 0}}), nest.shape) + start;
        printer.line(store(printer.scalar(offset), value, {nest.body.type(), true}));
      }
    });
    if (exact_div(rows, lanes)) return;
    first = floor_div(last, lanes) * lanes;
  }
  const std::string begin = printer.scalar(first);
  printer.loop(begin, printer.scalar(last), rows,
               [&](const Dim& row) { print_row(printer, nest, joined({outer, {row}}), 0, width, store); });
}

}  // namespace

void print_run(Printer& printer, const Expr& begin, const Expr& end, const Dim& extent,
               const std::function<Expr(const Dim&)>& element, const std::function<Dim(const Dim&)>& offset,
               const Store& store) {
  const DType type = element(0).type();
  Expr done = begin;
  bool is_finished = false;
  const auto print_steps = [&](bool is_vector) {
    const int step = is_vector ? printer.dialect().lanes() : 1;
    if (is_finished || bounds(extent).high < step) return;
    const std::string first = printer.scalar(done / step);
    printer.loop(first, printer.scalar(end / step), floor_div(extent, step), [&](const Dim& count) {
      const std::string name =
          is_vector ? printer.vector(element(count * step + printer.lane())) : printer.scalar(element(count));
      printer.line(store(printer.scalar(offset(count * step)), name, {type, is_vector}));
    });
    done = end / step * step;
    is_finished = exact_div(extent, step).has_value();
  };
  if (const Dialect* const wide = printer.dialect().widened(); wide != nullptr && bit_width(type) <= 32) {
    printer.speak(*wide, [&] {
      const Dim vectors = floor_div(extent, wide->lanes());
      if (bounds(vectors).high > 0 &&
          gains_from_wide_lanes(printer, element(printer.variable("0", vectors) * wide->lanes() + printer.lane())))
        print_steps(true);
    });
  }
  if (printer.dialect().lanes() > 1 && bit_width(type) <= 32) print_steps(true);
  print_steps(false);
}

Dim print_map(Printer& printer, const Node& node, const Store& store) {
  const Graph& graph = printer.writer().graph();
  const LoopNest nest =
      coalesce(legalize(graph, node.as<Map>()->body, IntegerWidth::UpTo64), graph[node.outputs[0]].shape);
  const Shape& shape = nest.shape;
  // A unit is a run of the last axis, or of the one before it where rows are short.
  const bool runs_over_rows =
      bounds(shape.back()).high <= (shape.size() > 2 ? kShortRow : kTinyRow) && shape.size() > 1;
  Shape units(shape.begin(), shape.end() - (runs_over_rows ? 2 : 1));
  const Dim& length = shape[units.size()];
  const std::optional<std::size_t> across = runs_over_rows ? std::nullopt : transposed_axis(nest);
  const std::int64_t piece = across ? kTransposedPiece : kPiece;
  const bool is_cut = across || (units.size() <= (runs_over_rows ? 0 : 1) && bounds(length).high > kPiece &&
                                 (runs_over_rows || !has_row_reduction(nest.body, shape)));
  if (is_cut) units.push_back(ceil_div(length, piece));
  // Neighbouring units then read the same cache lines.
  if (across) std::swap(units[*across], units.back());

  printer.loop("begin", "end", element_count(units), [&](const Dim& unit) {
    Index at = unflatten(unit, units);
    for (std::size_t axis = 0; axis < at.size(); ++axis) at[axis] = printer.opaque(at[axis], units[axis]);
    if (across) std::swap(at[*across], at.back());
    Dim first = 0;
    if (is_cut) {
      first = at.back() * piece;
      at.pop_back();
    }
    const Dim last = is_cut ? min(first + piece, length) : length;
    if (runs_over_rows) {
      print_rows(printer, nest, at, first, last, store);
    } else {
      print_row(printer, nest, at, first, last, store);
    }
  });
  return element_count(units) * min(length, 1) * (runs_over_rows ? min(shape.back(), 1) : 1);
}

}  // namespace webkiln
