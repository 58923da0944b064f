#include "transpiler/custom/formula.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>

#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// Every later walk of the tree is recursive, and this bounds its depth.
constexpr int kMostOperations = 1000;

struct BinaryOperator {
  std::string_view spelling;
  int precedence;
};

/// A spelling comes before those that it starts with.
constexpr std::array<BinaryOperator, 13> kBinaryOperators = {{{"||", 1},
                                                              {"&&", 2},
                                                              {"==", 3},
                                                              {"!=", 3},
                                                              {"<=", 4},
                                                              {">=", 4},
                                                              {"<", 4},
                                                              {">", 4},
                                                              {"+", 5},
                                                              {"-", 5},
                                                              {"*", 6},
                                                              {"/", 6},
                                                              {"%", 6}}};

class Parser {
 public:
  explicit Parser(std::string_view source) : source_(source) {}

  Formula parse() {
    Formula formula = conditional();
    if (sees("^")) throw FormulaError(at_, "there is no operator ^; write a power as pow(a, b) or a ** b");
    if (at_ < source_.size()) expected("an operator");
    return formula;
  }

 private:
  [[nodiscard]] unsigned char next() const { return at_ < source_.size() ? source_[at_] : 0; }

  bool sees(std::string_view token) {
    while (std::isspace(next()) != 0) ++at_;
    return source_.compare(at_, token.size(), token) == 0;
  }

  bool takes(std::string_view token) {
    if (!sees(token)) return false;
    at_ += token.size();
    return true;
  }

  [[noreturn]] void expected(std::string_view what) const {
    if (at_ == source_.size()) throw FormulaError(at_, text("expected {}, but the expression ends", what));
    const std::string found = std::isgraph(next()) != 0 ? text("\"{}\"", source_[at_]) : "a character outside ASCII";
    throw FormulaError(at_, text("expected {}, but found {}", what, found));
  }

  void require(std::string_view token) {
    if (!takes(token)) expected(text("\"{}\"", token));
  }

  template <typename... Arguments>
  static Formula call(std::string_view name, std::size_t column, Arguments... arguments) {
    Formula formula{.kind = Formula::Kind::Call, .name = std::string(name), .column = column};
    (formula.arguments.push_back(std::move(arguments)), ...);
    return formula;
  }

  Formula conditional() {
    Formula condition = binary(1);
    if (!takes("?")) return condition;
    const std::size_t column = at_ - 1;
    Formula if_true = conditional();
    require(":");
    return call("?:", column, std::move(condition), std::move(if_true), conditional());
  }

  Formula binary(int least_precedence) {
    Formula left = unary();
    for (;;) {
      const auto found =
          std::ranges::find_if(kBinaryOperators, [&](const BinaryOperator& each) { return sees(each.spelling); });
      if (found == kBinaryOperators.end() || found->precedence < least_precedence) return left;
      const std::size_t column = at_;
      require(found->spelling);
      Formula right = binary(found->precedence + 1);
      left = call(found->spelling, column, std::move(left), std::move(right));
    }
  }

  Formula unary() {
    if (++operations_ > kMostOperations) {
      throw FormulaError(at_, text("the expression is past the limit of {} operations", kMostOperations));
    }
    if (takes("+")) return unary();
    const std::size_t column = at_;
    if (takes("-")) return call("neg", column, unary());
    if (takes("!")) return call("!", column, unary());
    Formula base = primary();
    if (!takes("**")) return base;
    return call("pow", column, std::move(base), unary());
  }

  Formula primary() {
    if (takes("(")) {
      Formula inner = conditional();
      require(")");
      return inner;
    }
    if (std::isdigit(next()) != 0 || next() == '.') return number();
    if (std::isalpha(next()) == 0) expected("a number, a name or \"(\"");
    Formula formula{.kind = Formula::Kind::Name, .column = at_};
    while (std::isalnum(next()) != 0 || next() == '_') formula.name += source_[at_++];
    if (takes("[")) {
      formula.kind = Formula::Kind::Element;
      formula.arguments.push_back(conditional());
      require("]");
    } else if (takes("(")) {
      formula.kind = Formula::Kind::Call;
      if (!sees(")")) formula.arguments.push_back(conditional());
      while (takes(",")) formula.arguments.push_back(conditional());
      require(")");
    }
    return formula;
  }

  Formula number() {
    char* end = nullptr;
    Formula formula{.number = std::strtod(source_.c_str() + at_, &end), .column = at_};
    const std::size_t stop = end - source_.c_str();
    if (stop == at_) expected("a number");
    formula.is_integer = source_.find_first_not_of("0123456789", at_) >= stop;
    at_ = stop;
    return formula;
  }

  std::string source_;
  std::size_t at_ = 0;
  int operations_ = 0;
};

}  // namespace

Formula parse_formula(std::string_view source) { return Parser(source).parse(); }

}  // namespace webkiln
