#include <onnx/defs/parser.h>

#include <limits>

#include "transpiler/import/file_kind.h"
#include "transpiler/import/text_file.h"
#include "transpiler/onnx/import.h"
#include "transpiler/onnx/proto/convert.h"

namespace webkiln {
namespace {

constexpr std::int64_t kLargestMessage = std::numeric_limits<std::int32_t>::max();
/// A model starts with the tag of its ir_version field.
constexpr char kFirstTag = 0x08;
constexpr std::size_t kLongestQuotation = 400;

void require_protobuf_size(const File& file) {
  if (file.size() > kLargestMessage) {
    refuse("{} is past protobuf's limit of 2 GiB; save the model with external data", file.path());
  }
}

bool parse_binary(MessageSource& source, onnx::ModelProto& model) {
  require_protobuf_size(*source.file);
  return parse_without_weights(*source.file, model, source.payloads);
}

void parse_text(const File& file, onnx::ModelProto& model) {
  const std::string source = read_source(file);
  check_bracket_depth(file.path(), source);
  std::string problem;
  try {
    const auto status = onnx::OnnxParser::Parse(model, source.c_str());
    if (status.IsOK()) return;
    problem = status.ErrorMessage();
  } catch (const std::exception&) {
    problem = "a number is malformed or out of range";
  }
  refuse("{} is not an ONNX model: it is text, but not in ONNX's text syntax\n{}", file.path(),
         problem.substr(0, kLongestQuotation));
}

}  // namespace

OnnxModel read_model(const Reader& reader, const std::string& path) {
  MessageSource source{.reader = &reader, .file = reader.open(path)};
  const std::string head = read_head(*source.file);
  if (head.empty()) refuse("{} is empty; export or download the model again", path);
  if (const auto mistake = download_mistake(head)) refuse("{} {}", path, *mistake);
  onnx::ModelProto model;
  if (is_text(head)) {
    parse_text(*source.file, model);
    if (model.opset_import().empty()) model.add_opset_import()->set_version(kNewestOpset);
  } else if (!parse_binary(source, model) || !model.has_graph() || model.opset_import().empty()) {
    if (const auto format = foreign_format(head)) refuse("{} {}", path, *format);
    if (head.front() != kFirstTag) refuse("{} is not an ONNX model", path);
    refuse("{} is truncated or corrupt, or is not an ONNX model; export or download it again", path);
  }
  return convert_model(model, source);
}

NamedTensor read_tensor_proto(const Reader& reader, const std::string& path) {
  const MessageSource source{.reader = &reader, .file = reader.open(path)};
  if (const auto mistake = download_mistake(read_head(*source.file))) fail(Fault::Usage, "{} {}", path, *mistake);
  require_protobuf_size(*source.file);
  onnx::TensorProto tensor;
  if (!tensor.ParseFromString(source.file->contents()) || tensor.data_type() == onnx::TensorProto::UNDEFINED) {
    fail(Fault::Usage, "{} is truncated, or is not a serialised TensorProto", path);
  }
  std::string name = tensor.name();
  if (tensor.data_type() != onnx::TensorProto::STRING) return {std::move(name), convert_tensor(tensor, source)};
  std::vector<std::string> strings(tensor.string_data().begin(), tensor.string_data().end());
  tensor.set_data_type(onnx::TensorProto::INT64);
  while (tensor.int64_data_size() < tensor.string_data_size()) tensor.add_int64_data(0);
  return {std::move(name), convert_tensor(tensor, source), std::move(strings)};
}

}  // namespace webkiln
