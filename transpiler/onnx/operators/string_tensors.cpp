#include "transpiler/onnx/operators/string_tensors.h"

#include <algorithm>
#include <array>

#include "transpiler/import/strings.h"

namespace webkiln {
namespace {

/// TensorProto.DataType's code for strings.
constexpr std::int64_t kStringCode = 8;

constexpr std::array<std::string_view, 9> kMoves = {
    "ArrayFeatureExtractor", "Flatten", "Gather", "Identity", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze"};

/// For an operator that takes each element from one of its inputs, from `first` on.
Lowering joining_strings(Lowering lower, std::size_t first) {
  return [first, lower = std::move(lower)](Builder& b, const Call& call) -> Results {
    if (std::ranges::none_of(call.inputs, [&](const Operand& input) { return holds_strings(b, input); }))
      return lower(b, call);
    std::vector<Value> sources;
    for (std::size_t position = first; position < call.inputs.size(); ++position)
      sources.push_back(call.input(position));
    if (sources.empty()) refuse_strings(b, call);
    sources = with_shared_strings(b, sources);
    Call shared = call;
    for (std::size_t i = 0; i < sources.size(); ++i) shared.inputs[first + i].value = sources[i];
    Results results = lower(b, shared);
    call.inputs_read = shared.inputs_read;
    call.attributes_read = shared.attributes_read;
    copy_strings(b, sources[0], results.operands[0].value);
    return results;
  };
}

}  // namespace

void allow_strings(Operator& row) {
  if (row.domain.empty() && (row.type == "Concat" || row.type == "Where")) {
    row.takes_strings = true;
    row.lower = joining_strings(row.lower, row.type == "Where" ? 1 : 0);
    return;
  }
  const bool moves = std::ranges::count(kMoves, row.type) > 0;
  if (!moves && row.type != "Cast" && row.type != "Shape" && row.type != "Size") return;
  row.takes_strings = true;
  row.lower = [moves, lower = row.lower](Builder& b, const Call& call) -> Results {
    refuse_strings(b, call, 1);
    if (!holds_strings(b, call.operand(0))) return lower(b, call);
    if (call.type == "Cast") {
      if (call.integer("to") != kStringCode) refuse_strings(b, call);
      return call.operand(0);
    }
    Results results = lower(b, call);
    if (moves) copy_strings(b, call.input(0), results.operands[0].value);
    return results;
  };
}

}  // namespace webkiln
