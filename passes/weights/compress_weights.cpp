#include "passes/weights/compress_weights.h"

#include <algorithm>
#include <cmath>

#include <functional>
#include "passes/analysis.h"
#include "passes/weights/panels.h"
#include "passes/weights/round_weights.h"
#include "transpiler/interpreter/constants.h"
#include "transpiler/ir/encoding.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/ir/tensor_pieces.h"

namespace webkiln {
namespace {

/// Biases and norms' scales are a sliver of the download and the most sensitive to rounding.
constexpr std::int64_t kSmallestCompressed = 4096;
constexpr std::int64_t kInt4Block = 32;
constexpr double kLargestHalf = 65504;

/// The `count` weights, `step` apart, that share a scale. They repeat `channels` input channels, tap after tap.
struct Block {
  std::int64_t first;
  std::int64_t count;
  std::int64_t step;
  std::int64_t channels;
};

/// Rounds a block to codes, and stores its scale as element `index` of `scales`. `data` starts at element `start`.
void quantize_block(std::span<const float> data, std::int64_t start, const Block& block, Tensor& codes, Tensor& scales,
                    std::int64_t index) {
  const auto [first, count, step, channels] = block;
  const double lowest_code = codes.dtype() == DType::Int4 ? -8 : -127;
  const double highest_code = codes.dtype() == DType::Int4 ? 7 : 127;
  double extreme = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    if (std::fabs(data[first + i * step]) > std::fabs(extreme)) extreme = data[first + i * step];
  }
  // The extreme value takes the lowest code whatever its sign, so that Int4 uses all sixteen.
  scales.set_float(index, extreme / lowest_code);
  const double scale = scales.float_at(index);
  if (scale == 0) return;
  std::vector<double> exact(count);
  for (std::int64_t i = 0; i < count; ++i) {
    exact[i] = std::clamp(data[first + i * step] / scale, lowest_code, highest_code);
  }
  const std::vector<double> rounded = round_keeping_sums(exact, channels);
  for (std::int64_t i = 0; i < count; ++i)
    codes.set_integer(start + first + i * step, static_cast<std::int64_t>(rounded[i]));
}

Tensor as_halves(const Graph& graph, Value value) {
  const ValueInfo& info = graph[value];
  return deferred_constant(graph, graph.load(value, axes_of(info.shape)), info.constant->shape(), DType::Float16);
}

/// Signed codes in the shape of the weights, and a scale for every `block` of them along one axis.
struct Rounded {
  Value codes;
  Value scales;
  std::int64_t block;
};

Rounded quantize(Graph& graph, Value value, DType storage, std::size_t axis, std::int64_t channels) {
  const Tensor& data = *graph[value].constant;
  Tensor codes(storage, data.shape());
  const std::int64_t length = data.shape()[axis];
  const std::int64_t block = storage == DType::Int4 ? kInt4Block : length;
  const std::int64_t step = row_major_strides(graph[value].shape)[axis].constant();
  std::vector<std::int64_t> scale_shape = data.shape();
  const std::int64_t blocks = scale_shape[axis] = (length + block - 1) / block;
  // Half a float for 32 codes keeps Int4 at 4.5 bits a weight; bfloat16 has the range that tiny scales need.
  Tensor scales(storage == DType::Int4 ? DType::BFloat16 : DType::Float32, scale_shape);
  const auto quantize_piece = [&](const Tensor& piece, std::int64_t piece_start) {
    const std::int64_t scales_before = piece_start / length * blocks;
    for (std::int64_t i = 0; i < piece.size() / length * blocks; ++i) {
      const std::int64_t start = i / step % blocks * block;
      const Block part{.first = (i / step / blocks * length + start) * step + i % step,
                       .count = std::min(block, length - start),
                       .step = step,
                       .channels = channels};
      quantize_block(piece.elements<float>(), piece_start, part, codes, scales, scales_before + i);
    }
  };
  for_each_piece(data, quantize_piece, length * step);
  return {graph.new_constant(codes), graph.new_constant(scales), block};
}

/// What takes a Float32 constant's place.
struct Compressed {
  /// The element at the constant's own axes.
  Expr element;
  /// Set for a Gemm's panels that became codes.
  std::optional<Encoding> encoding;
};

Compressed compress_panels(Graph& graph, const Gemm& gemm, DType storage) {
  const Dim& channels = gemm.patches ? gemm.patches->channels : gemm.depth;
  constexpr std::size_t kDepthAxis = 2;
  const auto [codes, scales, block] = quantize(graph, *gemm.packed, storage, kDepthAxis, channels.constant());
  Encoding encoding{.bits = bit_width(storage), .block = block, .codes = codes, .scale = {.table = scales}};
  if (storage == DType::Int4) {
    const Expr code = load_panels(graph, codes, axes_of({gemm.batches, gemm.depth, gemm.columns}));
    encoding.codes = pack_words(graph, gemm, cast(DType::Int32, code) + kInt4Offset);
    encoding.zero_point.number = kInt4Offset;
  }
  const Index at = axes_of(graph[*gemm.packed].shape);
  return {decode(graph, encoding, {at[0], at[2], at[1] * kPanelWidth + at[3]}), encoding};
}

/// Scales are shared along its rows.
Compressed compress_table(Graph& graph, Value value, DType storage) {
  const Shape& shape = graph[value].shape;
  const auto [codes, scales, block] = quantize(graph, value, storage, shape.size() - 1, shape.back().constant());
  const Index at = axes_of(shape);
  Index block_at = at;
  block_at.back() = floor_div(at.back(), block);
  return {cast(DType::Float32, graph.load(codes, at)) * graph.load(scales, block_at)};
}

/// Weights that came quantised keep their codes. Their scales become Float16 if that loses none of them.
void narrow_scales(Graph& graph, Value scales) {
  const auto is_kept = [](double x) {
    constexpr double kSmallestNormalHalf = 0x1p-14;
    const double steps = x * 0x1p24;
    return std::fabs(x) < kSmallestNormalHalf ? steps == std::floor(steps) : std::fabs(x) <= kLargestHalf;
  };
  ValueInfo& info = graph[scales];
  if (info.dtype != DType::Float32 || info.constant->size() < kSmallestCompressed) return;
  if (!all_elements(*info.constant, is_kept)) return;
  info.constant = as_halves(graph, scales);
  info.dtype = DType::Float16;
}

bool can_compress(const Tensor& data) {
  return data.dtype() == DType::Float32 && data.size() >= kSmallestCompressed && data.shape().size() >= 2 &&
         all_elements(data, [](double x) { return std::fabs(x) <= kLargestHalf; });
}

/// The smallest weights, up to a fiftieth of all. Rounding a small layer harms as much as rounding a large one.
std::set<Value> cheap_to_spare(const Graph& graph) {
  constexpr std::int64_t kShare = 50;
  std::set<std::pair<std::int64_t, Value>> by_size;
  for_each_node(graph.body, [&](const Node& node) {
    for (const Value source : values_read(node)) {
      const std::optional<Tensor>& data = graph[source].constant;
      if (data && data->size() >= kSmallestCompressed) by_size.emplace(data->size(), source);
    }
  });
  std::int64_t room = 0;
  for (const auto& [size, value] : by_size) room += size;
  std::set<Value> spared;
  for (const auto& [size, value] : by_size) {
    room -= kShare * size;
    if (room >= 0) spared.insert(value);
  }
  return spared;
}

/// The type for a weight whose scales would be shared along an axis of this length.
DType storage_for(DType wanted, std::int64_t length, bool is_spared) {
  if (length < 8) return DType::Float16;
  // Four bits ruin a short sum, such as a network's first convolution, and save nothing there.
  if (wanted == DType::Int4) return is_spared || length < 256 ? DType::Int8 : wanted;
  return is_spared ? DType::Float16 : wanted;
}

/// `choose` gives the type for a constant whose scales would be shared along an axis of some length, or Float32 to
/// leave it.
void compress_each(Graph& graph, const std::function<DType(Value source, std::int64_t length)>& choose) {
  std::map<Value, Gemm> gemm_of_panels;
  std::set<Value> kept;
  for_each_node(graph.body, [&](const Node& node) {
    kept.insert(node.inputs.begin(), node.inputs.end());
    const auto* gemm = node.as<Gemm>();
    if (gemm != nullptr && gemm->packed) gemm_of_panels.emplace(*gemm->packed, *gemm);
    if (gemm != nullptr && gemm->encoding) kept.merge(sources_of(gemm->weights));
  });
  const auto type_for = [&](Value source) {
    const auto gemm = gemm_of_panels.find(source);
    return choose(source, (gemm != gemm_of_panels.end() ? gemm->second.depth : graph[source].shape.back()).constant());
  };
  const auto compress = [&](Value source) -> Compressed {
    const auto gemm = gemm_of_panels.find(source);
    const Shape& shape = graph[source].shape;
    const DType type = type_for(source);
    if (type == DType::Float16) return {graph.load(graph.new_constant(as_halves(graph, source)), axes_of(shape))};
    if (gemm == gemm_of_panels.end()) return compress_table(graph, source, type);
    return compress_panels(graph, gemm->second, type);
  };
  std::map<Value, Compressed> done;
  for_each_region(graph.body, [&](Region& region) {
    for (Node& node : region.nodes) {
      for (const Value source : values_read(node)) {
        const std::optional<Tensor>& data = graph[source].constant;
        if (!data || kept.contains(source) || values_read(node).size() >= kMostKernelInputs) continue;
        if (!done.contains(source)) {
          if (!can_compress(*data) || type_for(source) == DType::Float32) continue;
          done.emplace(source, compress(source));
        }
        const auto& [element, encoding] = done.at(source);
        for (Expr* expr : exprs_of(node)) *expr = inline_map(*expr, source, element);
        if (auto* gemm = node.as<Gemm>(); gemm != nullptr && gemm->packed == source) {
          gemm->packed.reset();
          if (encoding) set_encoding(graph, *gemm, *encoding);
        }
      }
    }
  });
}

}  // namespace

void compress_weights(Graph& graph, DType storage) {
  for_each_node(graph.body, [&](const Node& node) {
    const auto* gemm = node.as<Gemm>();
    if (gemm != nullptr && gemm->encoding && gemm->encoding->scale.table)
      narrow_scales(graph, *gemm->encoding->scale.table);
  });
  const std::set<Value> spared = cheap_to_spare(graph);
  compress_each(
      graph, [&](Value source, std::int64_t length) { return storage_for(storage, length, spared.contains(source)); });
}

void quantize_panels(Graph& graph, const std::set<Value>& panels) {
  compress_each(graph, [&](Value source, std::int64_t /*length*/) {
    return panels.contains(source) ? DType::Int8 : DType::Float32;
  });
}

void widen_weights(Graph& graph) {
  for (int id = 0; id < graph.value_count(); ++id) {
    ValueInfo& info = graph[Value{id}];
    if (!info.constant || (info.dtype != DType::Float16 && info.dtype != DType::BFloat16)) continue;
    const Expr element = graph.load(Value{id}, axes_of(info.shape));
    info.constant = deferred_constant(graph, element, info.constant->shape(), DType::Float32);
    info.dtype = DType::Float32;
  }
}

}  // namespace webkiln
