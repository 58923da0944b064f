#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "transpiler/ir/expr.h"
#include "transpiler/ir/shape.h"

// Everything that a node can do. Importers make the first group; passes turn MatMul and Conv into the second.
// Every value is dense and row-major.

namespace webkiln {

struct Node;

/// The most values that a kernel reads. With its output, that is WebGPU's default number of storage buffers.
inline constexpr std::size_t kMostKernelInputs = 7;

/// Nodes in execution order. They may read any value defined before the node that owns the region.
struct Region {
  std::vector<Value> parameters;
  std::vector<Node> nodes;
  std::vector<Value> results;
};

/// output[index] = body, where axis n of `body` is axis n of the output. It has no inputs but the Loads in `body`.
struct Map {
  Expr body;
};

/// Float32 [..., M, K] x [..., K, N], with equal leading extents.
struct MatMul {
  /// Both as the Gemm's.
  bool input_is_quantized = false;
  bool may_round_input = false;
};

/// How a window slides over height and width. The output's extents imply the padding at the far end.
struct Window {
  std::array<std::int64_t, 2> size{1, 1};
  std::array<std::int64_t, 2> stride{1, 1};
  std::array<std::int64_t, 2> dilation{1, 1};
  std::array<Dim, 2> pad_before{};
  bool operator==(const Window&) const = default;
};

/// Float32 and channels-last: image [N, H, W, C] and filter [M, height, width, C / groups] give [N, H', W', M].
struct Conv {
  Window window;
  std::int64_t groups = 1;
  MatMul product;
};

/// Float32, over the last axis. A node of its own so that attention can be found.
struct Softmax {};

/// What no per-element expression can state at a reasonable cost. Routines run on the CPU.
struct Routine {
  enum class Kind : std::uint8_t {
    /// data (any shape), Int32 offsets [n], updates [n] -> a copy of data in which, in order, flat element offsets[i]
    /// is combined with updates[i]. An offset out of range is skipped.
    Scatter,
    /// keys [rows, n] -> Int32 [rows, k]: the positions of the k smallest, in stable order, or of the k largest when
    /// `combine` is Max. NaN counts as the largest.
    ArgSort,
    /// Bool [n] -> Int32 [n] that starts with the positions of the true elements, and their count as Int32 [1].
    Compact,
    /// [outer, n, inner] -> the inclusive running `combine` along the middle axis.
    PrefixScan,
    /// Float32 boxes [batches, n, 4] as (low y, low x, high y, high x), scores [batches, classes, n], and limits [3] as
    /// (most boxes a class, overlap threshold, score threshold) -> Int32 [batches * classes * n, 3] that starts with
    /// the kept (batch, class, box), and their count as Int32 [1].
    NonMaxSuppression,
  };
  Kind kind = Kind::Scatter;
  /// Add, Mul, Min or Max. Scatter overwrites when there is none.
  std::optional<Op> combine;
};

struct CustomCall;

/// A user's kernels, which no pass can see into. Its inputs and outputs are dense, and in the model's axis order.
struct Custom {
  std::shared_ptr<const CustomCall> call;
};

/// Binds symbols to the elements of an Int32 input.
struct Read {
  std::vector<Dim> symbols;
};

/// Rejects the run unless `condition` is non-zero. Each "{}" in the message stands for the next of `shown`.
struct Check {
  Dim condition;
  std::string message;
  std::vector<Dim> shown;
};

/// What a Guard's input holds when all is well. It is also the Max of no Int32s.
inline constexpr std::int32_t kNoFault = INT32_MIN;

/// Rejects the run unless its input, the Int32 [1] that is called its fault word, is `kNoFault`. In the message the
/// first "{}" stands for that word, and each later one for the next of `shown`.
///
/// A GPU does not stop for the verdict, which comes back with the outputs. So the nodes after a Guard must be safe,
/// though not right, on the data that it rejects.
struct Guard {
  std::string message;
  std::vector<Dim> shown;
};

/// Runs one region, whose results become the outputs. Where their extents differ, the output's is a symbol that this
/// node defines.
struct If {
  Dim condition;  ///< Non-zero picks `then_region`.
  Region then_region;
  Region else_region;
  std::vector<Dim> defined;
};

/// Runs `body` while `counter` < `limit` and `proceed`, as the previous pass left it, is non-zero.
///
/// The inputs are the first values of the body's parameters. The body's results are their next values, then any number
/// of values to stack. The outputs are the parameters' last values, then the stacks, with `counter` as first extent:
/// after the loop it holds the number of passes. A parameter whose extent changes has one of `defined` there, which
/// this node binds from the input and then from each result.
struct Loop {
  Dim counter;
  Dim limit;
  Dim proceed;
  Region body;
  std::vector<Dim> defined;
};

/// The first `kept` elements of the first input, which is state, and then all those of the second. It works in place:
/// the output is that state from then on.
struct Append {
  Dim kept;
};

// --- Templates. In their Dims and expressions, axes 0, 1 and 2 are the batch, the row and the column.

inline constexpr int kBatchAxis = 0;
inline constexpr int kRowAxis = 1;
inline constexpr int kColumnAxis = 2;
/// Packed weights are stored as [batches, ceil(columns / kPanelWidth), depth, kPanelWidth].
inline constexpr std::int64_t kPanelWidth = 8;

/// Places a batch of matrices in a value: (batch, row, column) is flat element offset + row * row_stride + column.
///
/// An input may lie anywhere. An output must fill its value, so its offset follows from its row stride: see
/// `output_offset` in decompose.h.
struct Matrices {
  Dim offset;  ///< A function of the batch axis.
  Dim row_stride;
  bool operator==(const Matrices&) const = default;
};

/// Makes each row of a Gemm the window around one output pixel: depth runs over (window y, window x, channel), and
/// the input's `row_stride` is the distance between its pixels.
struct Patches {
  Window window;
  std::array<Dim, 2> input_size;
  std::array<Dim, 2> output_size;
  Dim channels;
};

/// Quantised weights, (code - zero point) * scale, in constants that are laid out as panels. `decode`, in encoding.h,
/// defines the layout.
struct Encoding {
  /// A zero point or a scale: a constant [batches or 1, panels, blocks, kPanelWidth], or else one number for all.
  struct Term {
    std::optional<Value> table;
    double number = 0;
  };
  /// 4 or 8.
  int bits = 8;
  /// The steps of k that share a zero point and a scale. The last block may be shorter.
  std::int64_t block = 1;
  Value codes;
  Term zero_point;
  Term scale;
};

/// output(batch, row, column) = epilogue(bias(batch, column) + the sum over k of input(batch, row, k) * weights).
/// The first input is the left operand. A second is the bias: a Float32 constant [batches, columns padded to panels].
/// A convolution's groups are its batches.
struct Gemm {
  Dim batches;
  Dim rows;
  Dim columns;
  Dim depth;
  Matrices input;
  Matrices output;
  std::optional<Patches> patches;
  /// The right operand, with k on the row axis. It may decode quantised weights or gather from an activation.
  Expr weights;
  /// Set when `weights` is just a read of this packed Float32 value, which is then whole panels wide.
  std::optional<Value> packed;
  Expr epilogue;
  /// Set when the left operand holds 8-bit integers less one zero point: whole numbers within 255 of each other and of
  /// zero.
  bool input_is_quantized = false;
  /// Set when `weights` is just the decoding of this.
  std::optional<Encoding> encoding;
  /// Lets a backend round the left operand to 8 bits, with a scale for each short run of a row, if that is faster.
  bool may_round_input = false;
};

/// One filter a channel: image [N, H, W, C], Float32 filter [height, width, C] and bias [C] give [N, H', W', C].
/// The epilogue's row is the output pixel, counted over all images, and its column is the channel.
struct Depthwise {
  Patches patches;
  Dim images;
  Expr epilogue;
};

/// softmax(score(Q K^T)) V for each batch, from inputs Q [queries, depth], K [keys, depth] and V [keys, value_depth].
struct Attention {
  Dim batches;
  Dim queries;
  Dim keys;
  Dim depth;
  Dim value_depth;
  Matrices query;
  Matrices key;
  Matrices value;
  Matrices output;
  /// Scales and masks the accumulator. Its row is the query and its column the key.
  Expr score;
  /// A row whose scores are all minus infinity gives zeros rather than NaN.
  bool zero_masked_rows = false;
  /// Each run of this many batches has the same keys and values, as the heads of grouped-query attention do.
  std::int64_t group = 1;
  /// A query sees the keys from `first_key` up to but not including `end_key`, and any other scores minus infinity.
  /// This is how causality, a window and the filled part of a cache are stated. Both are Int32 expressions of the batch
  /// and the row, and may lie outside the keys.
  std::optional<Expr> first_key;
  std::optional<Expr> end_key;
};

using Operation = std::variant<Map, MatMul, Conv, Softmax, Routine, Custom, Read, Check, Guard, If, Loop, Append, Gemm,
                               Depthwise, Attention>;

/// A node of the model that a Node was made from.
struct Origin {
  std::string name;
  std::string op_type;
  bool operator==(const Origin&) const = default;
};

struct Node {
  Operation operation;
  /// Positional operands. `values_read` adds those that expressions and regions read.
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  std::vector<Origin> origins;

  template <typename Kind>
  [[nodiscard]] Kind* as() {
    return std::get_if<Kind>(&operation);
  }
  template <typename Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&operation);
  }
};

}  // namespace webkiln
