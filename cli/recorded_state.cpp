#include "cli/recorded_state.h"

#include <algorithm>

#include "cli/output.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

namespace {

const Tensor* find_tensor(const std::vector<NamedTensor>& tensors, const std::string& name) {
  const auto found = std::ranges::find(tensors, name, &NamedTensor::name);
  return found == tensors.end() ? nullptr : &found->data;
}

/// State that grows starts empty, and any other as zeros.
bool is_fresh(const DataSet& set, const StateReport& state) {
  const Tensor* before = find_tensor(set.other_inputs, state.input);
  if (before == nullptr || before->size() == 0) return true;
  const Tensor* after = find_tensor(set.other_outputs, state.output);
  if (after != nullptr && after->shape() != before->shape()) return false;
  for (std::int64_t i = 0; i < before->size(); ++i) {
    if (before->float_at(i) != 0) return false;
  }
  return true;
}

/// Data that leaves the state out is taken to follow.
bool follows(const DataSet& set, const DataSet& earlier, const StateReport& state) {
  const Tensor* given = find_tensor(set.other_inputs, state.input);
  const Tensor* left = find_tensor(earlier.other_outputs, state.output);
  // An empty output is a placeholder for state that stays as it was.
  if (left != nullptr && left->size() == 0) left = find_tensor(earlier.other_inputs, state.input);
  return given == nullptr || left == nullptr || *given == *left;
}

}  // namespace

std::set<std::size_t> find_restarts(const std::vector<DataSet>& sets, const std::vector<StateReport>& states) {
  std::set<std::size_t> restarts;
  for (std::size_t i = 0; i < sets.size(); ++i) {
    const auto continues = [&](const StateReport& state) { return i > 0 && follows(sets[i], sets[i - 1], state); };
    if (std::ranges::all_of(states, continues)) continue;
    const auto stale = std::ranges::find_if(states, [&](const StateReport& it) { return !is_fresh(sets[i], it); });
    if (stale == states.end()) {
      restarts.insert(i);
      continue;
    }
    std::vector<std::string> options;
    for (const StateReport& state : states) options.push_back(text("--state {}={}", state.input, state.output));
    fail(Fault::Usage,
         "{} gives the state {} a value that the bundle cannot have: it is neither fresh nor what the set before left\n"
         "  record to a new folder with {}",
         sets[i].name, in_quotes(stale->input), join(options, " "));
  }
  return restarts;
}

}  // namespace webkiln
