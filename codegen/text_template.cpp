#include "codegen/text_template.h"

#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include "transpiler/support/embedded.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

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

std::string indented(std::string_view indent, std::string_view lines) {
  std::string all;
  for (const std::string_view line : lines_of(lines)) all.append(line.empty() ? "" : indent).append(line) += '\n';
  return all;
}

/// WGSL's attributes have no closing `@`, so they are not taken for marks.
std::optional<std::string_view> find_mark(std::string_view line, std::size_t from) {
  for (auto start = line.find('@', from); start != std::string_view::npos; start = line.find('@', start + 1)) {
    const auto end = line.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789", start + 1);
    if (end != std::string_view::npos && end > start + 1 && line[end] == '@')
      return line.substr(start, end - start + 1);
  }
  return std::nullopt;
}

}  // namespace

std::string parameter_mark(int position) { return text("@{}@", position); }

std::string replace_marks(std::string_view source, const std::function<std::string(std::string_view)>& value_of) {
  std::string replaced;
  std::size_t done = 0;
  while (const auto mark = find_mark(source, done)) {
    const std::size_t start = mark->data() - source.data();
    replaced += source.substr(done, start - done);
    replaced += value_of(*mark);
    done = start + mark->size();
  }
  return replaced += source.substr(done);
}

std::string fill_template(std::string_view path, const std::map<std::string, std::string>& values) {
  std::set<std::string> used;
  const auto value_of = [&](std::string_view mark) {
    if (mark == kKernelName || mark == kMetaCount) return std::string(mark);
    const auto found = values.find(std::string(mark.substr(1, mark.size() - 2)));
    if (found == values.end()) bug(text("{} has the unknown mark {}", path, mark));
    used.insert(found->first);
    return found->second;
  };
  std::string filled;
  for (const std::string_view line : lines_of(embedded_file(path))) {
    const std::string_view indent = line.substr(0, indentation_of(line));
    std::string_view content = line.substr(indent.size());
    if (content.starts_with("// ")) content.remove_prefix(3);
    const bool is_alone = find_mark(content, 0) == content;
    filled += is_alone ? indented(indent, value_of(content)) : replace_marks(line, value_of) + "\n";
  }
  if (used.size() != values.size()) bug(text("{} was given a value for a mark that it lacks", path));
  return filled;
}

std::string unrolled(std::string_view tag, int count, std::string_view pattern) {
  if (pattern.ends_with('\n')) pattern.remove_suffix(1);
  const std::string own = text("@{}@", tag);
  std::string lines;
  for (int i = 0; i < count; ++i) {
    lines +=
        replace_marks(pattern, [&](std::string_view mark) { return mark == own ? text("{}", i) : std::string(mark); });
    lines += '\n';
  }
  return lines;
}

std::string braced(std::string_view header, std::string_view lines) {
  return text("{}{}{{\n{}}}\n", header, header.empty() ? "" : " ", indented("  ", lines));
}

std::string compact_source(std::string_view source) {
  std::string compact;
  for (std::string_view line : lines_of(source)) {
    line.remove_prefix(indentation_of(line));
    if (!line.empty() && !line.starts_with("//")) compact += text("{}\n", line);
  }
  return compact;
}

}  // namespace webkiln
