#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "codegen/statements/formula.h"

// The statement IR, which lies under the generated code of every backend. `FunctionBuilder` lowers Exprs to it,
// `verify` checks it, and a `Printer` for each language spells it. Nothing in it is source text.

namespace webkiln::code {

struct Statement;
using Block = std::vector<Statement>;

/// Defines a variable of the value's type, for the rest of its block.
struct Let {
  Variable variable;
  Formula value;
  bool is_mutable = false;
};

/// The target is a mutable variable, or an argument that is no number. Only a record is passed by reference.
struct Assign {
  Formula target;
  Formula value;
};

/// Writes an element for each of the value's lanes, converted to the type that the array is stored in.
struct Store {
  Formula pointer;
  Formula offset;
  Formula value;
};

/// Counts an Int32 from `begin` while it is below `end`, which nothing in the body changes.
struct Loop {
  Variable counter;
  Formula begin;
  Formula end;
  int step = 1;
  Block body;
};

struct If {
  Formula condition;
  Block then;
  Block otherwise;
};

/// Makes a Call for its effect.
struct Invoke {
  Formula call;
};

struct Return {
  std::optional<Formula> value;
};

struct Statement {
  std::variant<Let, Assign, Store, Loop, If, Invoke, Return> form;

  template <typename Form>
  [[nodiscard]] const Form* as() const {
    return std::get_if<Form>(&form);
  }
};

/// It sees its arguments and the kernel's buffers and parameters, and no other function's variables. Where its body
/// goes into a shader template, its arguments are the variables that the template defines.
struct Function {
  std::string name;
  /// Each is a Variable.
  std::vector<Formula> arguments;
  Type result = kNothing;
  Block body;
};

/// All that a model adds for one CPU kernel.
struct KernelBody {
  /// The types that its buffers are stored in.
  std::vector<DType> inputs;
  DType output = DType::Float32;
  /// As in the Launch.
  std::set<int> written;
  int parameter_count = 0;
  std::vector<Function> callbacks;
  /// Does the units from its first argument to its second. In C++ the third is its scratch memory.
  Function entry;
};

/// Lets `std::visit` take a lambda for each alternative.
template <typename... Lambdas>
struct Cases : Lambdas... {
  using Lambdas::operator()...;
};
template <typename... Lambdas>
Cases(Lambdas...) -> Cases<Lambdas...>;

/// Both go in the order of the source, and into nested blocks.
void for_each_statement(const Block& block, const std::function<void(const Statement&)>& visit);
void for_each_formula(const Block& block, const std::function<void(const Formula&)>& visit);

}  // namespace webkiln::code
