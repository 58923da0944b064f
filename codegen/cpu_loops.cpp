#include "codegen/cpu_loops.h"

#include "codegen/legalize.h"
#include "transpiler/ir/work.h"

namespace webkiln {
namespace {

using code::Formula;
using code::FunctionBuilder;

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

bool gains_from_wide_lanes(FunctionBuilder& f, const Expr& element) {
  const int lane_axis = f.lane().as_atom()->id;
  const bool is_pool = node_count(element) <= kMostRepeatedNodes && any_of(element, [&](const Expr& x) {
                         return x.op() == Op::Reduce && free_axes(x).contains(lane_axis);
                       });
  return (is_pool || f.features().has_wide_registers) && f.suits_wide_lanes(element) && f.stays_in_vectors(element);
}

/// As ArgMax's result is: found in 32 bits, which have vectors, and stored in 64.
bool is_widened_reduction(const Expr& element) {
  return bit_width(element.type()) == 64 && element.op() == Op::Cast && element.operand(0).type() == DType::Int32 &&
         contains(element, Op::Reduce);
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

void store_row(FunctionBuilder& f, const LoopNest& nest, const Destination& to, const Index& row, const Dim& first,
               const Dim& last) {
  store_run(
      f, f.buffer(to.value, nest.body.type()), first, last, nest.shape.back(),
      [&](const Dim& position) { return at_indices(nest.body, as_exprs(joined({row, {position}}))); },
      [&](const Dim& position) { return to.start + flatten(joined({row, {position}}), nest.shape); });
}

/// Tiny rows go as many at a time as there are lanes, which makes whole vectors of them.
void store_rows(FunctionBuilder& f, const LoopNest& nest, const Destination& to, const Index& outer, Dim first,
                const Dim& last) {
  const int lanes = f.lanes();
  const Dim& rows = nest.shape[outer.size()];
  const Dim& width = nest.shape.back();
  if (width.is_constant() && width.constant() <= kTinyRow && width.constant() % lanes != 0 &&
      bounds(rows).high >= kShortRow && bit_width(nest.body.type()) <= 32 && !contains(nest.body, Op::Reduce) &&
      node_count(nest.body) <= kMostRepeatedNodes) {
    const Formula begin = f.scalar(floor_div(first, lanes));
    f.loop(begin, f.scalar(floor_div(last, lanes)), floor_div(rows, lanes), [&](const Dim& group) {
      for (std::int64_t start = 0; start < width.constant() * lanes; start += lanes) {
        const Dim at = start + f.lane();
        const Index index = joined({outer, {group * lanes + floor_div(at, width), mod(at, width)}});
        const Formula value = f.vector(at_indices(nest.body, as_exprs(index)));
        const Dim offset = to.start + flatten(joined({outer, {group * lanes, 0}}), nest.shape) + start;
        f.store(f.buffer(to.value, nest.body.type()), f.scalar(offset), value);
      }
    });
    if (exact_div(rows, lanes)) return;
    first = floor_div(last, lanes) * lanes;
  }
  const Formula begin = f.scalar(first);
  f.loop(begin, f.scalar(last), rows,
         [&](const Dim& row) { store_row(f, nest, to, joined({outer, {row}}), 0, width); });
}

}  // namespace

void store_run(FunctionBuilder& f, const Formula& to, const Expr& begin, const Expr& end, const Dim& extent,
               const std::function<Expr(const Dim&)>& element, const std::function<Dim(const Dim&)>& offset) {
  const DType type = element(0).type();
  Expr done = begin;
  bool is_finished = false;
  const auto store_steps = [&](bool is_vector) {
    const int step = is_vector ? f.lanes() : 1;
    if (is_finished || bounds(extent).high < step) return;
    const Formula first = f.scalar(done / step);
    f.loop(first, f.scalar(end / step), floor_div(extent, step), [&](const Dim& count) {
      const Formula value = is_vector ? f.vector(element(count * step + f.lane())) : f.scalar(element(count));
      f.store(to, f.scalar(offset(count * step)), value);
    });
    done = end / step * step;
    is_finished = exact_div(extent, step).has_value();
  };
  if (const int wide = f.features().wide_lanes; wide > 0 && bit_width(type) <= 32) {
    f.with_lanes(wide, [&] {
      const Dim vectors = floor_div(extent, wide);
      // Any index will do, since this element is only looked at.
      if (bounds(vectors).high > 0 &&
          gains_from_wide_lanes(f, element(f.index(code::literal(0), vectors) * wide + f.lane())))
        store_steps(true);
    });
  }
  if (f.lanes() > 1 && bit_width(type) <= 32) store_steps(true);
  if (const Expr first = element(0); f.lanes() > 1 && is_widened_reduction(first)) {
    const Dim vectors = floor_div(extent, f.lanes());
    const auto narrow = [&](const Dim& count) { return element(count * f.lanes() + f.lane()).operand(0); };
    if (bounds(vectors).high > 0 && f.stays_in_vectors(narrow(f.index(code::literal(0), vectors)))) {
      const Formula start = f.scalar(done / f.lanes());
      f.loop(start, f.scalar(end / f.lanes()), vectors, [&](const Dim& count) {
        const Formula values = f.let(f.vector(narrow(count)));
        for (int lane = 0; lane < f.lanes(); ++lane) {
          const Expr value = cast(type, f.local(lane_of(values, code::literal(lane))));
          f.store(to, f.scalar(offset(count * f.lanes()) + lane), f.scalar(value));
        }
      });
      done = end / f.lanes() * f.lanes();
    }
  }
  store_steps(false);
}

Dim build_map(CpuKernel& kernel, const Node& node, const Destination& to) {
  FunctionBuilder& f = kernel.entry();
  const LoopNest nest = coalesce(kernel.legal(node.as<Map>()->body), f.graph()[node.outputs[0]].shape);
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

  f.loop(kernel.begin(), kernel.end(), element_count(units), [&](const Dim& unit) {
    Index at = unflatten(unit, units);
    for (std::size_t axis = 0; axis < at.size(); ++axis) at[axis] = f.opaque(at[axis], units[axis]);
    if (across) std::swap(at[*across], at.back());
    Dim first = 0;
    if (is_cut) {
      first = at.back() * piece;
      at.pop_back();
    }
    const Dim last = is_cut ? min(first + piece, length) : length;
    if (runs_over_rows) {
      store_rows(f, nest, to, at, first, last);
    } else {
      store_row(f, nest, to, at, first, last);
    }
  });
  return element_count(units) * min(length, 1) * (runs_over_rows ? min(shape.back(), 1) : 1);
}

Dim build_map_pair(CpuKernel& kernel, const std::array<Node, 2>& maps, const std::array<Destination, 2>& to) {
  FunctionBuilder& f = kernel.entry();
  for (const Destination& destination : to) kernel.add_output(destination.value);
  const std::vector<LoopNest> nests =
      coalesce({kernel.legal(maps[0].as<Map>()->body), kernel.legal(maps[1].as<Map>()->body)},
               f.graph()[maps[0].outputs[0]].shape);
  const Dim& length = nests[0].shape.back();
  const Shape units = part(nests[0].shape, 0, nests[0].shape.size() - 1);
  // In an open loop, what the second reads of a lone row would move out, to before the first has stored it.
  f.closed_loop("unit", kernel.begin(), kernel.end(), 1, element_count(units), [&](const Dim& unit) {
    Index at = unflatten(unit, units);
    for (std::size_t axis = 0; axis < at.size(); ++axis) at[axis] = f.opaque(at[axis], units[axis]);
    for (std::size_t i = 0; i < nests.size(); ++i) store_row(f, nests[i], to[i], at, 0, length);
  });
  return element_count(units) * min(length, 1);
}

}  // namespace webkiln
