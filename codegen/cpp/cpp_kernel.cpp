#include "codegen/cpp/cpp_kernel.h"

#include "codegen/cpu_loops.h"
#include "codegen/legalize.h"
#include "templates/cpu/sizes.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

std::string indented(const std::string& code) {
  return code.empty() ? "" : "  " + replace_all(code.substr(0, code.size() - 1), "\n", "\n  ") + "\n";
}

/// If the epilogue uses its accumulator only as `op(accumulator, number)`, removes that step and returns the number.
Expr peel_bound(Expr& epilogue, Op op) {
  const std::optional<Expr> user = only_user_of_accumulator(epilogue);
  if (!user || user->op() != op || user->operand(1).op() != Op::Constant) return identity_of(op, DType::Float32);
  epilogue = replace(epilogue, *user, accumulator());
  return user->operand(1);
}

/// No template splits a row this short, and a loop along it would cost more than its few vectors do.
bool is_unrolled(const Dialect& dialect, const Expr& epilogue, const Dim& columns) {
  constexpr std::int64_t kMostNodes = 200;
  return !dialect.has_wide_registers() && columns.is_constant() && columns.constant() <= cpu::kRowColumns &&
         columns.constant() % dialect.lanes() == 0 &&
         columns.constant() / dialect.lanes() * node_count(epilogue) <= kMostNodes;
}

}  // namespace

std::string cpp_meta_slot(int slot) { return text("parameters[{}]", slot); }

Expr CppKernel::legal(const Expr& expr) const { return legalize(graph(), expr, IntegerWidth::UpTo64); }

void CppKernel::statements(const std::function<void(Printer&)>& print) {
  Printer printer(dialect_, writer_);
  print(printer);
  body_ += printer.take();
}

std::string CppKernel::lambda(const std::string& name, const std::string& parameters,
                              const std::function<void(Printer&)>& print) {
  Printer printer(dialect_, writer_);
  print(printer);
  body_ += text("const auto {} = [=]({}) {{\n{}}};\n", name, parameters, indented(printer.take()));
  return name;
}

std::string CppKernel::locator(const std::string& type, const Dim& batches,
                               const std::vector<std::pair<std::optional<Value>, Dim>>& parts) {
  return lambda("locate", text("int batch, {}& operands", type), [&](Printer& printer) {
    const Dim batch = printer.variable("batch", batches);
    std::vector<std::string> pointers;
    for (const auto& [value, offset] : parts) {
      const std::string array = value ? operand(*value) : "nullptr";
      pointers.push_back(!value || offset == 0 ? array
                                               : text("{} + {}", array, printer.scalar(at_indices(offset, {batch}))));
    }
    printer.line(text("operands = {{{}}};", join(pointers, ", ")));
  });
}

void CppKernel::call(const std::string& function, const Fields& fields) {
  line(function + "({");
  for (const auto& [name, value] : fields) line(text("  .{} = {},", name, value));
  line("}, begin, end, scratch);");
}

std::string CppKernel::patches(const Patches& patches) {
  const Window& window = patches.window;
  std::vector<std::string> fields;
  for (const Dim& field :
       Shape{patches.input_size[0], patches.input_size[1], patches.channels, patches.output_size[0],
             patches.output_size[1], window.size[0], window.size[1], window.stride[0], window.stride[1],
             window.dilation[0], window.dilation[1], window.pad_before[0], window.pad_before[1]}) {
    fields.push_back(parameter(field));
  }
  return text("{{{}}}", join(fields, ", "));
}

std::pair<std::string, std::string> CppKernel::epilogue(const Expr& epilogue, const Shape& extents, const Dim& offset) {
  Expr rest = epilogue;
  const Expr low = peel_bound(rest, Op::Max);
  const Expr high = peel_bound(rest, Op::Min);
  const std::string clamp = text("{{{}, {}}}", dialect_.literal(low), dialect_.literal(high));
  if (rest.op() == Op::Accumulator) return {clamp, "{}"};

  const Expr in_place = replace(legal(rest), accumulator(), load(writer_.output(), DType::Float32, {offset}));
  const std::int64_t unrolled = is_unrolled(dialect_, in_place, extents[2]) ? extents[2].constant() : 0;
  return {clamp, lambda("epilogue", "int batch, int top, int bottom, int left, int right", [&](Printer& printer) {
            const Dim batch = printer.variable("batch", extents[0]);
            const Dim left = printer.variable("left", extents[2] + 1);
            const Dim right = printer.variable("right", extents[2] + 1);
            printer.loop("top", "bottom", extents[1], [&](const Dim& row) {
              for (std::int64_t first = 0; first < unrolled; first += dialect_.lanes()) {
                const std::string value = printer.vector(at_indices(in_place, {batch, row, first + printer.lane()}));
                const std::string at = printer.scalar(at_indices(offset, {batch, row, first}));
                printer.line(cpp_store("result", DType::Float32, at, value, {DType::Float32, true}));
              }
              if (unrolled > 0) return;
              print_run(
                  printer, left, right, extents[2],
                  [&](const Dim& column) { return at_indices(in_place, {batch, row, column}); },
                  [&](const Dim& column) { return at_indices(offset, {batch, row, column})->dim; },
                  [](const std::string& at, const std::string& value, ValueType type) {
                    return cpp_store("result", DType::Float32, at, value, type);
                  });
            });
          })};
}

Launch CppKernel::finish(const std::string& kind, const Dim& work, const Dim& scratch, const Dim& cost) const {
  std::string head;
  const std::vector<Value>& inputs = writer_.inputs();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    head += text("const {0}* const input{1} = operand<{0}>(meta, {1});\n", cpp_element(graph()[inputs[i]].dtype), i);
  }
  head += text("{0}* const result = operand<{0}>(meta, {1});\n", cpp_element(graph()[writer_.output()].dtype),
               inputs.size());
  head += text("const Parameters<{}> parameters(meta + {});\n", kMetaCount, inputs.size() + 1);
  Launch launch = writer_.finish(kind, text("KERNEL({}) {{\n{}}}\n", kKernelName, indented(head + body_)), work, cost);
  launch.scratch = scratch * 4;
  return launch;
}

}  // namespace webkiln
