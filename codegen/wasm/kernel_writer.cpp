#include "codegen/wasm/kernel_writer.h"

#include "codegen/wasm/formula_writer.h"
#include "codegen/wasm/operations.h"
#include "templates/cpu/sizes.h"
#include "transpiler/support/error.h"

namespace webkiln::wasm {
namespace {

using Kind = code::Type::Kind;

/// By their ids.
std::map<int, code::Variable> assigned_in(const code::Block& block) {
  std::map<int, code::Variable> assigned;
  for_each_statement(block, [&](const code::Statement& statement) {
    const auto* assign = statement.as<code::Assign>();
    if (assign == nullptr || assign->target.type.kind == Kind::Record) return;
    const code::Variable& target = *assign->target.as<code::Variable>();
    assigned.emplace(target.id, target);
  });
  return assigned;
}

/// Writes an entry or a callback. Both take the meta buffer first, and a record by its address.
class FunctionWriter {
 public:
  FunctionWriter(Linker& linker, const Kernel& kernel, const CallbackPointers& callbacks,
                 const code::Function& function)
      : function_(function), out_(linker, 1 + function.arguments.size()), formulas_(out_, kernel, callbacks) {}

  std::uint32_t write() {
    const std::map<int, code::Variable> assigned = assigned_in(function_.body);
    std::uint32_t position = 0;
    for (const code::Formula& argument : function_.arguments) {
      expect(argument.type == code::kInt || argument.type.kind != Kind::Number, "a wasm kernel's argument is no i32");
      const code::Variable& variable = *argument.as<code::Variable>();
      const Ref value = out_.argument(++position);
      if (assigned.contains(variable.id)) {
        formulas_.define_mutable(variable, {value});
      } else {
        formulas_.define(variable, Sum(value));
      }
    }
    write(function_.body);
    return out_.finish();
  }

 private:
  void write(const code::Block& block) {
    for (const code::Statement& statement : block) std::visit([&](const auto& form) { write(form); }, statement.form);
  }

  void write(const code::Let& let) {
    if (let.is_mutable) return formulas_.define_mutable(let.variable, formulas_.parts(let.value));
    formulas_.define(let.variable, let.value);
  }

  void write(const code::Assign& assign) {
    if (assign.target.type.kind == Kind::Record) {
      const Contents record = formulas_.contents(assign.value);
      return store_contents(out_, formulas_.sum(assign.target), record);
    }
    const Parts values = formulas_.parts(assign.value);
    const std::vector<Variable> targets = formulas_.variables_of(*assign.target.as<code::Variable>());
    for (std::size_t part = 0; part < values.size(); ++part) out_.assign(targets.at(part), values[part]);
  }

  void write(const code::Store& store) {
    const Sum array = formulas_.sum(store.pointer);
    Sum at = formulas_.sum(store.offset);
    for (const Ref part : formulas_.parts(store.value)) {
      store_elements(out_, store.pointer.type.element, store.value.type.is_vector(), array, at, part);
      at = at + cpu::kLanes;
    }
  }

  void write(const code::Loop& loop) {
    std::vector<Variable> changed;
    for (const auto& [id, variable] : assigned_in(loop.body)) {
      for (const Variable part : formulas_.variables_of(variable)) changed.push_back(part);
    }
    const Sum begin = formulas_.lasting_sum(loop.begin);
    const Sum end = formulas_.lasting_sum(loop.end);
    out_.count(begin, end, loop.step, std::move(changed), [&](const Sum& counter) {
      formulas_.define(loop.counter, counter);
      write(loop.body);
    });
  }

  void write(const code::If& choice) {
    const std::function<void()> otherwise = [&] { write(choice.otherwise); };
    out_.when(
        formulas_.parts(choice.condition)[0], [&] { write(choice.then); },
        choice.otherwise.empty() ? nullptr : otherwise);
  }

  void write(const code::Invoke& invoke) { formulas_.invoke(invoke.call); }
  [[noreturn]] static void write(const code::Return& /*exit*/) { bug("no function of a wasm kernel returns early"); }

  const code::Function& function_;
  Assembler out_;
  FormulaWriter formulas_;
};

}  // namespace

void write_kernel(Linker& linker, const Kernel& kernel) {
  CallbackPointers callbacks;
  const auto write = [&](const code::Function& function) {
    return FunctionWriter(linker, kernel, callbacks, function).write();
  };
  for (const code::Function& callback : kernel.body->callbacks)
    callbacks.emplace(callback.name, linker.pointer_to(write(callback)));
  linker.export_as(kernel.name, write(kernel.body->entry));
}

}  // namespace webkiln::wasm
