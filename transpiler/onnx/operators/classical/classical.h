#pragma once

#include <string_view>
#include <vector>

#include "transpiler/import/call.h"

// What the operators of ai.onnx.ml share.

namespace webkiln {

/// Input 0 as a matrix [rows, features] of this type. A vector is one row.
Value feature_rows(Builder& b, const Call& call, DType type = DType::Float32);

/// `numbers`, in the type of `matrix`, as a vector that broadcasts along its last axis. `name` is what messages call
/// it.
Value column_values(Builder& b, Value matrix, const std::vector<double>& numbers, std::string_view name);
/// `matrix` plus its `column_values`, if there are any.
Value plus_column_values(Builder& b, Value matrix, const std::vector<double>& numbers, std::string_view name);

/// `scores` [rows, targets] after the post_transform of this name.
Value transformed_scores(Builder& b, Value scores, std::string_view transform);

/// A classifier's labels: those of `integer_attribute`, or the positions of those that are strings.
Integers class_labels(const Call& call, std::string_view integer_attribute);
/// A classifier's outputs: the label of each row's first highest score, and the transformed scores in Float32.
/// A score that is within `rounding` of the highest counts as high as it.
Results classification(Builder& b, const Call& call, Value scores, const Integers& labels, double rounding = 0);

}  // namespace webkiln
