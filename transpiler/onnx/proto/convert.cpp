#include "transpiler/onnx/proto/convert.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <type_traits>

#include "transpiler/import/limits.h"
#include "transpiler/interpreter/conversion.h"
#include "transpiler/onnx/element_type.h"
#include "transpiler/onnx/external_data.h"

namespace webkiln {
namespace {

std::string plain_domain(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

/// Copies the low `width` bytes of each entry of a repeated field.
template <typename Field>
Tensor from_field(const Field& field, DType dtype, const Integers& shape, std::int64_t bytes) {
  const std::int64_t width = std::max(bit_width(dtype) / 8, 1);
  if (field.size() * width != bytes) {
    refuse("it holds {} values, but its shape {} needs {}", field.size(), to_string(shape_of(shape)), bytes / width);
  }
  Tensor tensor(dtype, shape);
  for (int n = 0; n < field.size(); ++n) {
    if constexpr (std::is_floating_point_v<typename Field::value_type>) {
      // This gives all NaNs the same bits. C libraries disagree on those of the text "-nan".
      tensor.set_float(n, field.Get(n));
    } else {
      std::memcpy(tensor.bytes().data() + n * width, &field.Get(n), width);
    }
  }
  return tensor;
}

Tensor read_elements(const onnx::TensorProto& proto, const MessageSource& source) {
  const DType dtype = dtype_from_code(proto.data_type());
  const Integers shape(proto.dims().begin(), proto.dims().end());
  check_tensor_limits(shape_of(shape));
  const std::int64_t bytes = byte_size(dtype, element_count(shape_of(shape)).constant());
  if (proto.data_location() == onnx::TensorProto::EXTERNAL) {
    std::map<std::string, std::string> entries;
    for (const auto& entry : proto.external_data()) entries[entry.key()] = entry.value();
    return read_external_tensor(*source.reader, source.file->path(), entries, dtype, shape);
  }
  const auto require_length = [&](std::int64_t length) {
    if (length != bytes)
      refuse("it holds {} bytes, but its shape {} needs {}", length, to_string(shape_of(shape)), bytes);
  };
  if (const auto payload = source.payloads.find(&proto); payload != source.payloads.end()) {
    require_length(payload->second.length);
    return tensor_in_file(source.file, payload->second.offset, dtype, shape);
  }
  if (const std::string& raw = proto.raw_data(); !raw.empty()) {
    require_length(std::ssize(raw));
    Tensor tensor(dtype, shape);
    std::memcpy(tensor.bytes().data(), raw.data(), bytes);
    return tensor;
  }
  switch (dtype) {
    case DType::Float32: return from_field(proto.float_data(), dtype, shape, bytes);
    case DType::Float64: return from_field(proto.double_data(), dtype, shape, bytes);
    case DType::Int64: return from_field(proto.int64_data(), dtype, shape, bytes);
    case DType::UInt32:
    case DType::UInt64: return from_field(proto.uint64_data(), dtype, shape, bytes);
    default: return from_field(proto.int32_data(), dtype, shape, bytes);
  }
}

Tensor convert_sparse_tensor(onnx::SparseTensorProto& proto, const MessageSource& source) {
  const Integers shape(proto.dims().begin(), proto.dims().end());
  check_tensor_limits(shape_of(shape));
  if (element_count(shape_of(shape)).constant() > kMaxGeneratedElements) {
    refuse("a sparse tensor of shape {} is past the limit of {} elements; store it densely", to_string(shape_of(shape)),
           kMaxGeneratedElements);
  }
  const Tensor values = convert_tensor(*proto.mutable_values(), source);
  const Tensor indices = convert_tensor(*proto.mutable_indices(), source);
  Tensor dense(values.dtype(), shape);
  const Integers extents = indices.shape().size() == 2 ? shape : Integers{dense.size()};
  if (indices.size() != values.size() * std::ssize(extents))
    refuse("a sparse tensor's indices do not match its values");
  for (std::int64_t n = 0, next = 0; n < values.size(); ++n) {
    std::int64_t offset = 0;
    for (const std::int64_t extent : extents) {
      const std::int64_t index = indices.integer_at(next++);
      if (index < 0 || index >= extent)
        refuse("a sparse tensor has the index {} on an axis of extent {}", index, extent);
      offset = offset * extent + index;
    }
    if (is_float(values.dtype())) {
      dense.set_float(offset, values.float_at(n));
    } else {
      dense.set_integer(offset, values.integer_at(n));
    }
  }
  return dense;
}

/// A tensor of an unsupported type is an error only where it is needed.
ModelAttribute tensor_attribute(onnx::TensorProto& tensor, const MessageSource& source) {
  if (tensor.data_type() == onnx::TensorProto::STRING) {
    const std::vector<std::string> strings(tensor.string_data().begin(), tensor.string_data().end());
    if (tensor.dims_size() == 0 && strings.size() == 1) return Attribute(strings[0]);
    if (tensor.dims_size() == 1 && tensor.dims(0) == std::ssize(strings)) return Attribute(strings);
  }
  if (const auto type = element_type(tensor.data_type()); std::holds_alternative<Unusable>(type))
    return std::get<Unusable>(type);
  return Attribute(convert_tensor(tensor, source));
}

Declaration convert_declaration(const onnx::ValueInfoProto& info) {
  Declaration declaration{.name = info.name()};
  const onnx::TypeProto& type = info.type();
  declaration.is_tensor = type.has_tensor_type() || type.value_case() == onnx::TypeProto::VALUE_NOT_SET;
  if (const int code = type.tensor_type().elem_type(); code != onnx::TensorProto::UNDEFINED) {
    std::visit([&](const auto& known) { declaration.type = known; }, element_type(code));
    if (code == onnx::TensorProto::STRING) declaration.strings.emplace();
  }
  if (!type.tensor_type().has_shape()) return declaration;
  declaration.shape.emplace();
  for (const auto& dim : type.tensor_type().shape().dim()) {
    const bool is_fixed = dim.has_dim_value() && dim.dim_value() >= 0;
    declaration.shape->push_back({is_fixed ? std::optional(dim.dim_value()) : std::nullopt, dim.dim_param()});
  }
  return declaration;
}

ModelNode convert_node(onnx::NodeProto& proto, const MessageSource& source) {
  ModelNode node{.name = proto.name(),
                 .domain = plain_domain(proto.domain()),
                 .type = proto.op_type(),
                 .overload = proto.overload(),
                 .inputs = {proto.input().begin(), proto.input().end()},
                 .outputs = {proto.output().begin(), proto.output().end()}};
  if (node.name.empty() && !node.outputs.empty()) node.name = node.outputs.front();
  for (auto& attribute : *proto.mutable_attribute()) {
    node.attributes.insert_or_assign(attribute.name(), convert_attribute(attribute, source));
  }
  return node;
}

ModelGraph convert_graph(onnx::GraphProto& proto, const MessageSource& source,
                         std::vector<Declaration>& defaulted_inputs) {
  ModelGraph graph;
  std::set<std::string> initialised;
  const auto add_constant = [&](const std::string& name, ModelAttribute value) {
    if (!initialised.insert(name).second) return;
    graph.nodes.push_back({.name = name, .type = "Constant", .outputs = {name}});
    graph.nodes.back().attributes.emplace("value", std::move(value));
  };
  for (auto& tensor : *proto.mutable_initializer()) {
    const std::string name = tensor.name();
    add_constant(name, tensor_attribute(tensor, source));
  }
  for (auto& tensor : *proto.mutable_sparse_initializer()) {
    const std::string name = tensor.values().name();
    add_constant(name, Attribute(convert_sparse_tensor(tensor, source)));
  }
  for (const auto& input : proto.input()) {
    (initialised.contains(input.name()) ? defaulted_inputs : graph.inputs).push_back(convert_declaration(input));
  }
  for (const auto& output : proto.output()) graph.outputs.push_back(convert_declaration(output));
  for (auto& node : *proto.mutable_node()) graph.nodes.push_back(convert_node(node, source));
  return graph;
}

Opsets convert_opsets(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports) {
  Opsets opsets;
  for (const auto& opset : imports) opsets[plain_domain(opset.domain())] = opset.version();
  return opsets;
}

void set_versions(ModelGraph& graph, const Opsets& opsets) {
  for (ModelNode& node : graph.nodes) {
    if (const auto opset = opsets.find(node.domain); opset != opsets.end()) node.version = opset->second;
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* subgraph = std::get_if<std::shared_ptr<ModelGraph>>(&attribute)) set_versions(**subgraph, opsets);
    }
  }
}

}  // namespace

