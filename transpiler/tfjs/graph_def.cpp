#include "transpiler/tfjs/graph_def.h"

#include <charconv>

#include "transpiler/import/limits.h"

namespace webkiln::tfjs {

Edge Edge::parse(std::string_view spelling) {
  Edge edge{.is_control = spelling.starts_with('^')};
  if (edge.is_control) spelling.remove_prefix(1);
  edge.node = spelling;
  const std::size_t colon = spelling.rfind(':');
  if (colon == std::string_view::npos) return edge;
  const char* const end = spelling.data() + spelling.size();
  int output = 0;
  const auto [stop, problem] = std::from_chars(spelling.data() + colon + 1, end, output);
  if (problem != std::errc() || stop != end || output < 0 || output > kMaxListLength) return edge;
  edge.node.resize(colon);
  edge.output = output;
  return edge;
}

std::string Edge::value_name() const { return output == 0 ? node : text("{}:{}", node, output); }

}  // namespace webkiln::tfjs
