#pragma once

#include <functional>
#include <vector>

#include "codegen/webgpu/shader.h"

// Reductions that are the same along a row, such as a norm's, which the threads of that row compute together.

namespace webkiln {

/// Directly nested reductions of one kind, such as a pool's over height and width, as one.
struct Fold {
  explicit Fold(const Expr& reduce);

  [[nodiscard]] Dim length() const { return element_count(extents); }
  [[nodiscard]] Expr at(const Dim& position) const;
  /// True if consecutive steps read neighbouring elements of something.
  [[nodiscard]] bool walks_along_memory() const;

  std::vector<int> axes;
  Shape extents;
  Expr element;
  Expr count;
};

/// The reductions that depend on neither the axis along the row nor another reduction's axis, inner ones first.
std::vector<Expr> shared_reductions(const Expr& body, int row_axis);

bool has_only_shared_reductions(const Expr& body, int row_axis);

/// Puts what `total_of` gives in the place of each shared reduction. It is asked once for each, always in the same
/// order.
void replace_shared_reductions(std::vector<Expr>& bodies, int row_axis,
                               const std::function<Expr(const Expr& reduce)>& total_of);

/// The threads that share a row, as one of them sees it.
class RowThreads {
 public:
  /// Of a workgroup's `threads`, a row has `members`, which lie `stride` apart.
  struct Layout {
    int threads = 1;
    int members = 1;
    int stride = 1;
  };

  /// It takes the arguments `thread` and `member`: this thread's number in its workgroup, and in its row.
  RowThreads(Shader& shader, code::FunctionBuilder& f, Layout layout);

  /// A loop in which the threads take turns at the first `count` positions.
  void share_out(const Expr& count, const Dim& extent, const code::FunctionBuilder::LoopBody& body) const;
  /// Gives each thread the total, in the variable `total0`, `total1` and so on. All of a workgroup must come here.
  Expr reduce(const Expr& reduction);

 private:
  Shader& shader_;
  code::FunctionBuilder& f_;
  Layout layout_;
  code::Formula in_group_;
  code::Formula in_row_;
  int reductions_ = 0;
};

}  // namespace webkiln
