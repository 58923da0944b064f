#pragma once

#include <cstdint>
#include <vector>

#include "transpiler/builder/builder.h"

// Slices, by arguments as models give them.

namespace webkiln {

/// For each listed axis, the entries from a start up to an end. A negative bound counts from the end of the axis, and
/// one that lies outside the axis is clamped to it.
struct Ranges {
  std::vector<Dim> starts;
  std::vector<Dim> ends;
  /// Counted from the front.
  std::vector<Dim> axes;
  std::vector<Dim> steps;
};

Value slice_ranges(Builder& b, Value source, const Ranges& ranges);

/// A NumPy subscript, such as `[1, ..., None, ::2]`. Bit n of each mask is about entry n of the lists.
struct Subscript {
  std::vector<Dim> begin;
  std::vector<Dim> end;
  std::vector<Dim> strides;
  /// The entry leaves its begin, or its end, open.
  std::int64_t begin_mask = 0;
  std::int64_t end_mask = 0;
  std::int64_t ellipsis_mask = 0;
  std::int64_t new_axis_mask = 0;
  /// The entry is the single index `begin`, and its axis is dropped.
  std::int64_t shrink_axis_mask = 0;
};

Value strided_slice(Builder& b, Value source, const Subscript& subscript);

/// Cuts `axis` into pieces of these sizes, none negative, which must add up to its extent.
std::vector<Value> split(Builder& b, Value source, int axis, const std::vector<Dim>& sizes);

}  // namespace webkiln
