#include "cli/compare.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cli/output.h"
#include "transpiler/support/error.h"

namespace webkiln {

namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) : kInfinity;
}

std::string describe_position(const Tensor& tensor, std::int64_t position) {
  std::vector<std::int64_t> index = tensor.shape();
  for (std::size_t axis = index.size(); axis-- > 0; position /= tensor.shape()[axis]) {
    index[axis] = position % tensor.shape()[axis];
  }
  return describe_shape(index);
}

}  // namespace

std::string describe_element(const Tensor& tensor, std::int64_t position) {
  if (is_float(tensor.dtype())) return text("{:.8g}", tensor.float_at(position));
  const std::int64_t value = tensor.integer_at(position);
  return is_unsigned(tensor.dtype()) ? text("{}", static_cast<std::uint64_t>(value)) : text("{}", value);
}

Comparison compare(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance) {
  const bool exact = !is_float(expected.dtype());
  if (actual.shape() != expected.shape() || is_float(actual.dtype()) == exact) {
    return {.mismatch = text("it is {} {}, expected {} {}", name_of(actual.dtype()), describe_shape(actual.shape()),
                             name_of(expected.dtype()), describe_shape(expected.shape())),
            .largest_error = kInfinity};
  }
  Comparison comparison;
  std::int64_t wrong = 0;
  std::int64_t worst = 0;
  double worst_error = -1;
  for (std::int64_t i = 0; i < actual.size(); ++i) {
    const double wanted = expected.float_at(i);
    const double error = distance(actual.float_at(i), wanted);
    comparison.largest_error = std::max(comparison.largest_error, error);
    const double allowed = std::isfinite(wanted) ? tolerance.absolute + tolerance.relative * std::abs(wanted) : 0;
    // Doubles cannot tell large integers apart.
    if (exact ? error == 0 && actual.integer_at(i) == expected.integer_at(i) : error <= allowed) continue;
    ++wrong;
    if (error > worst_error) std::tie(worst, worst_error) = std::pair(i, error);
  }
  if (wrong > 0) {
    comparison.mismatch =
        text("{} of {} differ, most at {}: got {}, expected {}", wrong, counted(actual.size(), "value"),
             describe_position(actual, worst), describe_element(actual, worst), describe_element(expected, worst));
    if (!exact) comparison.mismatch += text(" (--atol {:.2g}, --rtol {:.2g})", tolerance.absolute, tolerance.relative);
  }
  return comparison;
}

double largest_magnitude(const Tensor& tensor) {
  double largest = 0;
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    const double magnitude = std::abs(tensor.float_at(i));
    if (std::isfinite(magnitude)) largest = std::max(largest, magnitude);
  }
  return largest;
}

}  // namespace webkiln
