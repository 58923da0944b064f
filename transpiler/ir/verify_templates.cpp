#include "transpiler/ir/verify_templates.h"

#include <algorithm>

#include "transpiler/ir/attention.h"
#include "transpiler/ir/decompose.h"
#include "transpiler/ir/encoding.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

class TemplateChecker {
 public:
  TemplateChecker(const Graph& graph, const Node& node, const Demand& demand)
      : graph_(graph), node_(node), demand_(demand) {}

  void check(const Gemm& gemm) const {
    check_operands(1, 2);
    check_sizes({gemm.batches, gemm.rows, gemm.columns, gemm.depth});
    check_formula(gemm.epilogue);
    check_formula(gemm.weights);
    demand_(!contains(gemm.weights, Op::Accumulator), "the weights have no accumulator");
    if (gemm.patches) {
      check_gathered_input(gemm, *gemm.patches);
    } else {
      check_input(0, gemm.input, {gemm.batches, gemm.rows, gemm.depth});
    }
    if (!gemm.columns.is_constant() && gemm.output.row_stride != gemm.columns) {
      // A convolution's groups divide a symbolic number of channels, and only a Check knows that they do so exactly.
      demand_(gemm.output.offset == Dim::axis(kBatchAxis, gemm.batches) * gemm.columns, kMisplacedOutput);
    } else {
      check_output(gemm.output, {gemm.batches, gemm.rows, gemm.columns});
    }
    const Dim panels = ceil_div(gemm.columns, kPanelWidth);
    if (node_.inputs.size() > 1) {
      demand_(is_table(node_.inputs[1], gemm.batches, {panels * kPanelWidth}),
              "the bias is not a Float32 constant of whole panels");
    }
    if (gemm.encoding) check_encoding(gemm, *gemm.encoding);
    if (!gemm.packed) return;
    demand_(is_table(*gemm.packed, gemm.batches, {panels, gemm.depth, kPanelWidth}),
            "the packed weights are not a Float32 constant of whole panels");
    const Index at = axes_of({gemm.batches, gemm.depth, gemm.columns});
    demand_(same(gemm.weights, load_panels(graph_, *gemm.packed, at)), "the weights are not a read of the packed ones");
  }

  void check(const Depthwise& depthwise) const {
    const auto& [window, input_size, output_size, channels] = depthwise.patches;
    check_operands(3, 3);
    check_sizes({depthwise.images});
    check_patches(depthwise.patches);
    check_formula(depthwise.epilogue);
    demand_(count_of(node_.inputs[0]) == depthwise.images * input_size[0] * input_size[1] * channels,
            "the input is not the whole image");
    demand_(graph_[node_.inputs[1]].shape == Shape{window.size[0], window.size[1], channels},
            "the filter has the wrong shape");
    demand_(graph_[node_.inputs[2]].shape == Shape{channels}, "the bias has the wrong shape");
    // The output has the filter's number of channels, which only a Check equates with a symbolic one.
    if (!channels.is_constant()) return;
    demand_(count_of(node_.outputs[0]) == depthwise.images * output_size[0] * output_size[1] * channels, kWrongSize);
  }

  void check(const Attention& attention) const {
    check_operands(3, 3);
    check_sizes({attention.batches, attention.queries, attention.keys});
    demand_(attention.depth.is_constant() && attention.value_depth.is_constant(), "a head's depth is not a number");
    check_formula(attention.score);
    check_input(0, attention.query, {attention.batches, attention.queries, attention.depth});
    check_input(1, attention.key, {attention.batches, attention.keys, attention.depth});
    check_input(2, attention.value, {attention.batches, attention.keys, attention.value_depth});
    check_output(attention.output, {attention.batches, attention.queries, attention.value_depth});
    demand_(is_shared_by_runs(attention.key.offset, attention.batches, attention.group) &&
                is_shared_by_runs(attention.value.offset, attention.batches, attention.group),
            "a group's batches do not share their keys and values");
    for (const std::optional<Expr>& bound : {attention.first_key, attention.end_key}) {
      demand_(!bound || (bound->type() == DType::Int32 && !free_axes(*bound).contains(kColumnAxis) &&
                         !contains(*bound, Op::Accumulator)),
              "a bound on the keys is not an Int32 of the batch and the query");
    }
  }

 private:
  static constexpr std::string_view kMisplacedOutput = "the output's batches are neither in order nor side by side";
  static constexpr std::string_view kWrongSize = "the output is not the size of its value";

  [[nodiscard]] Dim count_of(Value value) const { return element_count(graph_[value].shape); }

  /// True for a constant that has an entry of `shape` for each batch, or one for all.
  [[nodiscard]] bool is_constant_of(Value value, const Dim& batches, const Shape& shape) const {
    const ValueInfo& info = graph_[value];
    return info.constant && info.shape.size() == shape.size() + 1 && (info.shape[0] == 1 || info.shape[0] == batches) &&
           part(info.shape, 1) == shape;
  }

  [[nodiscard]] bool is_table(Value value, const Dim& batches, const Shape& shape) const {
    return graph_[value].dtype == DType::Float32 && is_constant_of(value, batches, shape);
  }

