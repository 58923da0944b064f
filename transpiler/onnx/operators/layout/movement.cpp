#include "transpiler/builder/movement.h"
#include "transpiler/builder/guards.h"

#include "transpiler/builder/elementwise.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/blocks.h"
#include "transpiler/import/operations/shaping.h"
#include "transpiler/onnx/operators/attributes.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {
namespace {

Results lower_transpose(Builder& b, const Call& call) {
  const int rank = b.rank(call.input(0));
  Integers reversed;
  for (int axis = rank; axis-- > 0;) reversed.push_back(axis);
  return permute(b, call.input(0), call.integers("perm", reversed));
}

Results lower_tile(Builder& b, const Call& call) {
  return tile(b, call.input(0), required_list(b, call, "repeats", 1, {.low = 0}));
}

template <Value (*Move)(Builder&, Value, std::int64_t, bool)>
Results lower_blocks(Builder& b, const Call& call) {
  return Move(b, call.input(0), call.integer("blocksize"), call.choice("mode", {"DCR", "CRD"}) == "CRD");
}

Results lower_trilu(Builder& b, const Call& call) {
  const Value source = ranked_input(b, call, 0, 2, kMaxRank);
  const Expr diagonal = call.has_input(1) ? scalar_input(b, call, 1) : Expr(0);
  return b.map(b.shape(source), [&](const Index& index) {
    const Dim above = index.back() - index[index.size() - 2];
    const Expr kept = call.flag("upper", true) ? greater_equal(above, diagonal) : less_equal(above, diagonal);
    return select(kept, b.load(source, index), number(b.type(source), 0));
  });
}

Results lower_reverse_sequence(Builder& b, const Call& call) {
  const Value source = ranked_input(b, call, 0, 2, kMaxRank);
  const int batch_axis = normalize_axis(call.integer("batch_axis", 1), 2);
  const int time_axis = normalize_axis(call.integer("time_axis", 0), 2);
  const Shape& shape = b.shape(source);
  const Value lengths = reshape(b, call.input(1), {shape[batch_axis]});
  require_between(b, lengths, 0, shape[time_axis], "a sequence length");
  return b.map(shape, [&](const Index& index) {
    const Expr length = min(cast(DType::Int32, b.load(lengths, Index{index[batch_axis]})), Expr(shape[time_axis]));
    std::vector<Expr> position(index.begin(), index.end());
    position[time_axis] = select(less(index[time_axis], length), length - 1 - index[time_axis], index[time_axis]);
    return b.load(source, position);
  });
}

}  // namespace

Operators movement_operators() {
  return {
      {"DepthToSpace", lower_blocks<depth_to_space>},
      {"ReverseSequence", lower_reverse_sequence},
      {"SpaceToDepth", lower_blocks<space_to_depth>},
      {"Tile", lower_tile},
      {"Transpose", lower_transpose},
      {"Trilu", lower_trilu},
      {"Trilu", lower_trilu, kMicrosoftDomain},
  };
}

}  // namespace webkiln
