#include <algorithm>
#include <cctype>

#include "transpiler/builder/control.h"
#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/guards.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/products.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/formulas.h"
#include "transpiler/onnx/operators/families.h"
#include "transpiler/onnx/operators/quantization/quantized.h"

namespace webkiln {
namespace {

using Activation = std::function<Expr(const Expr&)>;
/// Multiplies by `count` columns, from `first` on, of one direction's W or R.
using Multiplier = std::function<Value(Value source, const Dim& first, const Dim& count)>;
/// The hidden state [batch, hidden], and for an LSTM the cell state after it.
using State = std::vector<Value>;

/// Hands out the entries of activation_alpha or activation_beta to the functions that take one.
class Parameters {
 public:
  explicit Parameters(std::vector<double> values) : values_(std::move(values)) {}
  double take(double fallback) { return next_ < values_.size() ? values_[next_++] : fallback; }

 private:
  std::vector<double> values_;
  std::size_t next_ = 0;
};

Activation activation_named(std::string name, Parameters& alphas, Parameters& betas) {
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  if (name == "sigmoid") return sigmoid;
  if (name == "tanh") return [](const Expr& x) { return tanh(x); };
  if (name == "relu") return [](const Expr& x) { return max(x, 0.0); };
  if (name == "softsign") return [](const Expr& x) { return x / (1.0 + abs(x)); };
  if (name == "softplus") return softplus;
  if (name == "affine") return [a = alphas.take(1), b = betas.take(0)](const Expr& x) { return a * x + b; };
  if (name == "scaledtanh") return [a = alphas.take(1), b = betas.take(1)](const Expr& x) { return a * tanh(b * x); };
  if (name == "leakyrelu") return [a = alphas.take(0.01)](const Expr& x) { return select(less(x, 0.0), a * x, x); };
  if (name == "thresholdedrelu") return [a = alphas.take(1)](const Expr& x) { return select(less(a, x), x, 0.0); };
  if (name == "elu") return [a = alphas.take(1)](const Expr& x) { return select(less(x, 0.0), a * (exp(x) - 1.0), x); };
  if (name == "hardsigmoid") {
    return [a = alphas.take(0.2), b = betas.take(0.5)](const Expr& x) { return clamp(a * x + b, 0.0, 1.0); };
  }
  refuse("the activation \"{}\" is unknown", name);
}

/// What one step of one direction works with. An index is (batch entry, hidden unit).
struct Step {
  Builder& b;
  const Call& call;
  int direction;
  Dim hidden;
  std::span<const Activation> activations;
  DType type;
  Multiplier recurrence;
  /// The input's share of every gate at this step, given the batch entry and the column.
  std::function<Expr(const Index&)> projected;

