#include "transpiler/interpreter/evaluate_map.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>
#include <vector>

#include "transpiler/interpreter/lanes.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// Enough to hide the cost of a step, and few enough that a dozen registers stay in the first-level cache.
constexpr std::int64_t kBlockSize = 256;

/// Fills one register for the first `count` elements of the block.
using Step = std::function<void(std::size_t count)>;

void run(const std::vector<Step>& steps, std::size_t count) {
  for (const Step& step : steps) step(count);
}

std::int64_t floor_quotient(std::int64_t a, std::int64_t b) {
  if (b == 0) return 0;
  // A 64-bit division takes several times as long on many processors.
  if (static_cast<std::uint64_t>(a | b) <= UINT32_MAX) {
    return static_cast<std::uint32_t>(a) / static_cast<std::uint32_t>(b);
  }
  return a / b - static_cast<std::int64_t>(a % b != 0 && (a < 0) != (b < 0));
}

/// Gives a linear function of the index for one element of a shape after another.
class LinearCounter {
 public:
  LinearCounter(const std::vector<std::int64_t>& shape, std::int64_t start, const std::vector<std::int64_t>& steps)
      : value_(start) {
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      if (!axes_.empty() && (shape[axis] == 1 || steps[axis] == axes_.back().step * axes_.back().extent)) {
        axes_.back().extent *= shape[axis];
      } else {
        axes_.push_back({.extent = shape[axis], .step = steps[axis]});
      }
    }
  }

  void fill(Lanes lanes) {
    while (!lanes.empty()) {
      const auto [extent, step, position] = axes_.front();
      const auto count = static_cast<std::size_t>(std::min<std::int64_t>(extent - position, std::ssize(lanes)));
      std::int64_t value = value_;
      for (Lane& lane : lanes.first(count)) lane.integer = std::exchange(value, value + step);
      lanes = lanes.subspan(count);
      value_ = value;
      axes_.front().position += static_cast<std::int64_t>(count);
      for (auto axis = axes_.begin(); axis->position == axis->extent && axis + 1 != axes_.end(); ++axis) {
        axis->position = 0;
        ++axis[1].position;
        value_ += axis[1].step - axis->extent * axis->step;
      }
    }
  }

 private:
  struct Axis {
    std::int64_t extent;
    std::int64_t step;
    std::int64_t position = 0;
  };

  /// The innermost first. Neighbours along which the function runs on evenly are one.
  std::vector<Axis> axes_;
  std::int64_t value_;
};

/// Turns an expression into steps that each work on a block of consecutive output elements.
class BlockProgram {
 public:
  BlockProgram(const Graph& graph, const Bindings& bindings, Tensor& output)
      : graph_(graph), bindings_(bindings), output_(output), width_(std::min(kBlockSize, output.size())) {}

  void evaluate(const Expr& body) {
    scopes_.push_back({.active = filled({.integer = 1})});
    Lane* result = compile(body);
    for (std::int64_t first = 0; first < output_.size(); first += width_) {
      const auto count = static_cast<std::size_t>(std::min(width_, output_.size() - first));
      run(scopes_.front().steps, count);
      store_lanes({result, count}, output_, first);
    }
  }

 private:
  /// The whole expression, a side of a Branch or the body of a Reduce.
  struct Scope {
    /// Non-zero for the elements whose results matter here.
    Lane* active = nullptr;
    std::vector<Step> steps;
    ExprMap<Lane*> known;
    int axis_id = -1;
    Lane* axis = nullptr;
    /// Set when the axis shadows another, so that an equal expression further out has another value.
    bool hides_outer = false;
  };

  Lane* filled(Lane value = {}) { return registers_.emplace_back(width_, value).data(); }
  void emit(Step step) { scopes_.back().steps.push_back(std::move(step)); }

  /// A new register whose integer at `i` is `function(i)`.
  template <typename Function>
  Lane* compute(Function function) {
    Lane* result = filled();
    emit([=](std::size_t count) {
      for (std::size_t i = 0; i < count; ++i) result[i].integer = function(i);
    });
    return result;
  }

