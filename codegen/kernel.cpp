#include "codegen/kernel.h"

#include <algorithm>
#include <set>

#include "transpiler/ir/work.h"
#include "transpiler/support/embedded.h"
#include "transpiler/support/error.h"
#include "transpiler/support/hash.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

constexpr std::size_t kMostOriginsShown = 12;

std::string parameter_hole(std::size_t index) { return text("@{}@", index); }

std::vector<std::string_view> lines_of(std::string_view source) {
  std::vector<std::string_view> lines;
  while (!source.empty()) {
    const std::size_t end = std::min(source.find('\n'), source.size());
    lines.push_back(source.substr(0, end));
    source.remove_prefix(std::min(end + 1, source.size()));
  }
  return lines;
}

std::size_t indentation_of(std::string_view line) { return std::min(line.find_first_not_of(' '), line.size()); }

/// Finds the next `@tag@`. WGSL's attributes have no closing mark, so they are not taken for one.
std::optional<std::string_view> find_tag(std::string_view line, std::size_t from) {
  for (auto start = line.find('@', from); start != std::string_view::npos; start = line.find('@', start + 1)) {
    const auto end = line.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789", start + 1);
    if (end != std::string_view::npos && end > start + 1 && line[end] == '@')
      return line.substr(start, end - start + 1);
  }
  return std::nullopt;
}

std::string replace_tags(std::string_view line, const std::function<std::string(std::string_view tag)>& value_of) {
  std::string replaced;
  std::size_t done = 0;
  while (const auto tag = find_tag(line, done)) {
    const std::size_t start = tag->data() - line.data();
    replaced += line.substr(done, start - done);
    replaced += value_of(*tag);
    done = start + tag->size();
  }
  return replaced += line.substr(done);
}

}  // namespace

std::string KernelWriter::operand(Value value) {
  if (value == output_) return "result";
  const std::size_t position = std::ranges::find(inputs_, value) - inputs_.begin();
  if (position == inputs_.size()) inputs_.push_back(value);
  return text("input{}", position);
}

std::string KernelWriter::parameter(const Dim& dim) {
  expect(!has_axis(dim), "a kernel's parameter cannot depend on an axis");
  // Numbers that happen to be equal keep separate holes, or two layers' texts would differ by accident.
  const std::size_t position =
      dim.is_constant() ? parameters_.size() : std::ranges::find(parameters_, dim) - parameters_.begin();
  if (position == parameters_.size()) parameters_.push_back(dim);
  return parameter_hole(position);
}

Launch KernelWriter::finish(std::string kind, std::string source, const Dim& work, const Dim& cost) const {
  return {.kind = std::move(kind),
          .source = std::move(source),
          .inputs = inputs_,
          .output = output_,
          .parameters = parameters_,
          .work = work,
          .cost = cost};
}

int KernelTable::add(const Launch& launch, const std::vector<Origin>& origins) {
  const int operand_count = static_cast<int>(launch.inputs.size()) + 1;
  const auto [entry, is_new] = by_source_.emplace(std::pair(launch.source, operand_count), groups_.size());
  if (is_new) groups_.push_back({.kind = launch.kind, .source = launch.source, .operand_count = operand_count});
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
  constexpr std::size_t kHashDigits = 10;
  std::vector<Kernel> kernels;
  for (const Group& group : groups_) {
    std::map<std::string, std::string, std::less<>> holes;
    int slots = 0;
    for (std::size_t i = 0; i < group.agreed.size(); ++i) {
      const std::optional<std::int64_t> number = group.agreed[i];
      holes[parameter_hole(i)] = !number ? meta_slot(slots++, group.operand_count)
                                         : (*number < 0 ? text("({})", *number) : text("{}", *number));
    }
    const std::string name =
        group.kind + "_" + content_hash(text("{}{}", group.operand_count, group.source)).substr(0, kHashDigits);
    holes[std::string(kKernelName)] = name;
    holes[std::string(kMetaCount)] = std::to_string(slots);
    const auto fill = [&](std::string_view tag) {
      const auto hole = holes.find(tag);
      if (hole == holes.end()) bug(text("a kernel has the unfilled tag {}", tag));
      return hole->second;
    };
    kernels.push_back({.name = name, .source = replace_tags(group.source, fill), .origins = group.origins});
  }
  return kernels;
}

std::string fill_template(std::string_view path, const std::map<std::string, std::string>& values) {
  std::set<std::string> used;
  const auto value_of = [&](std::string_view tag) {
    if (tag == kKernelName || tag == kMetaCount) return std::string(tag);
    const auto found = values.find(std::string(tag.substr(1, tag.size() - 2)));
    if (found == values.end()) bug(text("{} has the unknown tag {}", path, tag));
    used.insert(found->first);
    return found->second;
  };
  std::string filled;
  for (const std::string_view line : lines_of(embedded_file(path))) {
    const std::string_view indent = line.substr(0, indentation_of(line));
    std::string_view content = line.substr(indent.size());
    if (content.starts_with("// ")) content.remove_prefix(3);
    if (find_tag(content, 0) != content) {
      filled += replace_tags(line, value_of) + "\n";
      continue;
    }
    const std::string block = value_of(content);
    for (const std::string_view inner : lines_of(block)) filled += text("{}{}\n", inner.empty() ? "" : indent, inner);
  }
  if (used.size() != values.size()) bug(text("{} was given a value for a tag that it lacks", path));
  return filled;
}

std::string readable_source(const Kernel& kernel) {
  std::string header;
  for (std::size_t i = 0; i < std::min(kernel.origins.size(), kMostOriginsShown); ++i) {
    header += text("// From {} ({})\n", comment_safe(kernel.origins[i].name), comment_safe(kernel.origins[i].op_type));
  }
  if (kernel.origins.size() > kMostOriginsShown) header += "// and more.\n";
  return header + kernel.source;
}

std::string compact_source(std::string_view source) {
  std::string compact;
  for (std::string_view line : lines_of(source)) {
    line.remove_prefix(indentation_of(line));
    if (!line.empty() && !line.starts_with("//")) compact += text("{}\n", line);
  }
  return compact;
}

Dim cost_of(const Graph& graph, const Node& node) {
  const Shape& shape = graph[node.outputs.front()].shape;
  if (const auto* map = node.as<Map>()) return work_of(map->body, shape);
  if (const auto* gemm = node.as<Gemm>()) return element_count(shape) * gemm->depth * 2;
  if (const auto* depthwise = node.as<Depthwise>()) {
    return element_count(shape) * depthwise->patches.window.size[0] * depthwise->patches.window.size[1] * 2;
  }
  if (const auto* attention = node.as<Attention>()) {
    return attention->batches * attention->queries * attention->keys * (attention->depth + attention->value_depth) * 2;
  }
  return element_count(shape);
}

}  // namespace webkiln
