// Layers that run over a whole sequence. Converters make them of layers without state, so each run starts from zeros.

#include "transpiler/builder/control.h"
#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/products.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/formulas.h"
#include "transpiler/tflite/operators/families.h"
#include "transpiler/tflite/operators/quantized.h"

namespace webkiln::tflite {
namespace {

/// From one step's share of the input's product and the state, the next state. Its first value is the step's output.
using Cell = std::function<std::vector<Value>(Value projected, const std::vector<Value>& state)>;

/// `source` [..., depth] times `weights` [outputs, depth].
Value project(Builder& b, Value source, Value weights) { return matmul(b, source, transpose_matrices(b, weights)); }

Value matrix_input(const Builder& b, const Call& call, std::size_t position) {
  return ranked_input(b, call, position, 2, Elements::Floats);
}

Value run_layer(Builder& b, const Call& call, Value input_weights, const Shape& state_widths, const Cell& cell) {
  const auto time_first = [&](Value value) { return call.flag("time_major") ? value : move_axis(b, value, 1, 0); };
  const Value projected = project(b, time_first(ranked_input(b, call, 0, 3)), input_weights);
  const Shape shape = b.shape(projected);
  std::vector<Value> initial;
  for (const Dim& width : state_widths) initial.push_back(filled(b, {shape[1], width}, number(b.type(projected), 0)));
  const Pass last = loop(b, shape[0], initial, [&](const Dim& time, const std::vector<Value>& state) {
    std::vector<Value> next = cell(reshape(b, slice(b, projected, 0, time, 1), part(shape, 1)), state);
    for (std::size_t n = 0; n < next.size(); ++n) next[n] = reshape(b, next[n], b.shape(initial[n]));
    return Pass{.carried = next, .stacked = {next[0]}};
  });
  return time_first(reshape(b, last.stacked[0], {shape[0], shape[1], state_widths[0]}));
}

Results lower_rnn(Builder& b, const Call& call) {
  const Value weights = matrix_input(b, call, 1);
  const std::int64_t activation = call.integer("cell_activation", 0);
  return run_layer(b, call, weights, {b.shape(weights)[0]}, [&](Value projected, const std::vector<Value>& state) {
    const Value sums = elementwise(b, Op::Add, projected, project(b, state[0], matrix_input(b, call, 2)));
    return std::vector{elementwise(b, sums, call.input(3),
                                   [&](const Expr& x, const Expr& bias) { return activate(activation, x + bias); })};
  });
}

class Lstm {
 public:
  Lstm(Builder& b, const Call& call)
      : b_(b),
        call_(call),
        // Without an input gate, the cell admits what it forgets.
        first_gate_(call.has_input(kInputWeights + Input) ? Input : Forget),
        cells_(b.shape(matrix_input(b, call, kInputWeights + Output))[0]),
        recurrent_weights_(joined_gates(kRecurrentWeights)) {}

  Value lower() {
    return run_layer(b_, call_, joined_gates(kInputWeights), {b_.shape(recurrent_weights_)[1], cells_},
                     [&](Value projected, const std::vector<Value>& state) { return advance(projected, state); });
  }

 private:
  enum Gate : std::uint8_t { Input, Forget, Candidate, Output };
  // The positions of the inputs, where each gate's is counted from.
  static constexpr std::size_t kInputWeights = 1;
  static constexpr std::size_t kRecurrentWeights = 5;
  static constexpr std::size_t kPeepholes = 9;
  static constexpr std::size_t kBiases = 12;
  static constexpr std::size_t kProjection = 16;
  static constexpr std::size_t kNormScales = 20;

  [[nodiscard]] Value joined_gates(std::size_t position) const {
    std::vector<Value> parts;
    for (int gate = first_gate_; gate <= Output; ++gate) {
      parts.push_back(matrix_input(b_, call_, position + gate));
      unify(b_, b_.shape(parts.back())[0], cells_, "the cells of two gates");
    }
    return concat(b_, parts, 0);
  }

  [[nodiscard]] Value vector(std::size_t position) const {
    return shaped_input(b_, call_, position, {cells_}, "a gate's vector");
  }

  /// A gate before its activation.
  [[nodiscard]] Value gate_sum(Value sums, Gate gate, Value cell) const {
    Value sum = slice(b_, sums, 1, cells_ * (gate - first_gate_), cells_);
    const std::size_t peephole = kPeepholes + std::min<int>(gate, Candidate);
    if (gate != Candidate && call_.has_input(peephole)) {
      sum = elementwise(b_, Op::Add, sum, elementwise(b_, Op::Mul, cell, vector(peephole)));
    }
    if (call_.has_input(kNormScales + gate)) {
      sum = layer_norm(b_, sum, {.first_axis = 1, .epsilon = 1e-8, .scale = vector(kNormScales + gate)});
    }
    return elementwise(b_, Op::Add, sum, vector(kBiases + gate));
  }

  [[nodiscard]] Value clipped(Value value, std::string_view option) const {
    const double limit = call_.real(option, 0);
    return limit > 0 ? elementwise(b_, value, [&](const Expr& x) { return clamp(x, -limit, limit); }) : value;
  }

  [[nodiscard]] std::vector<Value> advance(Value projected, const std::vector<Value>& state) const {
    const std::int64_t activation = call_.integer("cell_activation", 0);
    const Value sums = elementwise(b_, Op::Add, projected, project(b_, state[0], recurrent_weights_));
    std::vector<Value> terms{state[1]};
    for (const Gate gate : {Forget, Candidate, first_gate_}) terms.push_back(gate_sum(sums, gate, state[1]));
    const Value cell = clipped(elementwise(b_, terms,
                                           [&](const std::vector<Expr>& x) {
                                             const Expr admitted =
                                                 first_gate_ == Input ? sigmoid(x[3]) : 1.0 - sigmoid(x[1]);
                                             return x[0] * sigmoid(x[1]) + admitted * activate(activation, x[2]);
                                           }),
                               "cell_clip");
    Value output = elementwise(b_, gate_sum(sums, Output, cell), cell, [&](const Expr& gate, const Expr& x) {
      return sigmoid(gate) * activate(activation, x);
    });
    call_.ignore({"proj_clip"});
    if (!call_.has_input(kProjection)) return {output, cell};
    output = project(b_, output, matrix_input(b_, call_, kProjection));
    if (call_.has_input(kProjection + 1)) output = elementwise(b_, Op::Add, output, call_.input(kProjection + 1));
    return {clipped(output, "proj_clip"), cell};
  }

  Builder& b_;
  const Call& call_;
  Gate first_gate_;
  Dim cells_;
  Value recurrent_weights_;
};

Results lower_lstm(Builder& b, const Call& call) { return Lstm(b, call).lower(); }

}  // namespace

Rows recurrent_operators() {
  return {{"UNIDIRECTIONAL_SEQUENCE_LSTM", lower_lstm}, {"UNIDIRECTIONAL_SEQUENCE_RNN", lower_rnn}};
}

}  // namespace webkiln::tflite
