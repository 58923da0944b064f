#include "codegen/statements/verify.h"

#include <algorithm>
#include <map>

#include "codegen/legalize.h"
#include "transpiler/support/error.h"

namespace webkiln::code {
namespace {

using Kind = Type::Kind;

bool is_legal_number(const Type& type) {
  if (type.kind != Kind::Number || type.element != legal_type(type.element, IntegerWidth::UpTo64)) return false;
  return type.lanes == 1 || (type.is_vector() && (type.element == DType::Bool || bit_width(type.element) == 32));
}

bool is_floats(const Type& type) { return type.kind == Kind::Number && type.element == DType::Float32; }

/// Whether an array's elements are loaded as, and stored from, numbers of this type.
bool holds(const Type& pointer, const Type& number) {
  return pointer.kind == Kind::Pointer && is_legal_number(number) &&
         legal_type(pointer.element, IntegerWidth::UpTo64) == number.element;
}

bool takes(const Formula& formula, const std::vector<Type>& types) {
  return std::ranges::equal(formula.operands, types, {}, &Formula::type);
}

bool takes_only(const Formula& formula, const Type& type) {
  return !formula.operands.empty() &&
         std::ranges::all_of(formula.operands, [&](const Formula& operand) { return operand.type == type; });
}

bool is_typed_operation(const Formula& formula, Op op) {
  if (formula.operands.empty()) return false;
  const Type& type = formula.type;
  const Type& from = formula.operands.back().type;
  const Type condition = {DType::Bool, from.lanes};
  if (!is_legal_number(type) || !is_legal_number(from) || type.lanes != from.lanes) return false;
  switch (op) {
    case Op::Select: return takes(formula, {condition, type, type});
    case Op::Cast: return takes(formula, {from});
    case Op::BitCast: return takes(formula, {from}) && bit_width(type.element) == bit_width(from.element);
    case Op::Less:
    case Op::LessEqual:
    case Op::Equal: return type == condition && takes(formula, {from, from});
    case Op::IsNaN: return type == condition && takes(formula, {from}) && is_float(from.element);
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Div:
    case Op::Rem:
    case Op::Min:
    case Op::Max: return takes(formula, {type, type});
    case Op::Pow: return takes(formula, {type, type}) && is_float(type.element);
    case Op::And:
    case Op::Or:
    case Op::Xor:
    case Op::ShiftLeft:
    case Op::ShiftRight: return takes(formula, {type, type}) && !is_float(type.element);
    case Op::Not: return takes(formula, {type}) && !is_float(type.element);
    case Op::Neg:
    case Op::Abs: return takes(formula, {type});
    case Op::Constant:
    case Op::Index:
    case Op::Accumulator:
    case Op::Load:
    case Op::Reduce:
    case Op::Branch: return false;
    default: return takes(formula, {type}) && is_float(type.element);
  }
}

bool is_typed_builtin(const Formula& formula, Builtin builtin) {
  const Type& type = formula.type;
  const std::vector<Formula>& operands = formula.operands;
  switch (builtin) {
    case Builtin::IndexSum:
    case Builtin::IndexProduct: return type == kInt && takes_only(formula, kInt);
    case Builtin::IndexQuotient: return type == kInt && takes(formula, {kInt, kInt});
    case Builtin::Gelu:
    case Builtin::Sigmoid: return is_floats(type) && takes(formula, {type});
    case Builtin::MultiplyAdd: return is_floats(type) && type.is_vector() && takes(formula, {type, type, type});
    case Builtin::MatrixTimesVector:
    case Builtin::VectorTimesMatrix: return type == Type{DType::Float32, 4} && takes(formula, std::vector(5, type));
    case Builtin::Splat: return type.is_vector() && takes(formula, {{type.element}});
    case Builtin::Vector: return type.is_vector() && takes(formula, std::vector(type.lanes, Type{type.element}));
    case Builtin::Lane:
      return operands.size() == 2 && operands[0].type.is_vector() && type == Type{operands[0].type.element} &&
             operands[1].type == kInt;
    case Builtin::Offset: return type.kind == Kind::Pointer && takes(formula, {type, kInt});
    case Builtin::AddressOf:
      return type.kind == Kind::RecordPointer && takes(formula, {record_type(type.record)}) &&
             operands[0].as<Variable>() != nullptr;
    case Builtin::Null: return type.kind == Kind::Pointer || type.kind == Kind::RecordPointer || type == kCallback;
  }
  return false;
}

bool is_typed(const Formula& formula) {
  const Type& type = formula.type;
  const std::vector<Formula>& operands = formula.operands;
  if (type.kind == Kind::Number && !is_legal_number(type)) return false;
  const auto is_literal = [](const Formula& operand) { return operand.as<Literal>() != nullptr; };
  return std::visit(
      Cases{[&](const Literal& literal) {
              const Expr& constant = literal.constant;
              return type == Type{constant.type()} &&
                     (constant.op() == Op::Constant || (constant.op() == Op::Index && constant->dim.is_constant()));
            },
            [&](const Variable&) { return type != kNothing; },  //
            [&](const Parameter&) { return type == kInt; },
            [&](const Buffer& buffer) {
              return type.kind == Kind::Pointer && (type.is_writable || buffer.position != Buffer::kOutput);
            },
            [&](const Operation& operation) { return is_typed_operation(formula, operation.op); },
            [&](const Load&) {
              return operands.size() == 2 && holds(operands[0].type, type) && operands[1].type == kInt;
            },
            [&](const FoldLanes&) {
              return operands.size() == 1 && operands[0].type.is_vector() && type == Type{operands[0].type.element};
            },
            [&](Builtin builtin) { return is_typed_builtin(formula, builtin); },
            [&](const Record& record) { return type.kind == Kind::Record && record.fields.size() == operands.size(); },
            [&](const Callback&) { return type == kCallback; },
            [&](const Instance&) {
              return type.kind == Kind::Function && takes_only(formula, kInt) &&
                     std::ranges::all_of(operands, is_literal);
            },
            [](const Call&) { return true; }},
      formula.head);
}

class Verifier {
 public:
  explicit Verifier(const Function& function) : function_(function) {}

