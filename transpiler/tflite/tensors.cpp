#include "transpiler/tflite/tensors.h"

#include <cmath>
#include <cstring>

#include "transpiler/import/limits.h"
#include "transpiler/ir/tensor_pieces.h"
#include "transpiler/tflite/schema.h"
#include "transpiler/tflite/sparse.h"

namespace webkiln::tflite {
namespace {

int type_code(const FlatTable& tensor) { return tensor.number<std::uint8_t>(TensorField::Type); }

Unusable unsupported_type(const FlatTable& tensor) {
  return {text("tensors of the type {} are not supported", type_name(type_code(tensor)))};
}

}  // namespace

Buffers::Buffers(const FlatTable& model, FileRef file) : file_(std::move(file)) {
  const std::string_view whole = model.buffer().bytes();
  for (const FlatTable& buffer : model.tables(ModelField::Buffers, "the weights")) {
    // Newer converters put data after the FlatBuffer. An offset of 1 is their mark for none.
    const auto offset = buffer.number<std::uint64_t>(BufferField::Offset);
    const auto size = buffer.number<std::uint64_t>(BufferField::Size);
    if (offset > 1 && (offset > whole.size() || size > whole.size() - offset)) {
      model.buffer().reject("part of the weights lies outside the file");
    }
    parts_.push_back(offset > 1 ? whole.substr(offset, size) : buffer.bytes(BufferField::Data));
  }
}

std::string_view Buffers::data_of(const FlatTable& tensor) const {
  const auto index = tensor.number<std::uint32_t>(TensorField::Buffer);
  if (index < parts_.size()) return parts_[index];
  if (index > 0) tensor.buffer().reject(text("a tensor names buffer {} of {}", index, parts_.size()));
  return {};
}

bool Buffers::holds_data(const FlatTable& tensor) const {
  return !data_of(tensor).empty() || tensor.table(TensorField::Sparsity, "a tensor") ||
         tensor.number<std::uint32_t>(TensorField::ExternalBuffer) != 0;
}

ModelAttribute Buffers::constant(const FlatTable& tensor) const {
  const std::optional<DType> type = type_of(tensor);
  if (!type) return unsupported_type(tensor);
  if (tensor.number<std::uint32_t>(TensorField::ExternalBuffer) != 0) {
    return Unusable{"its data is in another file, which is not supported"};
  }
  const Integers shape = declared_extents(tensor);
  check_tensor_limits(shape_of(shape));
  const std::string_view data = data_of(tensor);
  if (const auto sparsity = tensor.table(TensorField::Sparsity, "a sparse tensor")) {
    return Attribute(densify(*sparsity, data, *type, shape));
  }
  const std::int64_t size = byte_size(*type, element_count(shape_of(shape)).constant());
  if (std::ssize(data) < size) {
    tensor.buffer().reject(text("the constant \"{}\", {}{}, has {} of its {} bytes", tensor.string(TensorField::Name),
                                name_of(*type), to_string(shape_of(shape)), data.size(), size));
  }
  if (size == 0) return Attribute(Tensor(*type, shape));
  tensor.buffer().charge(std::min(size, kSmallestDeferred));
  const std::int64_t start = data.data() - tensor.buffer().bytes().data();
  const auto read = [file = file_, start, type](std::int64_t offset, std::span<std::byte> into) {
    file->read(start + offset, into);
    if (type != DType::Bool) return;
    for (std::byte& flag : into) flag = static_cast<std::byte>(flag != std::byte{0});
  };
  return Attribute(tensor_from(*type, shape, read));
}

Integers declared_extents(const FlatTable& tensor) {
  Integers extents = tensor.numbers<std::int32_t>(TensorField::Shape);
  if (std::ranges::any_of(extents, [](std::int64_t extent) { return extent < 0; })) {
    tensor.buffer().reject(text("the tensor \"{}\" has a negative extent", tensor.string(TensorField::Name)));
  }
  return extents;
}

std::optional<DType> type_of(const FlatTable& tensor) { return element_type(type_code(tensor)); }

Declaration declaration_of(const FlatTable& tensor, const std::string& name) {
  Declaration declaration{.name = name, .type = unsupported_type(tensor), .shape = std::vector<DeclaredExtent>()};
  if (const auto type = type_of(tensor)) declaration.type = *type;
  // The shape has a 1 where the signature has a -1.
  Integers extents = tensor.numbers<std::int32_t>(TensorField::ShapeSignature);
  if (extents.empty()) extents = tensor.numbers<std::int32_t>(TensorField::Shape);
  for (const std::int64_t extent : extents) {
    declaration.shape->push_back({.value = extent < 0 ? std::nullopt : std::optional(extent)});
  }
  return declaration;
}

std::optional<Coding> coding_of(const FlatTable& tensor) {
  const auto table = tensor.table(TensorField::Quantization, "a tensor's quantisation");
  const std::optional<DType> type = type_of(tensor);
  if (!table || !type || !is_integer(*type)) return std::nullopt;
  const auto complain = [&](std::string_view problem) {
    refuse("the tensor \"{}\" {}", tensor.string(TensorField::Name), problem);
  };
  if (table->number<std::uint8_t>(QuantizationField::DetailsType) != 0) {
    complain("is quantised in blocks or in a custom way; only one scale for a tensor or for a channel is supported");
  }
  Coding coding{.type = *type,
                .scales = table->numbers<float, double>(QuantizationField::Scales),
                .zero_points = table->numbers<std::int64_t>(QuantizationField::ZeroPoints),
                .axis = table->number<std::int32_t>(QuantizationField::Axis)};
  if (coding.scales.empty() || coding.scales == std::vector{0.0}) return std::nullopt;
  if (!std::ranges::all_of(coding.scales, [](double scale) { return scale >= 0 && std::isfinite(scale); })) {
    complain("has a scale that is negative or not finite");
  }
  if (coding.zero_points.size() <= 1) {
    coding.zero_points.assign(coding.scales.size(),
                              coding.zero_points.empty() ? 0 : std::int64_t{coding.zero_points[0]});
  }
  if (coding.zero_points.size() != coding.scales.size()) complain("has more or fewer zero points than scales");
  const std::int64_t span = std::int64_t{1} << std::min(bit_width(*type), 32);
  const std::int64_t low = is_unsigned(*type) ? 0 : -span / 2;
  if (!std::ranges::all_of(coding.zero_points, [&](std::int64_t zero) { return zero >= low && zero < low + span; })) {
    complain(text("has a zero point outside the range of {}", name_of(*type)));
  }
  // Older converters give a depthwise layer's bias the axis of its filter.
  if (coding.is_uniform() || declared_extents(tensor).size() == 1) coding.axis = 0;
  return coding;
}

}  // namespace webkiln::tflite