Tensor convert_tensor(onnx::TensorProto& tensor, const MessageSource& source) {
  try {
    Tensor data = read_elements(tensor, source);
    if (data.dtype() == DType::Bool) data = as_zeros_and_ones(data);
    // Clearing a message would keep its memory.
    onnx::TensorProto().Swap(&tensor);
    return data;
  } catch (const Error& error) {
    fail(error.fault(), "{}: tensor \"{}\": {}", source.file ? source.file->path() : "", tensor.name(), error.what());
  }
}

ModelAttribute convert_attribute(onnx::AttributeProto& attribute, const MessageSource& source) {
  using Proto = onnx::AttributeProto;
  if (!attribute.ref_attr_name().empty()) return AttributeReference{attribute.ref_attr_name()};
  switch (attribute.type()) {
    case Proto::INT: return Attribute(attribute.i());
    case Proto::FLOAT: return Attribute(double{attribute.f()});
    case Proto::STRING: return Attribute(attribute.s());
    case Proto::INTS: return Attribute(Integers(attribute.ints().begin(), attribute.ints().end()));
    case Proto::FLOATS: return Attribute(std::vector<double>(attribute.floats().begin(), attribute.floats().end()));
    case Proto::STRINGS:
      return Attribute(std::vector<std::string>(attribute.strings().begin(), attribute.strings().end()));
    case Proto::TENSOR: return tensor_attribute(*attribute.mutable_t(), source);
    case Proto::SPARSE_TENSOR: return Attribute(convert_sparse_tensor(*attribute.mutable_sparse_tensor(), source));
    case Proto::TYPE_PROTO: return Attribute(std::int64_t{attribute.tp().tensor_type().elem_type()});
    case Proto::GRAPH: {
      std::vector<Declaration> defaulted_inputs;
      return std::make_shared<ModelGraph>(convert_graph(*attribute.mutable_g(), source, defaulted_inputs));
    }
    default:
      return Unusable{text("the attribute \"{}\" has the type {}, which is not supported", attribute.name(),
                           std::string(Proto::AttributeType_Name(attribute.type())))};
  }
}