  [[nodiscard]] Index column(const Index& index, int gate) const { return {index[0], hidden * gate + index[1]}; }
  /// `hidden_state` times the recurrence weights of `count` gates from `first` on.
  [[nodiscard]] Value recur(Value hidden_state, int first, int count) const {
    return recurrence(hidden_state, hidden * first, hidden * count);
  }
  /// Entry `block * hidden + unit` of this direction's row of an optional input, or zero.
  [[nodiscard]] Expr parameter(std::size_t input, int block, const Dim& unit) const {
    if (!call.has_input(input)) return number(type, 0);
    return b.load(call.input(input), Index{direction, hidden * block + unit});
  }
  [[nodiscard]] Expr activate(std::size_t function, const Expr& x) const {
    return activations[function](call.has("clip") ? clamp(x, -call.real("clip"), call.real("clip")) : x);
  }
};

constexpr std::size_t kInputWeights = 1;
constexpr std::size_t kRecurrenceWeights = 2;
constexpr std::size_t kBias = 3;
constexpr std::size_t kLengths = 4;
constexpr std::size_t kInitialState = 5;
constexpr std::size_t kPeepholes = 7;
/// W's scale and zero point, and then R's.
constexpr std::size_t kQuantization = 8;

/// What tells RNN, GRU and LSTM apart.
struct Cell {
  int gates;
  int states;
  std::vector<std::string> activations;
  State (*advance)(const Step&, const State&);
  /// W and R are transposed codes, and what they multiply is quantised as it comes.
  bool quantized = false;
};

/// The input's share of a gate, both its biases, and its column of `recurred`.
Expr gate_sum(const Step& step, Value recurred, const Index& index, int gate, int gates) {
  const Index column = step.column(index, gate);
  return step.projected(column) + step.b.load(recurred, column) + step.parameter(kBias, gates + gate, index[1]);
}

State advance_rnn(const Step& step, const State& state) {
  const Value recurred = step.recur(state[0], 0, 1);
  return {step.b.map(step.b.shape(state[0]),
                     [&](const Index& index) { return step.activate(0, gate_sum(step, recurred, index, 0, 1)); })};
}

State advance_gru(const Step& step, const State& state) {
  enum Gate : std::uint8_t { Update, Reset, Candidate, Count };
  Builder& b = step.b;
  const Shape& shape = b.shape(state[0]);
  const bool resets_product = step.call.flag("linear_before_reset");
  const Value recurred = step.recur(state[0], 0, resets_product ? Count : Candidate);
  const auto gate = [&](const Index& index, Gate which) {
    return step.activate(0, gate_sum(step, recurred, index, which, Count));
  };
  std::optional<Value> from_reset_state;
  if (!resets_product) {
    const Value reset = b.map(shape, [&](const Index& index) { return gate(index, Reset) * b.load(state[0], index); });
    from_reset_state = step.recur(reset, Candidate, 1);
  }
  return {b.map(shape, [&](const Index& index) {
    const Index column = step.column(index, Candidate);
    const Expr bias = step.parameter(kBias, Count + Candidate, index[1]);
    const Expr past = from_reset_state ? b.load(*from_reset_state, index) + bias
                                       : gate(index, Reset) * (b.load(recurred, column) + bias);
    const Expr kept = gate(index, Update);
    return (1.0 - kept) * step.activate(1, step.projected(column) + past) + kept * b.load(state[0], index);
  })};
}

State advance_lstm(const Step& step, const State& state) {
  enum Gate : std::uint8_t { Input, Output, Forget, Candidate, Count };
  Builder& b = step.b;
  const Shape& shape = b.shape(state[0]);
  const Value recurred = step.recur(state[0], 0, Count);
  const auto gate = [&](const Index& index, Gate which, const Expr& cell) {
    const Expr sum = gate_sum(step, recurred, index, which, Count);
    return step.activate(
        0, step.call.has_input(kPeepholes) ? sum + step.parameter(kPeepholes, which, index[1]) * cell : sum);
  };
  const Value cells = b.map(shape, [&](const Index& index) {
    const Expr cell = b.load(state[1], index);
    const Expr admitted = gate(index, Input, cell);
    const Expr kept = step.call.flag("input_forget") ? 1.0 - admitted : gate(index, Forget, cell);
    return kept * cell + admitted * step.activate(1, gate_sum(step, recurred, index, Candidate, Count));
  });
  const Value hidden = b.map(shape, [&](const Index& index) {
    const Expr cell = b.load(cells, index);
    return gate(index, Output, cell) * step.activations[2](cell);
  });
  return {hidden, cells};
}

/// A recurrent layer, with time as the first axis whatever the node's layout.
class Layer {
 public:
  Layer(Builder& b, const Call& call, Cell cell)
      : b_(b),
        call_(call),
        cell_(std::move(cell)),
        batch_first_(call.flag("layout")),
        direction_(call.choice("direction", {"forward", "reverse", "bidirectional"})),
        directions_(direction_ == "bidirectional" ? 2 : 1),
        x_(in_layout(ranked_input(b, call, 0, 3, Elements::Floats))),
        batch_(b.shape(x_)[1]),
        hidden_(b.shape(ranked_input(b, call, kRecurrenceWeights, 3))[cell_.quantized ? 1 : 2]) {
    check_shapes();
    read_activations();
  }