  void run() {
    for (const Formula& argument : function_.arguments) {
      require(argument.as<Variable>() != nullptr, "an argument is no variable");
      define(*argument.as<Variable>(), argument.type, argument.type.kind != Kind::Number);
    }
    check(function_.body);
    const bool ends_in_return = !function_.body.empty() && function_.body.back().as<Return>() != nullptr;
    require(function_.result == kNothing || ends_in_return, "it ends without its result");
  }

 private:
  struct Definition {
    Type type;
    bool is_mutable = false;
    bool is_in_scope = true;
  };

  void require(bool holds, std::string_view what, std::string_view variable = "") const {
    if (!holds) bug(text("in the generated function \"{}\", {}{}", function_.name, variable, what));
  }

  void define(const Variable& variable, const Type& type, bool is_mutable) {
    require(defined_.emplace(variable.id, Definition{type, is_mutable}).second, " is defined twice", variable.name);
  }

  void check(const Formula& formula) {
    for (const Formula& operand : formula.operands) check(operand);
    require(is_typed(formula), "a formula has operands or a result of the wrong type");
    if (const auto* variable = formula.as<Variable>()) {
      const auto found = defined_.find(variable->id);
      require(found != defined_.end() && found->second.is_in_scope, " is used where it is not defined", variable->name);
      require(found->second.type == formula.type, " is used as another type", variable->name);
    }
  }

  void check(const Formula& formula, const Type& type, std::string_view otherwise) {
    check(formula);
    require(formula.type == type, otherwise);
  }

  void check_mutable(const Formula& target) {
    check(target);
    const auto* variable = target.as<Variable>();
    require(variable != nullptr, "something other than a variable is changed");
    require(defined_.at(variable->id).is_mutable, " is changed, but is not mutable", variable->name);
  }

  void check(const Block& block) {
    for (const Statement& statement : block) std::visit([&](const auto& form) { check_form(form); }, statement.form);
    for (const Statement& statement : block) {
      if (const auto* let = statement.as<Let>()) defined_.at(let->variable.id).is_in_scope = false;
    }
  }

  void check_form(const Let& let) {
    check(let.value);
    define(let.variable, let.value.type, let.is_mutable);
  }

  void check_form(const Assign& assign) {
    check_mutable(assign.target);
    check(assign.value, assign.target.type, "a variable is assigned another type");
  }

  void check_form(const Store& store) {
    check(store.pointer);
    check(store.offset, kInt, "a store's offset is no Int32");
    check(store.value);
    require(store.pointer.type.is_writable, "a store goes to memory that is only for reading");
    require(holds(store.pointer.type, store.value.type), "a store's value is not of its array's type");
  }

  void check_form(const Loop& loop) {
    for (const Formula* bound : {&loop.begin, &loop.end}) check(*bound, kInt, "a loop's bound is no Int32");
    require(loop.step > 0, "a loop does not advance");
    define(loop.counter, kInt, false);
    check(loop.body);
    defined_.at(loop.counter.id).is_in_scope = false;
  }

  void check_form(const If& choice) {
    check(choice.condition, kBool, "a condition is not one Bool");
    check(choice.then);
    check(choice.otherwise);
  }

  void check_form(const Invoke& invoke) {
    check(invoke.call);
    require(invoke.call.as<Call>() != nullptr, "something other than a call is invoked");
  }

  void check_form(const Return& exit) {
    if (exit.value) check(*exit.value);
    require((exit.value ? exit.value->type : kNothing) == function_.result, "a return has the wrong type");
  }

  const Function& function_;
  std::map<int, Definition> defined_;
};

}  // namespace

void verify(const Function& function) { Verifier(function).run(); }

void verify_references(const KernelBody& kernel) {
  const auto check = [&](const Formula& formula) {
    if (const auto* parameter = formula.as<Parameter>()) {
      expect(parameter->position >= 0 && parameter->position < kernel.parameter_count,
             "a kernel reads a parameter that it lacks");
    } else if (const auto* buffer = formula.as<Buffer>()) {
      const int position = buffer->position;
      expect(position >= Buffer::kOutput && position < std::ssize(kernel.inputs),
             "a kernel uses a buffer that it lacks");
      expect(formula.type.element == (position == Buffer::kOutput ? kernel.output : kernel.inputs[position]),
             "a kernel uses a buffer as another type");
      expect(!formula.type.is_writable || position == Buffer::kOutput || kernel.written.contains(position),
             "a kernel writes to an input");
    } else if (const auto* callback = formula.as<Callback>()) {
      expect(std::ranges::count(kernel.callbacks, callback->name, &Function::name) == 1,
             "a kernel lends a callback that it lacks");
    }
  };
  for (const Function& callback : kernel.callbacks) for_each_formula(callback.body, check);
  for_each_formula(kernel.entry.body, check);
}

}  // namespace webkiln::code