  void check_encoding(const Gemm& gemm, const Encoding& encoding) const {
    const auto is_panels = [&](Value value, const Dim& length) {
      return is_constant_of(value, gemm.batches, {ceil_div(gemm.columns, kPanelWidth), length, kPanelWidth});
    };
    const DType type = graph_[encoding.codes].dtype;
    const bool has_words = encoding.bits == 4 && type == DType::Int32;
    demand_(has_words || (encoding.bits == 8 && (type == DType::Int8 || type == DType::UInt8)),
            "the codes are not stored in the type of their bits");
    demand_(is_panels(encoding.codes, has_words ? words_for(gemm.depth) : gemm.depth),
            "the codes are not whole panels");
    demand_(encoding.block == gemm.depth || (encoding.block > 0 && encoding.block % kCodesPerWord == 0),
            "a block is not whole words");
    for (const Encoding::Term& term : {encoding.zero_point, encoding.scale}) {
      demand_(!term.table || is_panels(*term.table, ceil_div(gemm.depth, encoding.block)),
              "the zero points or the scales are not whole panels");
    }
    demand_(same(gemm.weights, decode(graph_, encoding, axes_of({gemm.batches, gemm.depth, gemm.columns}))),
            "the weights are not the decoding of their encoding");
  }

  void check_operands(std::size_t fewest, std::size_t most) const {
    demand_(node_.inputs.size() >= fewest && node_.inputs.size() <= most && node_.outputs.size() == 1,
            "a node has the wrong number of operands");
    const auto is_float32 = [&](Value value) { return graph_[value].dtype == DType::Float32; };
    demand_(std::ranges::all_of(node_.inputs, is_float32) && is_float32(node_.outputs[0]),
            "an operand is not stored as Float32");
  }

  void check_formula(const Expr& formula) const {
    demand_(formula.type() == DType::Float32, "an expression is not Float32");
  }

  void check_sizes(std::initializer_list<Dim> sizes) const {
    for (const Dim& size : sizes) demand_(!has_axis(size), "a size or a stride depends on a loop axis");
  }

  void check_patches(const Patches& patches) const {
    const Window& window = patches.window;
    check_sizes({patches.channels});
    for (int axis = 0; axis < 2; ++axis) {
      check_sizes({patches.input_size[axis], patches.output_size[axis], window.pad_before[axis]});
      demand_(window.stride[axis] > 0 && window.dilation[axis] > 0, "a window's stride or dilation is not positive");
    }
  }

  void check_gathered_input(const Gemm& gemm, const Patches& patches) const {
    const auto& [window, input_size, output_size, channels] = patches;
    check_patches(patches);
    demand_(gemm.depth == channels * window.size[0] * window.size[1], "the depth is not that of a patch");
    const Dim pixels = output_size[0] * output_size[1];
    const Dim images = floor_div(gemm.rows, pixels);
    demand_(!pixels.is_constant() || images * pixels == gemm.rows, "the rows are not whole images");
    check_input(0, gemm.input, {gemm.batches, images * input_size[0] * input_size[1], channels});
  }

  void check_input(std::size_t position, const Matrices& input, const Shape& extents) const {
    check_sizes({input.row_stride});
    for_each_variable(input.offset, [&](const Atom& atom) {
      demand_(atom.kind != Atom::Kind::Axis || atom.id == kBatchAxis, "an offset depends on more than the batch");
    });
    // Symbolic sizes may agree only because a Check says so.
    const Dim count = count_of(node_.inputs[position]);
    if (!count.is_constant() || !std::ranges::all_of(extents, &Dim::is_constant) || element_count(extents) == 0) return;
    for (const Dim& batch : {Dim(0), extents[0] - 1}) {
      const Dim first = substitute(input.offset, [&](const Atom& atom) {
        return atom.kind == Atom::Kind::Axis ? std::optional(batch) : std::nullopt;
      });
      const Dim end = first + (extents[1] - 1) * input.row_stride + extents[2];
      demand_(!end.is_constant() || (first.constant() >= 0 && end.constant() <= count.constant()),
              "an input reaches outside its value");
    }
  }

  /// Kernels store by the offset and the stride, while `decompose` goes back from a stored place by the stride alone.
  void check_output(const Matrices& output, const Shape& extents) const {
    check_sizes({output.row_stride});
    demand_(count_of(node_.outputs[0]) == element_count(extents), kWrongSize);
    if (output.row_stride != extents[2]) {
      const std::optional<Dim> abreast = exact_div(output.row_stride, extents[2]);
      demand_(abreast && exact_div(extents[0], *abreast), "the output's rows do not hold whole batches");
    }
    demand_(output.offset == output_offset(output.row_stride, extents), kMisplacedOutput);
  }

  const Graph& graph_;
  const Node& node_;
  const Demand& demand_;
};

}  // namespace

void check_template(const Graph& graph, const Node& node, const Demand& demand) {
  const TemplateChecker checker(graph, node, demand);
  if (const auto* gemm = node.as<Gemm>()) checker.check(*gemm);
  if (const auto* depthwise = node.as<Depthwise>()) checker.check(*depthwise);
  if (const auto* attention = node.as<Attention>()) checker.check(*attention);
}

}  // namespace webkiln