  Results lower() {
    std::vector<Value> sequences;
    std::vector<std::vector<Value>> finals(cell_.states);
    for (int direction = 0; direction < directions_; ++direction) {
      const Pass result = run(direction);
      sequences.insert(sequences.end(), result.stacked.begin(), result.stacked.end());
      for (int i = 0; i < cell_.states; ++i) finals[i].push_back(result.carried[i]);
    }
    std::vector<Operand> outputs(1);
    if (call_.wants_output(0)) {
      const Value y = stack(b_, sequences, 1);
      outputs[0] = batch_first_ ? move_axis(b_, y, 2, 0) : y;
    }
    for (const std::vector<Value>& states : finals) outputs.emplace_back(in_layout(stack(b_, states, 0)));
    return outputs;
  }

 private:
  [[nodiscard]] Value in_layout(Value value) const { return batch_first_ ? move_axis(b_, value, 1, 0) : value; }

  void check_shapes() const {
    const auto check = [&](std::size_t input, const Shape& expected, std::string_view name) {
      if (!call_.has_input(input)) return;
      const Value value = shaped_input(b_, call_, input, expected, name);
      if (input != kLengths) common_type(b_, {x_, value});
    };
    if (call_.has("hidden_size"))
      unify(b_, call_.integer("hidden_size"), hidden_, "hidden_size and the last axis of R");
    const Dim width = hidden_ * cell_.gates;
    const Shape state = batch_first_ ? Shape{batch_, directions_, hidden_} : Shape{directions_, batch_, hidden_};
    if (cell_.quantized) {
      if (b_.type(x_) != DType::Float32) refuse("input 0 must be float32, not {}; cast it first", name_of(b_.type(x_)));
      shaped_input(b_, call_, kInputWeights, {directions_, b_.shape(x_)[2], width}, "W");
      shaped_input(b_, call_, kRecurrenceWeights, {directions_, hidden_, width}, "R");
    } else {
      check(kInputWeights, {directions_, width, b_.shape(x_)[2]}, "W");
      check(kRecurrenceWeights, {directions_, width, hidden_}, "R");
    }
    check(kBias, {directions_, width * 2}, "B");
    check(kLengths, {batch_}, "sequence_lens");
    if (call_.has_input(kLengths)) require_between(b_, call_.input(kLengths), 0, b_.shape(x_)[0], "a sequence length");
    check(kInitialState, state, "initial_h");
    check(kInitialState + 1, state, "initial_c");
    check(kPeepholes, {directions_, hidden_ * 3}, "P");
  }

  void read_activations() {
    std::vector<std::string> names = call_.has("activations") ? call_.strings("activations") : cell_.activations;
    const std::size_t each = cell_.activations.size();
    if (!call_.has("activations")) names.insert(names.end(), cell_.activations.begin(), cell_.activations.end());
    if (names.size() < each * directions_) refuse("there must be {} activations for each direction", each);
    Parameters alphas(call_.reals("activation_alpha"));
    Parameters betas(call_.reals("activation_beta"));
    for (const std::string& name : names) activations_.push_back(activation_named(name, alphas, betas));
  }

  [[nodiscard]] Value of_direction(Value all, int direction) const {
    return reshape(b_, slice(b_, all, 0, direction, 1), part(b_.shape(all), 1));
  }

  /// A scale or a zero point for each column of one direction's weights.
  [[nodiscard]] Value column_parameter(std::size_t input, int direction) const {
    const Value all = ranked_input(b_, call_, input, 1, 2);
    unify(b_, b_.shape(all)[0], directions_, "the first extent of a scale or a zero point and the directions");
    return expand(b_, of_direction(all, direction), {hidden_ * cell_.gates});
  }

  [[nodiscard]] Multiplier multiplier(std::size_t input, int direction) const {
    Builder& b = b_;
    const Value matrix = of_direction(call_.input(input), direction);
    if (!cell_.quantized) {
      return [&b, columns = transpose_matrices(b, matrix)](Value source, const Dim& first, const Dim& count) {
        return matmul(b, source, slice(b, columns, 1, first, count));
      };
    }
    const std::size_t position = kQuantization + 2 * (input - kInputWeights);
    const Value scale = column_parameter(position, direction);
    const Value zero_point = column_parameter(position + 1, direction);
    return [&b, matrix, scale, zero_point](Value source, const Dim& first, const Dim& count) {
      const auto columns = [&](Value all) { return slice(b, all, b.rank(all) - 1, first, count); };
      const Quantized weights{columns(matrix), columns(scale), columns(zero_point)};
      return scaled_product(b, quantize_dynamically(b, source), weights);
    };
  }

