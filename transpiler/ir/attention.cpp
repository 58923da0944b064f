#include "transpiler/ir/attention.h"

#include "transpiler/ir/expr_walk.h"

namespace webkiln {

SeenKeys seen_keys(const Attention& attention) {
  const Expr end = attention.end_key ? max(min(*attention.end_key, attention.keys), 0) : attention.keys;
  return {.first = attention.first_key ? max(min(*attention.first_key, end), 0) : 0, .end = end};
}

Expr score_of_any_key(const Attention& attention) {
  const Expr key = Dim::axis(kColumnAxis, attention.keys);
  Expr is_seen = integer_constant(DType::Bool, 1);
  if (attention.first_key) is_seen = less_equal(*attention.first_key, key);
  if (attention.end_key) is_seen = is_seen & less(key, *attention.end_key);
  return select(is_seen, attention.score, lowest(DType::Float32));
}

bool is_shared_by_runs(const Expr& expr, const Dim& batches, std::int64_t run) {
  if (run == 1) return true;
  const std::optional<Dim> runs = run > 1 ? exact_div(batches, run) : std::nullopt;
  if (!runs) return false;
  constexpr int kWithinRun = kColumnAxis + 1;
  const Dim batch = Dim::axis(kBatchAxis, *runs) * run + Dim::axis(kWithinRun, run);
  return !free_axes(with_axis(expr, kBatchAxis, batch)).contains(kWithinRun);
}

}  // namespace webkiln
