#include <bit>
#include <numbers>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/ordering.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/import/arguments.h"
#include "transpiler/onnx/operators/attributes.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {
namespace {

constexpr std::int64_t kRunsBeforeRepeating = 1 << 30;

Expr word(std::int64_t value) { return integer_constant(DType::UInt32, value); }

/// MurmurHash3's finaliser: every bit of the result depends on every bit of `x`.
Expr mixed(Expr x) {
  x = (x ^ (x >> word(16))) * word(0x85EBCA6B);
  x = (x ^ (x >> word(13))) * word(0xC2B2AE35);
  return x ^ (x >> word(16));
}

/// The node's own seed, or else the one that the runtime draws.
Expr seed_of(Graph& graph, const Call& call) {
  if (call.has("seed")) {
    if (call.type == "Dropout") return word(call.integer("seed"));
    return word(std::bit_cast<std::uint32_t>(static_cast<float>(call.real("seed"))));
  }
  if (!graph.seed) {
    graph.seed = graph.new_symbol("seed", {.low = INT32_MIN, .high = INT32_MAX});
    graph.remembered.emplace_back(*graph.seed, *graph.seed);
  }
  return cast(DType::UInt32, *graph.seed);
}

/// The shape and type that a generator is asked for, by attributes or by an input to be like.
std::pair<Shape, DType> requested(Builder& b, const Call& call) {
  const bool is_like = call.type.ends_with("Like");
  const Shape shape = is_like ? b.shape(call.input(0)) : shape_of(call.integers("shape"));
  for (const Dim& extent : shape) b.require(is_less(-1, extent), "an extent is {}", {extent});
  const DType type = type_attribute(call, "dtype", is_like ? call.input_type(0) : DType::Float32);
  if (!is_float(type)) refuse("the result must be a float, not {}", name_of(type));
  return {shape, type};
}

/// Float32 draws from (0, 1). Each is a hash of its position, of the seed, and of how many runs and passes of
/// loops came before it, so every backend gives the same ones. Two uses of this function draw independently.
Value random_uniform(Builder& b, const Call& call, const Shape& shape) {
  Graph& graph = b.graph();
  // An unrolled loop lowers one node many times, and each must draw anew.
  const auto use = static_cast<std::int64_t>(graph.remembered.size());
  const Dim runs = graph.new_symbol("runs");
  graph.remembered.emplace_back(runs, mod(runs + 1, kRunsBeforeRepeating));
  const Expr key = mixed(mixed(mixed(seed_of(graph, call)) + word(use + 1)) + cast(DType::UInt32, runs));
  return b.map(shape, [&](const Index& index) {
    const Expr bits = mixed(mixed(cast(DType::UInt32, flatten(index, shape))) ^ key);
    // 23 bits and a half are exact in a float, and reach neither end.
    return (cast(DType::Float32, bits >> word(9)) + 0.5) * 0x1p-23;
  });
}

Results lower_random_uniform(Builder& b, const Call& call) {
  const std::pair<Shape, DType> request = requested(b, call);
  const double low = call.real("low", 0);
  const auto stretch = [&](const Expr& draw) {
    return cast(compute_type(request.second), low + (call.real("high", 1) - low) * draw);
  };
  return Operand(elementwise(b, random_uniform(b, call, request.first), stretch), request.second);
}

Results lower_random_normal(Builder& b, const Call& call) {
  const std::pair<Shape, DType> request = requested(b, call);
  const Value radii = random_uniform(b, call, request.first);
  const Value angles = random_uniform(b, call, request.first);
  const auto box_muller = [&](const Expr& radius, const Expr& angle) {
    // A GPU's logarithm of a number just under 1 may not be negative.
    const Expr normal = sqrt(abs(2.0 * log(radius))) * cos(2 * std::numbers::pi * (angle - 0.5));
    return cast(compute_type(request.second), call.real("mean", 0) + call.real("scale", 1) * normal);
  };
  return Operand(elementwise(b, radii, angles, box_muller), request.second);
}

Results lower_bernoulli(Builder& b, const Call& call) {
  const Value chances = convert(b, call.input(0), DType::Float32);
  const DType type = type_attribute(call, "dtype", call.input_type(0));
  const auto outcome = [&](const Expr& draw, const Expr& chance) {
    return cast(compute_type(type), less(draw, chance));
  };
  return Operand(elementwise(b, random_uniform(b, call, b.shape(chances)), chances, outcome), type);
}

Results lower_dropout(Builder& b, const Call& call) {
  const Value source = call.input(0);
  const Expr trains = call.has_input(2) ? cast(DType::Bool, scalar_input(b, call, 2)) : number(DType::Bool, 0);
  // Before opset 10 the mask has the data's type.
  const DType mask_type = call.version < 10 ? b.type(source) : DType::Bool;
  if (same(trains, number(DType::Bool, 0))) {
    // Nothing is dropped, so neither the ratio nor the seed matters.
    call.ignore_inputs({1});
    call.ignore({"seed"});
    return {source, filled(b, b.shape(source), number(mask_type, 1))};
  }
  const Expr ratio =
      select(trains, call.has_input(1) ? cast(DType::Float32, scalar_input(b, call, 1)) : Expr(0.5), 0.0);
  const Value mask =
      elementwise(b, random_uniform(b, call, b.shape(source)), [&](const Expr& draw) { return less(ratio, draw); });
  const Value kept = elementwise(b, {source, mask}, [&](const std::vector<Expr>& x) {
    return select(x[1], x[0] / cast(x[0].type(), 1.0 - ratio), 0.0);
  });
  return {kept, mask};
}

Results lower_multinomial(Builder& b, const Call& call) {
  const Value logits = convert(b, ranked_input(b, call, 0, 2), DType::Float32);
  const Shape& shape = b.shape(logits);
  const std::int64_t samples = call.integer("sample_size", 1);
  const DType type = type_attribute(call, "dtype", DType::Int32);
  if (samples < 0 || !is_integer(type)) refuse("sample_size must not be negative, and dtype must be an integer");
  b.require(is_less(0, shape[1]), "there are no classes to draw from");
  const Value totals = running_total(b, Op::Add, reshape(b, softmax(b, logits, 1), inserted(shape, 2, 1)));
  const Value draws = random_uniform(b, call, {shape[0], samples});
  const Value classes = b.map(b.shape(draws), [&](const Index& index) {
    const auto total = [&](const Dim& last) { return b.load(totals, Index{index[0], last, 0}); };
    const Expr target = b.load(draws, index) * total(shape[1] - 1);
    return b.reduce(Op::Add, {shape[1] - 1},
                    [&](const Index& i) { return cast(compute_type(type), less(total(i[0]), target)); });
  });
  return Operand(classes, type);
}

}  // namespace

Operators random_operators() {
  return {
      {"Bernoulli", lower_bernoulli},
      {"Dropout", lower_dropout},
      {"Multinomial", lower_multinomial},
      {"RandomNormal", lower_random_normal},
      {"RandomNormalLike", lower_random_normal},
      {"RandomUniform", lower_random_uniform},
      {"RandomUniformLike", lower_random_uniform},
  };
}

}  // namespace webkiln
