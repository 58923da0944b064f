#pragma once

#include <functional>
#include <optional>

#include "transpiler/import/call.h"

// The caches of GroupQueryAttention, of shape [batch, heads, rows, depth]. Each sequence fills its own number of rows.

namespace webkiln {

/// An Int32 for each sequence of the batch.
using PerSequence = std::function<Expr(const Dim& sequence)>;

/// Writes `added` rows of `current` into each sequence's cache after its first `kept`, in the form that `keep_state`
/// can grow in place. The other rows are zero.
Value write_cache(Builder& b, std::optional<Value> past, Value current, const PerSequence& kept,
                  const PerSequence& added, const Dim& capacity);

/// How many of its first `tokens` positions a windowed cache has dropped. Each time it overflows, it drops all but
/// the last `window`.
Expr evicted_count(const Expr& tokens, const Dim& capacity, std::int64_t window);

/// How keys or values are stored: as they are, or as codes of 8 bits or of 4, two to a byte.
class CacheFormat {
 public:
  /// `attribute` names the kind of quantisation, and input `scale_input` has its scales.
  CacheFormat(Builder& b, const Call& call, std::string_view attribute, std::size_t scale_input, const Shape& heads);

  [[nodiscard]] Value encoded(Value heads) const;
  [[nodiscard]] Value decoded(Value cache) const;

 private:
  Builder& b_;
  std::int64_t bits_;
  /// Broadcasts to the heads. Nothing for a cache of floats.
  std::optional<Value> scales_;
};

}  // namespace webkiln
