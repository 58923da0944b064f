#include <onnx/defs/schema.h>

#include "transpiler/import/unread.h"
#include "transpiler/onnx/element_type.h"
#include "transpiler/onnx/operators/hints.h"
#include "transpiler/onnx/proto/convert.h"

namespace webkiln {
namespace {

const onnx::OpSchema* find_schema(const std::string& domain, const std::string& type, std::int64_t opset) {
  return onnx::OpSchemaRegistry::Schema(type, static_cast<int>(opset), domain);
}

void describe(const Attribute& attribute, onnx::AttributeProto& proto) {
  using Proto = onnx::AttributeProto;
  if (const auto* integer = std::get_if<std::int64_t>(&attribute)) {
    proto.set_type(Proto::INT);
    proto.set_i(*integer);
  } else if (const auto* real = std::get_if<double>(&attribute)) {
    proto.set_type(Proto::FLOAT);
    proto.set_f(static_cast<float>(*real));
  } else if (const auto* string = std::get_if<std::string>(&attribute)) {
    proto.set_type(Proto::STRING);
    proto.set_s(*string);
  } else if (const auto* integers = std::get_if<Integers>(&attribute)) {
    proto.set_type(Proto::INTS);
    proto.mutable_ints()->Add(integers->begin(), integers->end());
  } else if (std::holds_alternative<Subgraph>(attribute)) {
    refuse("an operator that ONNX defines as a function cannot take a graph");
  }
}

onnx::TypeProto type_of(const Builder& b, const Operand& operand) {
  onnx::TypeProto type;
  if (operand.kind != Operand::Kind::Tensor) return type;
  type.mutable_tensor_type()->set_elem_type(code_of(operand.type.value_or(b.type(operand.value))));
  auto& shape = *type.mutable_tensor_type()->mutable_shape();
  for (const Dim& extent : b.shape(operand.value)) {
    auto& dim = *shape.add_dim();
    if (extent.is_constant()) dim.set_dim_value(extent.constant());
  }
  return type;
}

bool build_body(const Builder& b, const Call& call, const onnx::OpSchema& schema, onnx::FunctionProto& body) {
  const int opset = static_cast<int>(call.version);
  if (!schema.HasContextDependentFunction()) {
    const onnx::FunctionProto* fixed = schema.GetFunction(opset);
    if (fixed != nullptr) body = *fixed;
    return fixed != nullptr;
  }
  onnx::NodeProto node;
  std::vector<onnx::TypeProto> types;
  for (std::size_t n = 0; n < call.inputs.size(); ++n) {
    node.add_input(call.has_input(n) ? "given" : "");
    types.push_back(type_of(b, call.inputs[n]));
  }
  for (const bool wanted : call.outputs) node.add_output(wanted ? "wanted" : "");
  for (const auto& [name, attribute] : call.attributes) {
    onnx::AttributeProto& proto = *node.add_attribute();
    proto.set_name(name);
    describe(attribute, proto);
  }
  return schema.BuildContextDependentFunction(onnx::FunctionBodyBuildContextImpl(node, types), body, opset);
}

}  // namespace

bool has_standard_function(const ModelNode& node) {
  if (!node.domain.empty() && !node.domain.starts_with("ai.onnx.")) return false;
  const onnx::OpSchema* schema = find_schema(node.domain, node.type, node.version);
  return schema != nullptr && (schema->HasFunction() || schema->HasContextDependentFunction());
}

ModelFunction standard_function(const Builder& b, const Call& call, const Opsets& opsets) {
  const onnx::OpSchema* schema = find_schema(call.domain, call.type, call.version);
  // The body reads the attributes that this release of ONNX's library knows, and a later opset may have added others.
  if (schema != nullptr) {
    for (const auto& [name, declared] : schema->attributes()) call.ignore({name});
    for (std::size_t position = 0; position < schema->inputs().size(); ++position) call.ignore_inputs({position});
    ignore_hints(call);
    refuse_unread(call);
  }
  onnx::FunctionProto body;
  bool built = false;
  try {
    built = schema != nullptr && build_body(b, call, *schema, body);
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    refuse("ONNX's definition of the operator rejects this use of it: {}", error.what());
  }
  if (!built) refuse("ONNX does not define the operator for these inputs and attributes at opset {}", call.version);
  ModelFunction function = convert_function(body, {}, opsets);
  for (const auto& [name, declared] : schema->attributes()) {
    onnx::AttributeProto fallback = declared.default_value;
    if (fallback.has_type()) function.defaults.insert_or_assign(name, convert_attribute(fallback, {}));
  }
  // A body may leave out the outputs that the call does not name.
  std::vector<Declaration>& outputs = function.body.outputs;
  if (outputs.size() > call.outputs.size()) outputs.resize(call.outputs.size());
  for (std::size_t n = 0; n < outputs.size(); ++n) {
    if (!call.outputs[n]) outputs[n] = function.body.inputs.at(0);
  }
  return function;
}

}  // namespace webkiln
