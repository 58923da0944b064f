#pragma once

#include <optional>
#include <string>

#include "transpiler/import/model.h"
#include "transpiler/import/options.h"

// GroupQueryAttention is told how much of its cache is filled, and may write anywhere in it. One sequence always fills
// it all. Once that is stated, the cache is a plain Concat, whose new rows need no kernel of their own.

namespace webkiln {

/// Has each such node work its lengths out from the shapes of its cache and its queries. Gives the name of one of those
/// caches, if there is any.
std::optional<std::string> append_to_whole_caches(ModelGraph& graph, const ImportOptions& options);

/// Rejects a run whose attention mask, which no longer sets those lengths, disagrees with them.
void require_whole_mask(Graph& graph, const std::string& cache);

}  // namespace webkiln
