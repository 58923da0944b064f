#pragma once

#include <optional>
#include <string>
#include <vector>

#include "transpiler/builder/builder.h"

namespace webkiln {

/// sentence-transformers' names for the ways to pool, each with its older spelling as a switch, in the order in which
/// the switches' results are joined.
struct PoolingMode {
  const char* name;
  const char* switch_name;
};
const std::vector<PoolingMode>& pooling_modes();

/// From `states` [texts, tokens, width] to [texts, width]. `mask` [texts, tokens] is zero for the padding at the end.
Value pool_tokens(Builder& b, const std::string& mode, Value states, const std::optional<Value>& mask);

/// Scales each row to unit length.
Value unit_rows(Builder& b, Value rows);

}  // namespace webkiln
