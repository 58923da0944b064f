#include "codegen/cpp/cpp_kernel.h"

#include "codegen/cpp/cpp_printer.h"
#include "codegen/cpu_loops.h"
#include "templates/cpu/sizes.h"

namespace webkiln {
namespace {

using code::Formula;
using code::FunctionBuilder;

/// If the epilogue uses its accumulator only as `op(accumulator, number)`, removes that step and returns the number.
Expr peel_bound(Expr& epilogue, Op op) {
  const std::optional<Expr> user = only_user_of_accumulator(epilogue);
  if (!user || user->op() != op || user->operand(1).op() != Op::Constant) return identity_of(op, DType::Float32);
  epilogue = replace(epilogue, *user, accumulator());
  return user->operand(1);
}

/// No template splits a row this short, and a loop along it would cost more than its few vectors do.
bool is_unrolled(const code::Features& features, const Expr& epilogue, const Dim& columns) {
  constexpr std::int64_t kMostNodes = 200;
  return !features.has_wide_registers && columns.is_constant() && columns.constant() <= cpu::kRowColumns &&
         columns.constant() % features.lanes == 0 &&
         columns.constant() / features.lanes * node_count(epilogue) <= kMostNodes;
}

/// The part of a template's output that one call of its epilogue covers.
struct Finished {
  Finished(FunctionBuilder& f, const Shape& extents)
      : batch(f.index_argument("batch", extents[0])),
        top(f.argument("top", code::kInt)),
        bottom(f.argument("bottom", code::kInt)),
        left(f.index_argument("left", extents[2] + 1)),
        right(f.index_argument("right", extents[2] + 1)) {}

  Dim batch;
  Formula top;
  Formula bottom;
  Dim left;
  Dim right;
};

void build_epilogue(FunctionBuilder& f, const Finished& part, const Expr& in_place, const Shape& extents,
                    const Dim& offset) {
  const Dim& batch = part.batch;
  const Formula output = f.output(DType::Float32);
  const std::int64_t unrolled = is_unrolled(f.features(), in_place, extents[2]) ? extents[2].constant() : 0;
  f.loop(part.top, part.bottom, extents[1], [&](const Dim& row) {
    for (std::int64_t first = 0; first < unrolled; first += f.lanes()) {
      const Formula value = f.vector(at_indices(in_place, {batch, row, first + f.lane()}));
      f.store(output, f.scalar(at_indices(offset, {batch, row, first})), value);
    }
    if (unrolled > 0) return;
    store_run(
        f, output, part.left, part.right, extents[2],
        [&](const Dim& column) { return at_indices(in_place, {batch, row, column}); },
        [&](const Dim& column) { return at_indices(offset, {batch, row, column})->dim; });
  });
}

void build_outlet(FunctionBuilder& f, const Finished& part, const Expr& stored, const Dim& rows, const Outlet& outlet) {
  const Dim width = outlet.end_column - outlet.first_column;
  // A run may be taken to end with a whole vector only if it starts with one, and an odd extent rules that out.
  const Dim extent = exact_div(outlet.first_column, cpu::kWideLanes) ? width : 2 * (width + cpu::kWideLanes) + 1;
  const Dim begin = f.opaque(clamp(part.left, outlet.first_column, outlet.end_column), outlet.end_column + 1);
  const Dim count = f.opaque(max(min(part.right, outlet.end_column) - begin, 0), width + 1);
  const auto copy_row = [&](const Dim& row) {
    store_run(
        f, f.buffer(outlet.value, DType::Float32), 0, count, extent,
        [&](const Dim& at) { return at_indices(stored, {part.batch, row, begin + at}); },
        [&](const Dim& at) { return at_indices(outlet.offset, {part.batch, row, begin + at})->dim; });
  };
  f.when(f.scalar(less(0, count)), [&] { f.closed_loop("", part.top, part.bottom, 1, rows, copy_row); });
}

}  // namespace

CppKernel::CppKernel(const code::Features& features, const Graph& graph, Value output, Outlets outlets)
    : CpuKernel(features, graph, output),
      scratch_(entry().argument("scratch", code::writable(DType::Float32))),
      outlets_(std::move(outlets)) {
  for (const Outlet& outlet : outlets_) add_output(outlet.value);
}

Formula CppKernel::locator(std::string_view record, const Dim& batches, const std::vector<Located>& fields) {
  return callback("locate", [&](FunctionBuilder& f) {
    const Dim batch = f.index_argument("batch", batches);
    code::Fields pointers;
    for (const auto& [field, value, offset] : fields) {
      const Formula array = value ? operand(*value) : code::null(code::read_only(DType::Float32));
      pointers.emplace_back(field,
                            !value || offset == 0 ? array : offset_by(array, f.scalar(at_indices(offset, {batch}))));
    }
    f.add({code::Assign{f.argument("operands", code::record_type(record)), code::record(record, pointers)}});
  });
}

std::pair<Formula, Formula> CppKernel::epilogue(const Expr& epilogue, const Shape& extents, const Dim& offset) {
  Expr rest = epilogue;
  const Expr low = peel_bound(rest, Op::Max);
  const Expr high = peel_bound(rest, Op::Min);
  const Formula clamp = code::record("Clamp", {{"low", code::literal(low)}, {"high", code::literal(high)}});
  if (rest.op() == Op::Accumulator && outlets_.empty()) return {clamp, code::null(code::kCallback)};

  const Expr stored = load(writer().output(), DType::Float32, {offset});
  return {clamp, callback("epilogue", [&](FunctionBuilder& f) {
            const Finished part(f, extents);
            if (rest.op() != Op::Accumulator)
              build_epilogue(f, part, replace(legal(rest), accumulator(), stored), extents, offset);
            for (const Outlet& outlet : outlets_) build_outlet(f, part, stored, extents[1], outlet);
          })};
}

Formula CppKernel::patches(const std::string& name, const Patches& patches) {
  const Window& window = patches.window;
  const code::Fields fields = {
      {"height", parameter(patches.input_size[0])},        {"width", parameter(patches.input_size[1])},
      {"channels", parameter(patches.channels)},           {"output_height", parameter(patches.output_size[0])},
      {"output_width", parameter(patches.output_size[1])}, {"window_height", parameter(window.size[0])},
      {"window_width", parameter(window.size[1])},         {"stride_y", parameter(window.stride[0])},
      {"stride_x", parameter(window.stride[1])},           {"dilation_y", parameter(window.dilation[0])},
      {"dilation_x", parameter(window.dilation[1])},       {"pad_top", parameter(window.pad_before[0])},
      {"pad_left", parameter(window.pad_before[1])}};
  return entry().let(code::record("Patches", fields), name);
}

void CppKernel::call(const std::string& function, std::vector<Formula> arguments) {
  arguments.insert(arguments.end(), {begin(), end(), scratch_});
  entry().add({code::Invoke{code::call(function, code::kNothing, std::move(arguments))}});
}

Launch CppKernel::finish(KernelKind kind, const Dim& work, const Dim& scratch, const Dim& cost) {
  Launch launch = CpuKernel::finish(kind, print_cpp, work, cost);
  launch.scratch = scratch * 4;
  return launch;
}

}  // namespace webkiln
