#include "transpiler/onnx/proto/binary.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>

#include "transpiler/ir/tensor_pieces.h"

namespace webkiln {
namespace {

namespace io = google::protobuf::io;
using Wire = google::protobuf::internal::WireFormatLite;

class FileStream final : public io::CopyingInputStream {
 public:
  explicit FileStream(const File& file) : file_(file) {}

  int Read(void* buffer, int size) override {
    const std::int64_t start = position_;
    const int count = Skip(size);
    file_.read(start, {static_cast<std::byte*>(buffer), static_cast<std::size_t>(count)});
    return count;
  }

  int Skip(int wanted) override {
    const auto count = static_cast<int>(std::min<std::int64_t>(wanted, file_.size() - position_));
    position_ += count;
    return count;
  }

 private:
  const File& file_;
  std::int64_t position_ = 0;
};

/// Enters the long fields that can hold tensors, and has protobuf parse each stretch of the fields between them.
class Parser {
 public:
  Parser(const File& file, Payloads& payloads) : file_(file), payloads_(payloads), stream_(file) {}

  template <typename Message>
  bool parse(Message& message, std::int64_t end) {
    if (!input_.IncrementRecursionDepth()) return false;
    std::int64_t stretch = input_.CurrentPosition();
    const auto merge_up_to = [&](std::int64_t stop) {
      return message.MergeFromString(file_.part(stretch, stop - stretch));
    };
    while (input_.CurrentPosition() < end) {
      const std::int64_t start = input_.CurrentPosition();
      const std::uint32_t tag = input_.ReadTag();
      int length = 0;
      if (Wire::GetTagWireType(tag) != Wire::WIRETYPE_LENGTH_DELIMITED) {
        if (!Wire::SkipField(&input_, tag)) return false;
      } else if (!input_.ReadVarintSizeAsInt(&length) || length < 0 || length > end - input_.CurrentPosition()) {
        return false;
      } else if (length < kSmallestDeferred) {
        if (!input_.Skip(length)) return false;
      } else {
        const FilePart part{.offset = input_.CurrentPosition(), .length = length};
        if (!merge_up_to(start)) return false;
        const std::optional<bool> is_parsed = enter(message, Wire::GetTagFieldNumber(tag), part);
        if (!(is_parsed ? *is_parsed : input_.Skip(length))) return false;
        stretch = is_parsed ? part.offset + length : start;
      }
    }
    input_.DecrementRecursionDepth();
    return input_.CurrentPosition() == end && merge_up_to(end);
  }

 private:
  // Each `enter` says whether the field was well formed, or nothing if it is one for protobuf.

  template <typename Message>
  bool parse_field(Message* message, FilePart part) {
    return parse(*message, part.offset + part.length);
  }

  std::optional<bool> enter(onnx::ModelProto& model, int field, FilePart part) {
    if (field == onnx::ModelProto::kGraphFieldNumber) return parse_field(model.mutable_graph(), part);
    if (field == onnx::ModelProto::kFunctionsFieldNumber) return parse_field(model.add_functions(), part);
    return std::nullopt;
  }

  std::optional<bool> enter(onnx::FunctionProto& function, int field, FilePart part) {
    if (field == onnx::FunctionProto::kNodeFieldNumber) return parse_field(function.add_node(), part);
    return std::nullopt;
  }

  std::optional<bool> enter(onnx::GraphProto& graph, int field, FilePart part) {
    if (field == onnx::GraphProto::kNodeFieldNumber) return parse_field(graph.add_node(), part);
    if (field == onnx::GraphProto::kInitializerFieldNumber) return parse_field(graph.add_initializer(), part);
    return std::nullopt;
  }

  std::optional<bool> enter(onnx::NodeProto& node, int field, FilePart part) {
    if (field == onnx::NodeProto::kAttributeFieldNumber) return parse_field(node.add_attribute(), part);
    return std::nullopt;
  }

  std::optional<bool> enter(onnx::AttributeProto& attribute, int field, FilePart part) {
    if (field == onnx::AttributeProto::kTFieldNumber) return parse_field(attribute.mutable_t(), part);
    if (field == onnx::AttributeProto::kGFieldNumber) return parse_field(attribute.mutable_g(), part);
    return std::nullopt;
  }

  std::optional<bool> enter(onnx::TensorProto& tensor, int field, FilePart part) {
    if (field != onnx::TensorProto::kRawDataFieldNumber && !is_all_floats(tensor, field, part)) return std::nullopt;
    payloads_[&tensor] = part;
    return input_.Skip(static_cast<int>(part.length));
  }

  /// Packed floats are laid out as raw ones, though a writer may split them among several fields.
  static bool is_all_floats(const onnx::TensorProto& tensor, int field, FilePart part) {
    double bytes = sizeof(float);
    for (const std::int64_t extent : tensor.dims()) bytes *= static_cast<double>(extent);
    return field == onnx::TensorProto::kFloatDataFieldNumber && tensor.data_type() == onnx::TensorProto::FLOAT &&
           bytes == static_cast<double>(part.length);
  }

  const File& file_;
  Payloads& payloads_;
  FileStream stream_;
  io::CopyingInputStreamAdaptor buffered_{&stream_};
  io::CodedInputStream input_{&buffered_};
};

}  // namespace

bool parse_without_weights(const File& file, onnx::ModelProto& model, Payloads& payloads) {
  return Parser(file, payloads).parse(model, file.size());
}

}  // namespace webkiln
