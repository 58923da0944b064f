#include "cli/output.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "host/system.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

namespace {

void write_line(os::Stream stream, std::string_view line) {
  std::string shown;
  for (const char c : line) {
    const auto code = static_cast<unsigned char>(c);
    const bool control = (code < ' ' && c != '\n' && c != '\t') || c == '\x7f';
    shown += control ? text("\\x{:02x}", code) : std::string(1, c);
  }
  os::print(stream, shown + '\n');
}

std::string dump(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

void print_line(std::string_view line) { write_line(os::Stream::Output, line); }

void print_json(const Json& value) { print_line(replace_all(dump(value, 2), "\x7f", "\\u007f")); }

void print_warning(std::string_view message) { write_line(os::Stream::Errors, text("warning: {}", message)); }

void pass_on_warnings(std::string_view lines) {
  if (!lines.empty()) write_line(os::Stream::Errors, lines.substr(0, lines.find_last_not_of('\n') + 1));
}

void print_error(std::string_view message, int exit_code, Format format) {
  write_line(os::Stream::Errors, text("error: {}", message));
  if (format == Format::Json) print_json({{"error", {{"message", message}, {"exitCode", exit_code}}}});
}

void print_table(const std::vector<std::vector<std::string>>& rows, std::string_view alignment) {
  std::vector<std::size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths.at(i) = std::max(widths.at(i), row[i].size());
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      line += "  " + (alignment[i] == 'r' ? padding + row[i] : row[i] + padding);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    print_line(replace_all(line, "\n", "\\n"));
  }
}

std::string in_quotes(std::string_view name) { return dump(name, -1); }

std::string describe_origins(const std::vector<Origin>& origins, std::size_t most) {
  if (origins.empty()) return "no node of the model";
  std::vector<std::string> shown;
  for (std::size_t i = 0; i < std::min(most, origins.size()); ++i) {
    shown.push_back(text("{} ({})", in_quotes(origins[i].name), origins[i].op_type));
  }
  return join(shown, ", ") + (origins.size() > most ? text(" and {} more", origins.size() - most) : "");
}

std::string describe_type(const PortReport& port) {
  std::vector<std::string> extents;
  for (const auto& extent : port.shape) {
    extents.push_back(std::visit([](const auto& label) { return text("{}", label); }, extent));
  }
  return text("{} [{}]", port.type_name(), join(extents, ", "));
}

std::string describe_bytes(std::int64_t bytes) {
  constexpr double kStep = 1000;
  if (bytes < static_cast<std::int64_t>(kStep)) return text("{} B", bytes);
  double amount = static_cast<double>(bytes) / kStep;
  std::string_view prefixes = "KMGT";
  for (; amount >= kStep && prefixes.size() > 1; prefixes.remove_prefix(1)) amount /= kStep;
  return text("{:.1f} {}B", amount, prefixes.front());
}

std::string counted(std::size_t count, std::string_view noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace webkiln
