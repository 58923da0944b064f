#include "transpiler/builder/movement.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/indexing.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {
namespace {

Results lower_gather(Builder& b, const Call& call) {
  return gather(b, call.input(0), call.input(1), axis_of(call, b.rank(call.input(0)), 0));
}

Results lower_gather_elements(Builder& b, const Call& call) {
  return gather_elements(b, call.input(0), call.input(1), axis_of(call, b.rank(call.input(0)), 0));
}

Results lower_gather_nd(Builder& b, const Call& call) {
  return gather_nd(b, call.input(0), call.input(1), call.integer("batch_dims", 0));
}

}  // namespace

Operators gather_operators() {
  return {{"Gather", lower_gather}, {"GatherElements", lower_gather_elements}, {"GatherND", lower_gather_nd}};
}

}  // namespace webkiln
