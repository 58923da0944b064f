#include "transpiler/custom/evaluate_formula.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "transpiler/import/operations/formulas.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

using Arguments = const std::vector<Expr>&;

/// What a function's arguments are converted to. They always end up with one type.
enum class Takes : std::uint8_t { Numbers, Floats, Truths, TruthThenNumbers };

struct Function {
  std::size_t arity;
  Takes takes;
  Expr (*apply)(Arguments);
};

template <Expr (*Formula)(const Expr&)>
constexpr Function of_one(Takes takes = Takes::Floats) {
  return {1, takes, [](Arguments x) { return Formula(x[0]); }};
}

template <Op Operation>
constexpr Function of_two(Takes takes = Takes::Numbers) {
  return {2, takes, [](Arguments x) { return binary(Operation, x[0], x[1]); }};
}

Expr sign(const Expr& x) { return select(greater(x, 0), cast(x.type(), 1), select(less(x, 0), cast(x.type(), -1), x)); }
Expr exp2(const Expr& x) { return pow(2.0, x); }
Expr log2(const Expr& x) { return log(x) * std::numbers::log2e; }
Expr log10(const Expr& x) { return log(x) * std::numbers::log10e; }

const std::map<std::string, Function>& functions() {
  constexpr Function kChoice = {3, Takes::TruthThenNumbers, [](Arguments x) { return select(x[0], x[1], x[2]); }};
  static const std::map<std::string, Function> kFunctions = {
      {"+", of_two<Op::Add>()},
      {"-", of_two<Op::Sub>()},
      {"*", of_two<Op::Mul>()},
      {"/", of_two<Op::Div>()},
      {"%", of_two<Op::Rem>()},
      {"<", of_two<Op::Less>()},
      {"<=", of_two<Op::LessEqual>()},
      {"==", of_two<Op::Equal>()},
      {">", {2, Takes::Numbers, [](Arguments x) { return greater(x[0], x[1]); }}},
      {">=", {2, Takes::Numbers, [](Arguments x) { return greater_equal(x[0], x[1]); }}},
      {"!=", {2, Takes::Numbers, [](Arguments x) { return ~equal(x[0], x[1]); }}},
      {"&&", of_two<Op::And>(Takes::Truths)},
      {"||", of_two<Op::Or>(Takes::Truths)},
      {"!", {1, Takes::Truths, [](Arguments x) { return ~x[0]; }}},
      {"?:", kChoice},
      {"where", kChoice},
      {"neg", {1, Takes::Numbers, [](Arguments x) { return -x[0]; }}},
      {"clamp", {3, Takes::Numbers, [](Arguments x) { return clamp(x[0], x[1], x[2]); }}},
      {"min", of_two<Op::Min>()},
      {"max", of_two<Op::Max>()},
      {"pow", of_two<Op::Pow>(Takes::Floats)},
      {"abs", of_one<abs>(Takes::Numbers)},
      {"sign", of_one<sign>(Takes::Numbers)},
      {"relu", of_one<relu>(Takes::Numbers)},
      {"floor", of_one<floor>()},
      {"ceil", of_one<ceil>()},
      {"round", of_one<round>()},
      {"sqrt", of_one<sqrt>()},
      {"rsqrt", of_one<reciprocal_root>()},
      {"exp", of_one<exp>()},
      {"exp2", of_one<exp2>()},
      {"log", of_one<log>()},
      {"log2", of_one<log2>()},
      {"log10", of_one<log10>()},
      {"log1p", of_one<log_one_plus>()},
      {"sin", of_one<sin>()},
      {"cos", of_one<cos>()},
      {"tan", of_one<tan>()},
      {"asin", of_one<asin>()},
      {"acos", of_one<acos>()},
      {"atan", of_one<atan>()},
      {"sinh", of_one<sinh>()},
      {"cosh", of_one<cosh>()},
      {"tanh", of_one<tanh>()},
      {"erf", of_one<erf>()},
      {"sigmoid", of_one<sigmoid>()},
      {"softplus", of_one<softplus>()},
      {"gelu", of_one<gelu>()},
      {"isnan", of_one<is_nan>()},
      {"isinf", of_one<is_infinite>()},
  };
  return kFunctions;
}

template <typename Named>
void add_names(const Named& named, std::string_view suffix, std::vector<std::string>& names) {
  for (const auto& [name, meaning] : named) {
    if (std::isalpha(name.front()) != 0) names.push_back(name + std::string(suffix));
  }
}

