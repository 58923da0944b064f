#include "codegen/statements/statement.h"

namespace webkiln::code {
namespace {

using Formulas = std::vector<const Formula*>;

/// Leaves out those of nested blocks.
Formulas formulas_of(const Statement& statement) {
  return std::visit(Cases{[](const Let& let) { return Formulas{&let.value}; },
                          [](const Assign& assign) { return Formulas{&assign.target, &assign.value}; },
                          [](const Store& store) { return Formulas{&store.pointer, &store.offset, &store.value}; },
                          [](const Loop& loop) { return Formulas{&loop.begin, &loop.end}; },
                          [](const If& choice) { return Formulas{&choice.condition}; },
                          [](const Invoke& invoke) { return Formulas{&invoke.call}; },
                          [](const Return& exit) { return exit.value ? Formulas{&*exit.value} : Formulas{}; }},
                    statement.form);
}

void visit_parts(const Formula& formula, const std::function<void(const Formula&)>& visit) {
  visit(formula);
  for (const Formula& operand : formula.operands) visit_parts(operand, visit);
}

}  // namespace

void for_each_statement(const Block& block, const std::function<void(const Statement&)>& visit) {
  for (const Statement& statement : block) {
    visit(statement);
    if (const auto* loop = statement.as<Loop>()) for_each_statement(loop->body, visit);
    if (const auto* choice = statement.as<If>()) {
      for_each_statement(choice->then, visit);
      for_each_statement(choice->otherwise, visit);
    }
  }
}

void for_each_formula(const Block& block, const std::function<void(const Formula&)>& visit) {
  for_each_statement(block, [&](const Statement& statement) {
    for (const Formula* formula : formulas_of(statement)) visit_parts(*formula, visit);
  });
}

}  // namespace webkiln::code
