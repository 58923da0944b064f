#include "codegen/kernel.h"

#include <algorithm>
#include <set>

#include "codegen/statements/printer.h"
#include "transpiler/ir/work.h"
#include "transpiler/support/error.h"
#include "transpiler/support/hash.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

constexpr std::size_t kMostOriginsShown = 12;

}  // namespace

std::string_view name_of(KernelKind kind) {
  switch (kind) {
    case KernelKind::Map: return "map";
    case KernelKind::Gemm: return "gemm";
    case KernelKind::IntegerGemm: return "integer_gemm";
    case KernelKind::BlockGemm: return "block_gemm";
    case KernelKind::PrunedGemm: return "pruned_gemm";
    case KernelKind::Winograd: return "winograd";
    case KernelKind::Depthwise: return "depthwise";
    case KernelKind::Attention: return "attention";
    case KernelKind::Conv: return "conv";
    case KernelKind::Separable: return "separable";
    case KernelKind::Vector: return "vector";
    case KernelKind::Add: return "add";
    case KernelKind::Reduce: return "reduce";
    case KernelKind::Custom: return "custom";
  }
  bug("an unknown kind of kernel");
}

code::Formula KernelWriter::operand(Value value) {
  if (value == output_) return {code::writable(graph_[value].dtype), code::Buffer{}};
  const auto position = static_cast<int>(std::ranges::find(inputs_, value) - inputs_.begin());
  if (position == std::ssize(inputs_)) inputs_.push_back(value);
  const DType type = graph_[value].dtype;
  return {written_.contains(position) ? code::writable(type) : code::read_only(type), code::Buffer{position}};
}

void KernelWriter::add_output(Value value) {
  if (value != output_) written_.insert(operand(value).as<code::Buffer>()->position);
}

code::Formula KernelWriter::parameter(const Dim& dim) {
  expect(!has_axis(dim), "a kernel's parameter cannot depend on an axis");
  // Numbers that happen to be equal stay separate parameters, or two layers' texts would differ by accident.
  const std::size_t position =
      dim.is_constant() ? parameters_.size() : std::ranges::find(parameters_, dim) - parameters_.begin();
  if (position == parameters_.size()) parameters_.push_back(dim);
  return {code::kInt, code::Parameter{static_cast<int>(position)}};
}

Launch KernelWriter::finish(KernelCode code, const Dim& work, const Dim& cost) const {
  return {.code = std::move(code),
          .inputs = inputs_,
          .output = output_,
          .written = written_,
          .parameters = parameters_,
          .work = work,
          .cost = cost};
}

int KernelTable::add(const Launch& launch, const std::vector<Origin>& origins) {
  const int operand_count = static_cast<int>(launch.inputs.size()) + 1;
  const auto [entry, is_new] = by_source_.emplace(std::pair(launch.code.source, operand_count), groups_.size());
  if (is_new) groups_.push_back({.code = launch.code, .operand_count = operand_count});
  Group& group = groups_[entry->second];
  for (std::size_t i = 0; i < launch.parameters.size(); ++i) {
    const Dim& parameter = launch.parameters[i];
    if (is_new) group.agreed.emplace_back(parameter.constant());
    if (i < group.agreed.size() && (!parameter.is_constant() || group.agreed[i] != parameter.constant()))
      group.agreed[i].reset();
  }
  if (group.origins.size() <= kMostOriginsShown)
    group.origins.insert(group.origins.end(), origins.begin(), origins.end());
  return entry->second;
}

std::vector<Dim> KernelTable::meta_of(int kernel, const std::vector<Dim>& parameters) const {
  std::vector<Dim> meta;
  for (std::size_t i = 0; i < groups_[kernel].agreed.size(); ++i) {
    if (!groups_[kernel].agreed[i]) meta.push_back(i < parameters.size() ? parameters[i] : 0);
  }
  return meta;
}

std::vector<Kernel> KernelTable::kernels(const std::function<std::string(int, int)>& meta_slot) const {
  // A visitor fetches each name twice, and a hash does not compress.
  constexpr std::size_t kFewestDigits = 4;
  std::set<std::string> taken;
  std::vector<Kernel> kernels;
  for (const Group& group : groups_) {
    Kernel& kernel = kernels.emplace_back(Kernel{group.code});
    const std::string hash = content_hash(text("{}{}", group.operand_count, kernel.source));
    std::size_t digits = kFewestDigits;
    while (digits < hash.size() && !taken.insert(hash.substr(0, digits)).second) ++digits;
    kernel.name = text("{}_{}", name_of(kernel.kind), hash.substr(0, digits));
    kernel.origins = group.origins;
    std::map<std::string, std::string, std::less<>> values = {{std::string(kKernelName), kernel.name}};
    int slots = 0;
    for (const std::optional<std::int64_t> number : group.agreed) {
      const std::string mark = parameter_mark(static_cast<int>(kernel.parameters.size()));
      values[mark] = number ? code::signed_operand(text("{}", *number)) : meta_slot(slots, group.operand_count);
      kernel.parameters.push_back({.number = number, .meta_slot = number ? -1 : slots++});
    }
    values[std::string(kMetaCount)] = std::to_string(slots);
    kernel.source = replace_marks(group.code.source, [&](std::string_view mark) {
      const auto value = values.find(mark);
      if (value == values.end()) bug(text("a kernel has the unfilled mark {}", mark));
      return value->second;
    });
  }
  return kernels;
}

std::string readable_source(const Kernel& kernel) {
  std::string header;
  for (std::size_t i = 0; i < std::min(kernel.origins.size(), kMostOriginsShown); ++i) {
    header += text("// From {} ({})\n", comment_safe(kernel.origins[i].name), comment_safe(kernel.origins[i].op_type));
  }
  if (kernel.origins.size() > kMostOriginsShown) header += "// and more.\n";
  return header + kernel.source;
}

Dim cost_of(const Graph& graph, const Node& node) {
  const Shape& shape = graph[node.outputs.front()].shape;
  if (const auto* map = node.as<Map>()) return work_of(map->body, shape);
  if (const auto* gemm = node.as<Gemm>()) return gemm->batches * gemm->rows * gemm->columns * gemm->depth * 2;
  if (const auto* depthwise = node.as<Depthwise>()) {
    return element_count(shape) * depthwise->patches.window.size[0] * depthwise->patches.window.size[1] * 2;
  }
  if (const auto* attention = node.as<Attention>()) {
    return attention->batches * attention->queries * attention->keys * (attention->depth + attention->value_depth) * 2;
  }
  return element_count(shape);
}

}  // namespace webkiln
