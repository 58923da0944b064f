#pragma once

#include <functional>
#include <optional>

#include "transpiler/import/call.h"

// The steps of multi-head attention, on values of shape [batch, heads, sequence, depth].

namespace webkiln {

/// From [batch, sequence, heads * depth]. A value of rank 4 is already split.
Value split_heads(Builder& b, Value source, std::int64_t heads);
Value merge_heads(Builder& b, Value source);
/// Repeats each head of a key or a value for the query heads that share it.
Value share_heads(Builder& b, Value source, const Dim& heads);
/// `current` after the cached positions, if there are any.
Value after_past(Builder& b, std::optional<Value> past, Value current);

/// Turns pairs of each head's leading channels. The tables are [batch or 1, sequence, pairs].
Value rotate_heads(Builder& b, Value source, Value cosines, Value sines, bool interleaved);

/// Changes the score at `index` of [batch, heads, queries, keys], which is `shape`.
using ScoreRule = std::function<Expr(const Expr& score, const Index& index, const Shape& shape)>;

/// Query times key, by the call's "scale" or else by 1 / sqrt(depth), then `rule`. Heads may share a key.
Value attention_scores(Builder& b, const Call& call, Value query, Value key, const ScoreRule& rule = {});
Value weighted_values(Builder& b, Value weights, Value value);

/// Bounds a score by the call's "softcap", if it has one.
Expr soft_capped(const Call& call, const Expr& score);
/// Minus infinity where `allowed` is false.
Expr masked(const Expr& score, const Expr& allowed);

}  // namespace webkiln