ModelFunction convert_function(onnx::FunctionProto& proto, const MessageSource& source, const Opsets& outer) {
  Opsets opsets = convert_opsets(proto.opset_import());
  opsets.insert(outer.begin(), outer.end());
  ModelFunction function;
  for (const std::string& name : proto.input()) function.body.inputs.push_back({.name = name});
  for (const std::string& name : proto.output()) function.body.outputs.push_back({.name = name});
  for (auto& node : *proto.mutable_node()) function.body.nodes.push_back(convert_node(node, source));
  for (auto& attribute : *proto.mutable_attribute_proto()) {
    function.defaults.insert_or_assign(attribute.name(), convert_attribute(attribute, source));
  }
  set_versions(function.body, opsets);
  for (const auto& [name, fallback] : function.defaults) {
    if (const auto* graph = std::get_if<std::shared_ptr<ModelGraph>>(&fallback)) set_versions(**graph, opsets);
  }
  return function;
}

OnnxModel convert_model(onnx::ModelProto& proto, const MessageSource& source) {
  OnnxModel result{.opsets = convert_opsets(proto.opset_import())};
  result.model.graph = convert_graph(*proto.mutable_graph(), source, result.defaulted_inputs);
  set_versions(result.model.graph, result.opsets);
  for (auto& function : *proto.mutable_functions()) {
    result.model.functions[{plain_domain(function.domain()), function.name(), function.overload()}] =
        convert_function(function, source, result.opsets);
  }
  return result;
}

}  // namespace webkiln
