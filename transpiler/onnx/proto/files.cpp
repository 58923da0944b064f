#include <onnx/defs/parser.h>

#include <fstream>
#include <limits>

#include "transpiler/import/file_kind.h"
#include "transpiler/import/text_file.h"
#include "transpiler/onnx/import.h"
#include "transpiler/onnx/proto/convert.h"

namespace webkiln {
namespace {

using std::filesystem::path;

constexpr std::uintmax_t kLargestMessage = std::numeric_limits<std::int32_t>::max();
/// A model starts with the tag of its ir_version field.
constexpr char kFirstTag = 0x08;
constexpr std::size_t kLongestQuotation = 400;

bool parse_binary(const path& file, google::protobuf::MessageLite& message) {
  if (std::filesystem::file_size(file) > kLargestMessage) {
    refuse("{} is past protobuf's limit of 2 GiB; save the model with external data", file.string());
  }
  std::ifstream stream(file, std::ios::binary);
  return message.ParseFromIstream(&stream);
}

void parse_text(const path& file, onnx::ModelProto& model) {
  const std::string source = read_source(file);
  check_bracket_depth(file, source);
  std::string problem;
  try {
    const auto status = onnx::OnnxParser::Parse(model, source.c_str());
    if (status.IsOK()) return;
    problem = status.ErrorMessage();
  } catch (const std::exception& error) {
    problem = text("a number is malformed or out of range ({})", error.what());
  }
  refuse("{} is not an ONNX model: it is text, but not in ONNX's text syntax\n{}", file.string(),
         problem.substr(0, kLongestQuotation));
}

}  // namespace

OnnxModel read_model(const path& path) {
  const std::string head = read_head(path);
  if (head.empty()) refuse("{} is empty; export or download the model again", path.string());
  if (const auto mistake = download_mistake(head)) refuse("{} {}", path.string(), *mistake);
  onnx::ModelProto model;
  if (is_text(head) || head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF")) {
    parse_text(path, model);
    if (model.opset_import().empty()) model.add_opset_import()->set_version(kNewestOpset);
  } else if (!parse_binary(path, model) || !model.has_graph() || model.opset_import().empty()) {
    if (head.front() != kFirstTag) refuse("{} is not an ONNX model", path.string());
    refuse("{} is truncated or corrupt, or is not an ONNX model; export or download it again", path.string());
  }
  return convert_model(model, path);
}

NamedTensor read_tensor_proto(const path& path) {
  if (const auto mistake = download_mistake(read_head(path))) fail(Fault::Usage, "{} {}", path.string(), *mistake);
  onnx::TensorProto tensor;
  if (!parse_binary(path, tensor) || tensor.data_type() == onnx::TensorProto::UNDEFINED) {
    fail(Fault::Usage, "{} is truncated, or is not a serialised TensorProto", path.string());
  }
  std::string name = tensor.name();
  if (tensor.data_type() != onnx::TensorProto::STRING) return {std::move(name), convert_tensor(tensor, path)};
  std::vector<std::string> strings(tensor.string_data().begin(), tensor.string_data().end());
  tensor.set_data_type(onnx::TensorProto::INT64);
  while (tensor.int64_data_size() < tensor.string_data_size()) tensor.add_int64_data(0);
  return {std::move(name), convert_tensor(tensor, path), std::move(strings)};
}

}  // namespace webkiln
