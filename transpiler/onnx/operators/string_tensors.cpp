#include "transpiler/onnx/operators/string_tensors.h"

#include <algorithm>
#include <array>

#include "transpiler/import/strings.h"

namespace webkiln {
namespace {

/// TensorProto.DataType's code for strings.
constexpr std::int64_t kStringCode = 8;

constexpr std::array<std::string_view, 8> kMoves = {"Flatten", "Gather",  "Identity",  "Reshape",
                                                    "Slice",   "Squeeze", "Transpose", "Unsqueeze"};

}  // namespace

void allow_strings(Operator& row) {
  const bool moves = std::ranges::count(kMoves, row.type) > 0;
  row.takes_strings = row.domain.empty() && (moves || row.type == "Cast" || row.type == "Shape" || row.type == "Size");
  if (!row.takes_strings) return;
  row.lower = [moves, lower = row.lower](Builder& b, const Call& call) -> Results {
    refuse_strings(b, call, 1);
    if (!holds_strings(b, call.operand(0))) return lower(b, call);
    if (call.type == "Cast") {
      if (call.integer("to") != kStringCode) refuse_strings(b, call);
      return call.operand(0);
    }
    Results results = lower(b, call);
    if (moves) b.graph()[results.operands[0].value].strings = b.graph()[call.input(0)].strings;
    return results;
  };
}

}  // namespace webkiln