/// `arithmetic` is the scope's, or a float where integer division must not truncate.
class Evaluator {
 public:
  Evaluator(const FormulaScope& scope, DType arithmetic) : scope_(scope), arithmetic_(arithmetic) {}

  [[nodiscard]] Expr evaluate(const Formula& formula) const {
    switch (formula.kind) {
      case Formula::Kind::Number: return float_constant(formula.is_integer ? arithmetic_ : real(), formula.number);
      case Formula::Kind::Name: return leaf(named(formula));
      case Formula::Kind::Element: return leaf(element(formula));
      default: return call(formula);
    }
  }

 private:
  [[nodiscard]] DType real() const { return is_float(arithmetic_) ? arithmetic_ : DType::Float32; }

  [[nodiscard]] Expr leaf(const Expr& value) const {
    return value.type() == DType::Bool ? value : cast(is_float(value.type()) ? real() : arithmetic_, value);
  }

  [[noreturn]] void unknown(const Formula& formula) const {
    std::vector<std::string> names;
    add_names(scope_.numbers, "", names);
    add_names(scope_.lists, "[i]", names);
    const std::string spelled = formula.name + (formula.kind == Formula::Kind::Element ? "[...]" : "");
    throw FormulaError(formula.column, text("\"{}\" means nothing here; the names are {}", spelled, join(names, ", ")));
  }

  [[nodiscard]] Expr named(const Formula& formula) const {
    if (const auto found = scope_.numbers.find(formula.name); found != scope_.numbers.end()) return found->second;
    if (formula.name == "pi") return std::numbers::pi;
    if (formula.name == "inf") return std::numeric_limits<double>::infinity();
    unknown(formula);
  }

  [[nodiscard]] Expr element(const Formula& formula) const {
    const auto found = scope_.lists.find(formula.name);
    if (found == scope_.lists.end()) unknown(formula);
    const std::optional<double> index = constant_value(evaluate(formula.arguments[0]));
    if (!index || std::floor(*index) != *index) throw FormulaError(formula.column, "an index must be a fixed integer");
    if (!found->second) return 1;
    const std::vector<Expr>& list = *found->second;
    const auto count = static_cast<double>(list.size());
    if (*index < -count || *index >= count) {
      throw FormulaError(formula.column,
                         text("there is no {0}[{1}]: {0} has {2} entries", formula.name, *index, count));
    }
    return list[static_cast<std::size_t>(*index < 0 ? *index + count : *index)];
  }

  [[nodiscard]] static const Function& function_of(const Formula& formula) {
    const auto found = functions().find(formula.name);
    if (found == functions().end()) {
      std::vector<std::string> names;
      add_names(functions(), "", names);
      throw FormulaError(formula.column,
                         text("there is no function \"{}\"; there are {}", formula.name, join(names, ", ")));
    }
    if (const std::size_t arity = found->second.arity; arity != formula.arguments.size()) {
      throw FormulaError(formula.column, text("{} takes {} argument{}, not {}", formula.name, arity,
                                              arity == 1 ? "" : "s", formula.arguments.size()));
    }
    return found->second;
  }

  [[nodiscard]] Expr call(const Formula& formula) const {
    const Function& function = function_of(formula);
    const bool rounds = formula.name == "floor" || formula.name == "ceil" || formula.name == "round";
    const Evaluator inner(scope_, rounds ? real() : arithmetic_);
    std::vector<Expr> arguments;
    DType type = function.takes == Takes::Floats ? real() : arithmetic_;
    const auto is_truth = [&](std::size_t position) {
      return function.takes == Takes::Truths || (function.takes == Takes::TruthThenNumbers && position == 0);
    };
    for (std::size_t i = 0; i < function.arity; ++i) {
      arguments.push_back(inner.evaluate(formula.arguments[i]));
      if (!is_truth(i) && is_float(arguments[i].type())) type = real();
    }
    for (std::size_t i = 0; i < function.arity; ++i)
      arguments[i] = cast(is_truth(i) ? DType::Bool : type, arguments[i]);
    return function.apply(arguments);
  }

  const FormulaScope& scope_;
  DType arithmetic_;
};

}  // namespace

Expr evaluate_formula(const Formula& formula, const FormulaScope& scope) {
  return Evaluator(scope, scope.arithmetic).evaluate(formula);
}

}  // namespace webkiln
