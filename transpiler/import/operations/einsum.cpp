#include "transpiler/import/operations/einsum.h"

#include <algorithm>
#include <cctype>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/products.h"
#include "transpiler/import/refuse.h"

namespace webkiln {
namespace {

/// A letter, or for an axis under "..." its position counted from the last, which is -1.
using Labels = std::vector<int>;

struct Labelled {
  Value value;
  Labels labels;
};

constexpr std::string_view kEllipsis = "...";

bool has(const Labels& labels, int label) { return std::ranges::count(labels, label) > 0; }

Labels parse_labels(std::string_view term, int ellipsis_rank) {
  Labels labels;
  const std::size_t ellipsis = term.find(kEllipsis);
  for (std::size_t at = 0; at < term.size(); ++at) {
    if (at == ellipsis) {
      for (int label = -ellipsis_rank; label < 0; ++label) labels.push_back(label);
      at += kEllipsis.size() - 1;
    } else if (std::isalpha(static_cast<unsigned char>(term[at])) != 0) {
      labels.push_back(term[at]);
    } else {
      refuse("the term \"{}\" of the equation may hold only letters and one \"...\"", term);
    }
  }
  return labels;
}

class Einsum {
 public:
  Einsum(Builder& b, std::string_view equation, const std::vector<Value>& operands) : b_(b) {
    const std::size_t arrow = equation.find("->");
    std::string_view terms = equation.substr(0, arrow);
    if (std::ranges::count(terms, ',') + 1 != std::ssize(operands)) {
      refuse("the equation \"{}\" does not have a term for each of {} inputs", equation, operands.size());
    }
    for (const Value operand : operands) {
      const std::string_view term = terms.substr(0, terms.find(','));
      add_operand(operand, term);
      terms.remove_prefix(std::min(term.size() + 1, terms.size()));
    }
    output_ =
        arrow == std::string_view::npos ? implicit_output() : parse_labels(equation.substr(arrow + 2), ellipsis_rank_);
    for (const int label : output_) {
      if (!extents_.contains(label) || std::ranges::count(output_, label) > 1) {
        refuse("in the equation \"{}\", the output's \"{:c}\" repeats or is in no input", equation, label);
      }
    }
  }

  Value result() {
    Labelled product = operands_.front();
    for (std::size_t next = 1; next < operands_.size(); ++next) product = contract(product, next);
    std::vector<Labels> axes;
    for (const int label : output_) axes.push_back({label});
    return arrange(product, axes);
  }

 private:
  void add_operand(Value operand, std::string_view term) {
    const int unnamed = std::max(b_.rank(operand) - static_cast<int>(parse_labels(term, 0).size()), 0);
    const Labels labels = parse_labels(term, unnamed);
    if (labels.size() != b_.rank(operand)) {
      refuse("the term \"{}\" does not fit the shape {}", term, to_string(b_.shape(operand)));
    }
    ellipsis_rank_ = std::max(ellipsis_rank_, unnamed);
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      Dim& extent = extents_.try_emplace(labels[axis], 1).first->second;
      extent = broadcast_shapes(b_, {Shape{extent}, Shape{b_.shape(operand)[axis]}}).front();
    }
    operands_.push_back({operand, labels});
  }

  /// The axes under "...", then the letters that appear once, in alphabetical order.
  [[nodiscard]] Labels implicit_output() const {
    Labels output;
    for (const auto& [label, extent] : extents_) {
      std::int64_t uses = 0;
      for (const Labelled& operand : operands_) uses += std::ranges::count(operand.labels, label);
      if (label < 0 || uses == 1) output.push_back(label);
    }
    return output;
  }

  [[nodiscard]] Shape extents_of(const Labels& labels) const {
    Shape shape;
    for (const int label : labels) shape.push_back(extents_.at(label));
    return shape;
  }

  /// A value with one axis for each group of labels, summed over the labels that are in no group.
  Value arrange(const Labelled& source, const std::vector<Labels>& groups) {
    Shape shape;
    Labels summed;
    for (const Labels& group : groups) shape.push_back(element_count(extents_of(group)));
    for (const int label : source.labels) {
      const bool kept = std::ranges::any_of(groups, [&](const Labels& group) { return has(group, label); });
      if (!kept && !has(summed, label)) summed.push_back(label);
    }
    return b_.map(shape, [&](const Index& index) {
      return b_.reduce(Op::Add, extents_of(summed), [&](const Index& inner) {
        std::map<int, Dim> positions;
        for (std::size_t n = 0; n < summed.size(); ++n) positions[summed[n]] = inner[n];
        for (std::size_t axis = 0; axis < groups.size(); ++axis) {
          const Index parts = unflatten(index[axis], extents_of(groups[axis]));
          for (std::size_t n = 0; n < parts.size(); ++n) positions[groups[axis][n]] = parts[n];
        }
        Index position;
        for (const int label : source.labels) position.push_back(positions.at(label));
        return b_.load(source.value, broadcast_index(position, b_.shape(source.value), extents_of(source.labels)));
      });
    });
  }

  Labelled contract(const Labelled& left, std::size_t next) {
    const Labelled& right = operands_[next];
    const auto is_needed = [&](int label) {
      return has(output_, label) || std::any_of(operands_.begin() + next + 1, operands_.end(),
                                                [&](const Labelled& later) { return has(later.labels, label); });
    };
    Labels batch;
    Labels rows;
    Labels depth;
    Labels columns;
    const auto note = [](Labels& group, int label) {
      if (!has(group, label)) group.push_back(label);
    };
    for (const int label : left.labels) {
      if (has(right.labels, label)) {
        note(is_needed(label) ? batch : depth, label);
      } else if (is_needed(label)) {
        note(rows, label);
      }
    }
    for (const int label : right.labels) {
      if (!has(left.labels, label) && is_needed(label)) note(columns, label);
    }
    const Value lefts = arrange(left, {batch, rows, depth});
    const Value rights = arrange(right, {batch, depth, columns});
    const Value product = depth.empty() ? elementwise(b_, Op::Mul, lefts, rights) : matmul(b_, lefts, rights);
    Labels labels = batch;
    labels.insert(labels.end(), rows.begin(), rows.end());
    labels.insert(labels.end(), columns.begin(), columns.end());
    return {reshape(b_, product, extents_of(labels)), labels};
  }

  Builder& b_;
  std::vector<Labelled> operands_;
  std::map<int, Dim> extents_;
  Labels output_;
  int ellipsis_rank_ = 0;
};

}  // namespace

Value einsum(Builder& b, std::string equation, const std::vector<Value>& operands) {
  common_type(b, operands);
  std::erase(equation, ' ');
  return Einsum(b, equation, operands).result();
}

}  // namespace webkiln
