#include "codegen/gpu/shader_form.h"
#include "codegen/webgl/fragment.h"
#include "codegen/webgl/kernels.h"
#include "transpiler/ir/decompose.h"

namespace webkiln {
namespace {

using code::Formula;
using code::FunctionBuilder;

/// Computes the sums of four neighbouring columns in one row. Each step of its inner loop multiplies a texel of the
/// input by a 4 x 4 block of the weights.
class ProductBuilder {
 public:
  /// `at` is the batch, the row and the first of the columns.
  ProductBuilder(FunctionBuilder& f, const Node& node, Index at)
      : f_(f),
        gemm_(*node.as<Gemm>()),
        left_(shader_form(graph(), left_operand(graph(), gemm_, node.inputs[0]))),
        right_(shader_form(graph(), gemm_.weights)),
        at_(std::move(at)),
        sum_(f.let_mutable(f.vector(0.0), "sum")) {}

  Expr build() {
    if (gemm_.patches) {
      const std::array<std::int64_t, 2>& window = gemm_.patches->window.size;
      const Dim& channels = gemm_.patches->channels;
      repeat(window[0], [&](const Dim& y) {
        repeat(window[1], [&](const Dim& x) { add_run((y * window[1] + x) * channels, channels); });
      });
    } else {
      add_run(0, gemm_.depth);
    }
    return f_.local(sum_);
  }

 private:
  [[nodiscard]] const Graph& graph() const { return f_.graph(); }

  void repeat(const Dim& extent, const FunctionBuilder::LoopBody& body) {
    if (extent == 1) {
      body(0);
    } else if (extent != 0) {
      f_.loop(code::literal(0), f_.scalar(extent), extent, body);
    }
  }

  /// Adds the products for a stretch of k that is consecutive in the input: a whole row, or one pixel's channels.
  void add_run(const Dim& first, const Dim& length) {
    constexpr int kStep = kColumnAxis + 1;
    Expr run = at_indices(left_, {at_[0], at_[1], first + Dim::axis(kStep, length)});
    const auto add_all = [&] {
      const auto input = [&](const Dim& step) { return with_axis(run, kStep, step); };
      const Dim blocks = floor_div(length, kTexelLanes);
      repeat(blocks,
             [&](const Dim& block) { add_block(input(block * kTexelLanes + f_.lane()), first + block * kTexelLanes); });
      repeat(length - blocks * kTexelLanes, [&](const Dim& extra) {
        const Dim step = blocks * kTexelLanes + extra;
        f_.accumulate(Op::Add, sum_, f_.vector(input(step) * weight(first + step, f_.lane())));
      });
    };
    if (run.op() != Op::Branch || free_axes(run.operand(0)).contains(kStep) || constant_value(run.operand(2)) != 0) {
      add_all();
      return;
    }
    // A pixel of the padding is passed over as a whole.
    const Formula is_inside = f_.scalar(run.operand(0));
    run = Expr(run.operand(1));
    f_.when(is_inside, add_all);
  }

  void add_block(const Expr& inputs, const Dim& k) {
    const bool by_columns = is_consecutive_along_depth();
    std::vector<Formula> operands;
    for (int i = 0; i < kTexelLanes; ++i) {
      operands.push_back(f_.vector(by_columns ? weight(k + f_.lane(), i) : weight(k + i, f_.lane())));
    }
    operands.insert(operands.begin(), f_.vector(inputs));
    const code::Builtin product = by_columns ? code::Builtin::VectorTimesMatrix : code::Builtin::MatrixTimesVector;
    f_.accumulate(Op::Add, sum_, {sum_.type, product, std::move(operands)});
  }

  /// True for the weights of a product with a transposed activation.
  [[nodiscard]] bool is_consecutive_along_depth() const {
    return right_.op() == Op::Load && right_.operand(0).op() == Op::Index &&
           stride_along(right_.operand(0)->dim, kRowAxis) == Dim(1);
  }

  [[nodiscard]] Expr weight(const Dim& k, const Dim& lane) const {
    return at_indices(right_, {at_[0], k, at_[2] + lane});
  }

  FunctionBuilder& f_;
  const Gemm& gemm_;
  Expr left_;
  Expr right_;
  Index at_;
  Formula sum_;
};

}  // namespace

Launch gemm_fragment(const Graph& graph, const Node& node) {
  const Gemm& gemm = *node.as<Gemm>();
  Fragment fragment(graph, node.outputs[0]);
  FunctionBuilder& f = fragment.main();

  const Shape extents = {gemm.batches, gemm.rows, floor_div(gemm.columns, kTexelLanes)};
  Index at = template_position(fragment.texel(), floor_div(gemm.output.row_stride, kTexelLanes), extents);
  for (std::size_t axis = 0; axis < at.size(); ++axis) at[axis] = f.opaque(at[axis], extents[axis]);
  at[2] = at[2] * kTexelLanes;
  const Expr sum = ProductBuilder(f, node, at).build();

  const Index axes = axes_of({gemm.batches, gemm.rows, gemm.columns});
  const Expr bias = node.inputs.size() > 1 ? graph.load(node.inputs[1], Index{axes[0], axes[2]}) : Expr(0.0);
  const Expr finished = shader_form(graph, replace(gemm.epilogue, accumulator(), accumulator() + bias));
  fragment.store_vector(replace(at_indices(finished, {at[0], at[1], at[2] + f.lane()}), accumulator(), sum));
  return fragment.finish(KernelKind::Gemm, cost_of(graph, node));
}

}  // namespace webkiln