  [[nodiscard]] State initial_state(int direction) const {
    State state;
    for (int i = 0; i < cell_.states; ++i) {
      const std::optional<Value> given = call_.optional_input(kInitialState + i);
      state.push_back(b_.map({batch_, hidden_}, [&](const Index& index) {
        return given ? b_.load(*given, inserted(index, batch_first_ ? 1 : 0, direction)) : number(b_.type(x_), 0);
      }));
    }
    return state;
  }

  /// `next` for the batch entries whose sequence reaches `time`, and `otherwise` or zero for the rest.
  [[nodiscard]] Value while_running(const Dim& time, Value next, std::optional<Value> otherwise = {}) const {
    if (!call_.has_input(kLengths)) return next;
    return b_.map(b_.shape(next), [&](const Index& index) {
      return select(less(time, b_.load(call_.input(kLengths), Index{index[0]})), b_.load(next, index),
                    otherwise ? b_.load(*otherwise, index) : number(b_.type(next), 0));
    });
  }

  [[nodiscard]] Pass run(int direction) const {
    const Dim& steps = b_.shape(x_)[0];
    const bool backwards = direction == 1 || direction_ == "reverse";
    const std::size_t each = cell_.activations.size();
    Step step{.b = b_,
              .call = call_,
              .direction = direction,
              .hidden = hidden_,
              .activations = std::span(activations_).subspan(direction * each, each),
              .type = b_.type(x_),
              .recurrence = multiplier(kRecurrenceWeights, direction)};
    const Value product = multiplier(kInputWeights, direction)(x_, 0, hidden_ * cell_.gates);
    const Value projected = b_.map(b_.shape(product), [&](const Index& index) {
      return b_.load(product, index) + step.parameter(kBias, 0, index[2]);
    });

    Pass result = loop(b_, steps, initial_state(direction), [&](const Dim& counter, const State& state) {
      const Dim time = backwards ? steps - 1 - counter : counter;
      step.projected = [&](const Index& column) { return b_.load(projected, inserted(column, 0, time)); };
      Pass pass{.carried = cell_.advance(step, state)};
      if (call_.wants_output(0)) pass.stacked.push_back(while_running(time, pass.carried[0]));
      for (int i = 0; i < cell_.states; ++i) pass.carried[i] = while_running(time, pass.carried[i], state[i]);
      return pass;
    });
    for (Value& last : result.carried) last = while_running(0, last);
    for (Value& sequence : result.stacked) {
      if (backwards) sequence = slice(b_, sequence, 0, steps - 1, steps, -1);
    }
    return result;
  }

  Builder& b_;
  const Call& call_;
  Cell cell_;
  bool batch_first_;
  std::string direction_;
  int directions_;
  Value x_;
  Dim batch_;
  Dim hidden_;
  std::vector<Activation> activations_;
};

Lowering layer_of(const Cell& cell) {
  return [cell](Builder& b, const Call& call) { return Layer(b, call, cell).lower(); };
}

}  // namespace

Operators recurrent_operators() {
  const Cell lstm{.gates = 4, .states = 2, .activations = {"Sigmoid", "Tanh", "Tanh"}, .advance = advance_lstm};
  Cell quantized_lstm = lstm;
  quantized_lstm.quantized = true;
  return {
      {"RNN", layer_of({.gates = 1, .states = 1, .activations = {"Tanh"}, .advance = advance_rnn})},
      {"GRU", layer_of({.gates = 3, .states = 1, .activations = {"Sigmoid", "Tanh"}, .advance = advance_gru})},
      {"LSTM", layer_of(lstm)},
      {"DynamicQuantizeLSTM", layer_of(quantized_lstm), kMicrosoftDomain},
  };
}

}  // namespace webkiln
