#include "compiler/state_pairs.h"

#include <algorithm>

#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

std::vector<StatePair> pairs_by_name(const Graph& graph) {
  std::vector<StatePair> pairs;
  for (const Port& input : graph.inputs) {
    for (const std::string_view past : {"past_key_values", "past"}) {
      const std::string output = replace_all(input.name, past, "present");
      if (output == input.name || std::ranges::count(graph.outputs, output, &Port::name) == 0) continue;
      pairs.push_back({input.name, output});
      break;
    }
  }
  return pairs;
}

std::vector<StatePair> state_pairs(const Graph& graph, const std::vector<std::string>& words) {
  std::vector<StatePair> pairs;
  for (const std::string& word : words) {
    if (word == "auto") {
      const std::vector<StatePair> found = pairs_by_name(graph);
      if (found.empty()) {
        fail(Fault::Usage,
             "--state auto found no input named like past_key_values.0.key with an output named like present.0.key\n"
             "  name each pair, as in --state INPUT=OUTPUT");
      }
      std::ranges::copy(found, std::back_inserter(pairs));
      continue;
    }
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos) fail(Fault::Usage, "--state takes auto or INPUT=OUTPUT, not \"{}\"", word);
    pairs.push_back({word.substr(0, equals), word.substr(equals + 1)});
  }
  return pairs;
}

}  // namespace webkiln
