#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/products.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/import/arguments.h"
#include "transpiler/onnx/operators/attention/heads.h"
#include "transpiler/onnx/operators/attributes.h"
#include "transpiler/onnx/operators/families.h"

// ONNX's body for FlexAttention copies the nodes of its graph attributes, which a Call does not expose.

namespace webkiln {
namespace {

Value modified(Builder& b, const Call& call, std::string_view attribute, Value source, DType type) {
  if (!call.has(attribute)) return source;
  const Subgraph& graph = call.subgraph(attribute);
  if (graph.input_count != 1 || graph.output_count != 1) refuse("{} must have one input and one output", attribute);
  const Operand result = graph.build({Operand(source, type)})[0];
  if (result.kind != Operand::Kind::Tensor) refuse("{} must give a tensor", attribute);
  return expand(b, result.value, b.shape(source));
}

Results lower_flex_attention(Builder& b, const Call& call) {
  const Value query = ranked_input(b, call, 0, 4, Elements::Floats);
  const Shape& shape = b.shape(query);
  const Value key = share_heads(b, ranked_input(b, call, 1, 4), shape[1]);
  const Value value = share_heads(b, ranked_input(b, call, 2, 4), shape[1]);
  const DType precision = type_attribute(call, "softmax_precision", b.type(query));
  if (!is_float(precision)) refuse("softmax_precision must be a float, not {}", name_of(precision));
  const DType type = compute_type(precision);
  const Expr scale = call.has("scale") ? number(type, call.real("scale")) : 1.0 / sqrt(cast(type, shape[3]));
  const Value scores = elementwise(b, matmul(b, query, transpose_matrices(b, key)),
                                   [&](const Expr& product) { return cast(type, product) * scale; });
  const Value weights = softmax(b, modified(b, call, "score_mod", scores, precision), 3);
  return matmul(b, convert(b, modified(b, call, "prob_mod", weights, precision), b.type(value)), value);
}

}  // namespace

Operators flex_attention_operators() { return {{"FlexAttention", lower_flex_attention, "ai.onnx.preview"}}; }

}  // namespace webkiln