  Lane* compile(const Expr& expr) {
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      if (const auto found = scope->known.find(expr); found != scope->known.end()) return found->second;
      if (scope->hides_outer) break;
    }
    Lane* result = compile_afresh(expr);
    scopes_.back().known.emplace(expr, result);
    return result;
  }

  Lane* compile_afresh(const Expr& expr) {
    switch (expr.op()) {
      case Op::Constant: return filled(constant_lane(expr));
      case Op::Index: return compile_dim(expr->dim);
      case Op::Accumulator: bug("an accumulator is outside a template");
      case Op::Load: return compile_load(expr);
      case Op::Reduce: return compile_reduce(expr);
      case Op::Select:
      case Op::Branch: return compile_choice(expr);
      default: break;
    }
    const Lane* a = compile(expr.operand(0));
    const Lane* b = compile(expr->operands.back());
    Lane* result = filled();
    emit([=, op = expr.op(), from = expr.operand(0).type(), to = expr.type()](std::size_t count) {
      apply_lanes(op, from, to, a, b, {result, count});
    });
    return result;
  }

  static Lane constant_lane(const Expr& expr) {
    if (expr.op() == Op::Index) return {.integer = expr->dim.constant()};
    if (expr.type() == DType::Float32) return {.real = static_cast<float>(expr->real)};
    return expr.type() == DType::Float64 ? Lane{.real = expr->real} : Lane{.integer = expr->integer};
  }

  Lane* compile_dim(const Dim& dim) {
    if (!has_axis(dim)) return filled({.integer = webkiln::evaluate(dim, bindings_.symbol)});
    // Most offsets move by a fixed step along each of the output's axes, and those terms take one pass together.
    std::vector<std::int64_t> steps(output_.shape().size());
    std::vector<Term> others;
    for (const Term& term : dim.terms()) {
      const Atom& atom = *term.factors.front();
      if (term.factors.size() == 1 && atom.kind == Atom::Kind::Axis && reduction_axis(atom.id) == nullptr) {
        expect(atom.id < std::ssize(steps), "an expression uses an axis that nothing binds");
        steps[atom.id] += term.coefficient;
      } else {
        others.push_back(term);
      }
    }
    if (const Atom* atom = dim.as_atom(); atom != nullptr && !others.empty()) return compile_atom(*atom);
    const bool moves = others.size() < dim.terms().size();
    Lane* sum = moves ? compile_linear(dim.constant(), steps) : filled({.integer = dim.constant()});
    for (const Term& term : others) {
      std::int64_t scale = term.coefficient;
      const Lane* product = nullptr;
      for (const AtomRef& atom : term.factors) {
        const Dim factor(0, {Term{.coefficient = 1, .factors = {atom}}});
        if (!atom->has_axis) {
          scale *= webkiln::evaluate(factor, bindings_.symbol);
          continue;
        }
        const Lane* next = compile(factor);
        product = product ? compute([=](std::size_t i) { return product[i].integer * next[i].integer; }) : next;
      }
      if (!product) product = scopes_.front().active;
      sum = compute([=](std::size_t i) { return sum[i].integer + scale * product[i].integer; });
    }
    return sum;
  }

  Lane* compile_atom(const Atom& atom) {
    if (atom.kind == Atom::Kind::Axis) return reduction_axis(atom.id);
    const Lane* a = compile(atom.left);
    const Lane* b = compile(atom.right);
    switch (atom.kind) {
      case Atom::Kind::Min: return compute([=](std::size_t i) { return std::min(a[i].integer, b[i].integer); });
      case Atom::Kind::Max: return compute([=](std::size_t i) { return std::max(a[i].integer, b[i].integer); });
      case Atom::Kind::Broadcast: return compute([=](std::size_t i) { return (a[i].integer == 1 ? b : a)[i].integer; });
      default: break;
    }
    const auto divisor = static_cast<std::uint64_t>(b->integer);
    if (!has_axis(atom.right) && std::has_single_bit(divisor)) {
      return compute([a, shift = std::countr_zero(divisor)](std::size_t i) { return a[i].integer >> shift; });
    }
    return compute([=](std::size_t i) { return floor_quotient(a[i].integer, b[i].integer); });
  }

  [[nodiscard]] Lane* reduction_axis(int id) const {
    const auto binder =
        std::find_if(scopes_.rbegin(), scopes_.rend(), [id](const Scope& scope) { return scope.axis_id == id; });
    return binder == scopes_.rend() ? nullptr : binder->axis;
  }

  /// `start`, plus each of the output's indices times its step.
  Lane* compile_linear(std::int64_t start, const std::vector<std::int64_t>& steps) {
    auto [place, is_new] = linear_.try_emplace({start, steps});
    if (!is_new) return place->second;
    Lane* result = place->second = filled();
    // In the outermost scope, so that a reduction does not count it out again in every pass.
    scopes_.front().steps.emplace_back([result, counter = LinearCounter(output_.shape(), start, steps)](
                                           std::size_t count) mutable { counter.fill({result, count}); });
    return result;
  }

  Lane* compile_load(const Expr& load) {
    const Tensor* source = &bindings_.tensor(load->source);
    const Lane* active = scopes_.back().active;
    for (std::size_t axis = 0; bindings_.check_every_axis && axis < load->operands.size(); ++axis) {
      emit([active, index = compile(load.operand(axis)), extent = source->shape()[axis]](std::size_t count) {
        for (std::size_t i = 0; i < count; ++i) {
          expect(active[i].integer == 0 || (index[i].integer >= 0 && index[i].integer < extent),
                 "an index of a Load is out of range");
        }
      });
    }
    const Lane* offsets = compile(graph_.offset_of(load));
    Lane* result = filled();
    emit([=](std::size_t count) { gather_lanes(*source, offsets, active, {result, count}); });
    return result;
  }

  /// Compiles `expr` in `scope`, and takes the steps out of it.
  std::pair<const Lane*, std::vector<Step>> compile_inside(Scope scope, const Expr& expr) {
    scopes_.push_back(std::move(scope));
    const Lane* result = compile(expr);
    std::vector<Step> steps = std::move(scopes_.back().steps);
    scopes_.pop_back();
    return {result, std::move(steps)};
  }

  const Lane* compile_side(const Expr& expr, const Lane* condition, bool taken_when) {
    const Lane* outer = scopes_.back().active;
    Lane* active =
        compute([=](std::size_t i) { return outer[i].integer & ((condition[i].integer != 0) == taken_when); });
    auto [result, steps] = compile_inside({.active = active}, expr);
    emit([active, steps = std::move(steps)](std::size_t count) {
      if (std::any_of(active, active + count, [](const Lane& lane) { return lane.integer != 0; })) run(steps, count);
    });
    return result;
  }

  Lane* compile_choice(const Expr& choice) {
    const Lane* condition = compile(choice.operand(0));
    const auto side = [&](const Expr& expr, bool taken_when) -> const Lane* {
      const bool guarded = choice.op() == Op::Branch && expr.op() != Op::Constant;
      return guarded ? compile_side(expr, condition, taken_when) : compile(expr);
    };
    const Lane* if_true = side(choice.operand(1), true);
    const Lane* if_false = side(choice.operand(2), false);
    Lane* result = filled();
    emit([=](std::size_t count) {
      for (std::size_t i = 0; i < count; ++i) result[i] = condition[i].integer != 0 ? if_true[i] : if_false[i];
    });
    return result;
  }

  Lane* compile_reduce(const Expr& reduction) {
    const Lane* limit = compile(reduction.operand(1));
    const Lane* outer = scopes_.back().active;
    // An axis of extent 1 is the constant 0.
    const Atom* atom = reduction->dim.as_atom();
    const int id = atom ? atom->id : -1;
    Lane* axis = filled();
    Lane* active = filled();
    auto [term, steps] = compile_inside(
        {.active = active, .axis_id = id, .axis = axis, .hides_outer = atom && reduction_axis(id) != nullptr},
        reduction.operand(0));
    const DType type = reduction.type();
    const Op combine = reduction->combine;
    // A reference should not lose digits over a long sum.
    const DType running_type = is_float(type) ? DType::Float64 : type;
    const Lane identity = constant_lane(identity_of(combine, type));
    Lane* total = filled();
    Lane* next = filled();
    emit([=, term = term, steps = std::move(steps)](std::size_t count) {
      std::fill_n(total, count, identity);
      std::int64_t passes = 0;
      for (std::size_t i = 0; i < count; ++i) passes = std::max(passes, outer[i].integer * limit[i].integer);
      for (std::int64_t pass = 0; pass < passes; ++pass) {
        std::fill_n(axis, count, Lane{.integer = pass});
        for (std::size_t i = 0; i < count; ++i) active[i].integer = outer[i].integer & (pass < limit[i].integer);
        run(steps, count);
        apply_lanes(combine, running_type, running_type, total, term, {next, count});
        for (std::size_t i = 0; i < count; ++i) total[i] = active[i].integer != 0 ? next[i] : total[i];
      }
      if (running_type != type) apply_lanes(Op::Cast, running_type, type, total, total, {total, count});
    });
    return total;
  }

  const Graph& graph_;
  const Bindings& bindings_;
  Tensor& output_;
  std::int64_t width_;
  std::vector<std::vector<Lane>> registers_;
  std::map<std::pair<std::int64_t, std::vector<std::int64_t>>, Lane*> linear_;
  std::vector<Scope> scopes_;
};

}  // namespace

void evaluate_map(const Graph& graph, const Expr& body, const Bindings& bindings, Tensor& output) {
  expect(compute_type(output.dtype()) == body.type(), "a Map's body has another type than its output");
  if (output.size() > 0) BlockProgram(graph, bindings, output).evaluate(body);
}

}  // namespace webkiln
