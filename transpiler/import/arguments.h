#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "transpiler/import/call.h"
#include "transpiler/import/limits.h"
#include "transpiler/import/operations/axes.h"
#include "transpiler/import/operations/checks.h"

// Reading and checking what operators commonly take.

namespace webkiln {

/// The "axis" attribute, normalised for a tensor of that rank.
int axis_of(const Call& call, int rank, std::optional<std::int64_t> fallback = {});

/// What a string attribute stands for. The first choice is the fallback.
template <typename Meaning>
Meaning meaning_of(const Call& call, std::string_view attribute,
                   std::initializer_list<std::pair<std::string_view, Meaning>> choices) {
  std::vector<std::string_view> names;
  for (const auto& choice : choices) names.push_back(choice.first);
  return std::ranges::find(choices, call.choice(attribute, names), &std::pair<std::string_view, Meaning>::first)
      ->second;
}

/// A tensor input whose elements must be of one of these types.
Value typed_input(const Builder& b, const Call& call, std::size_t position, Elements elements);
Value float_input(const Builder& b, const Call& call, std::size_t position = 0);
/// A tensor input that must have this rank, or a rank in this range.
Value ranked_input(const Builder& b, const Call& call, std::size_t position, int rank,
                   Elements elements = Elements::Any);
Value ranked_input(const Builder& b, const Call& call, std::size_t position, int least_rank, int most_rank,
                   Elements elements = Elements::Any);
/// A tensor input that must have this shape. `name` is what messages call it.
Value shaped_input(Builder& b, const Call& call, std::size_t position, const Shape& shape, std::string_view name,
                   Elements elements = Elements::Any);
/// The integer of an input that holds exactly one, read at run time if need be.
Dim integer_input(Builder& b, const Call& call, std::size_t position, Interval range = {});
/// The element of an input that holds exactly one.
Expr scalar_input(Builder& b, const Call& call, std::size_t position);

/// The integers of an input, of which there may be `longest`. They are symbols where they arrive at run time.
std::vector<Dim> list_input(Builder& b, const Call& call, std::size_t position, Interval range = {},
                            std::int64_t longest = kMaxListLength);
/// The integers of an input that has to be known at compile time.
Integers constant_list(Builder& b, const Call& call, std::size_t position);
/// The axis that an input names, counted from the front of a tensor of that rank.
int axis_input(Builder& b, const Call& call, std::size_t position, int rank);
/// The axes that an input lists, likewise. They may arrive at run time.
std::vector<Dim> axes_input(Builder& b, const Call& call, std::size_t position, int rank);

}  // namespace webkiln
