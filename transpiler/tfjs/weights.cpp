#include "transpiler/tfjs/weights.h"

#include <algorithm>
#include <cmath>

#include <memory>
#include "transpiler/import/data_file.h"
#include "transpiler/import/file_kind.h"
#include "transpiler/import/limits.h"
#include "transpiler/interpreter/conversion.h"
#include "transpiler/ir/tensor_pieces.h"
#include "transpiler/support/strings.h"

namespace webkiln::tfjs {
namespace {

/// Weights up to this size are thresholds, scales and biases, which are worth more exact than small.
constexpr std::int64_t kLargestDecodedNow = 1024;

/// The shards of a group as one run of bytes.
class JoinedFiles {
 public:
  void append(FileRef file) {
    size_ += file->size();
    if (file->size() > 0) by_end_.emplace(size_, std::move(file));
  }

  [[nodiscard]] std::int64_t size() const { return size_; }

  void read(std::int64_t offset, std::span<std::byte> into) const {
    for (auto next = by_end_.upper_bound(offset); !into.empty(); ++next) {
      const auto& [end, file] = *next;
      const std::int64_t count = std::min<std::int64_t>(end - offset, std::ssize(into));
      file->read(offset - (end - file->size()), into.first(count));
      into = into.subspan(count);
      offset = end;
    }
  }

 private:
  std::map<std::int64_t, FileRef> by_end_;
  std::int64_t size_ = 0;
};

/// Hands out the weights of a group in turn.
class Shards {
 public:
  Shards(const Reader& reader, const std::string& model_path, const std::vector<std::string>& names) : names_(names) {
    for (const std::string& name : names) {
      const FileRef file = open_data_file(reader, model_path, name, "the weight shard");
      if (const auto mistake = download_mistake(read_head(*file))) refuse("the weight shard \"{}\" {}", name, *mistake);
      sizes_.push_back(file->size());
      bytes_->append(file);
    }
  }

  Tensor take(DType dtype, const Integers& shape, const WeightSpec& weight) {
    const std::int64_t start = skip(byte_size(dtype, element_count(shape_of(shape)).constant()), weight);
    return tensor_from(dtype, shape, [bytes = bytes_, start](std::int64_t offset, std::span<std::byte> into) {
      bytes->read(start + offset, into);
    });
  }

  /// Gives where those bytes start.
  std::int64_t skip(std::int64_t count, const WeightSpec& weight) {
    if (count > bytes_->size() - offset_) {
      if (names_.empty()) refuse("the manifest lists no shard for the weight \"{}\"", weight.name);
      refuse(
          "the weight shard {} is truncated; download or convert the model again\n  the weight \"{}\" ends at byte "
          "{} of its shards, which hold {}",
          suspects(), weight.name, offset_ + count, bytes_->size());
    }
    offset_ += count;
    return offset_ - count;
  }

 private:
  /// The converter gives all shards but the last one size, normally whole kibibytes.
  [[nodiscard]] std::string suspects() const {
    constexpr std::int64_t kKibibyte = 1024;
    const auto described = [&](std::size_t n) { return text("\"{}\" ({} bytes)", names_[n], sizes_[n]); };
    const std::int64_t largest = std::ranges::max(sizes_);
    for (std::size_t n = 0; n + 1 < sizes_.size(); ++n) {
      if (sizes_[n] < largest) return described(n);
    }
    if (sizes_.size() == 2 && largest % kKibibyte != 0) return described(0) + " or " + described(1);
    return described(sizes_.size() - 1);
  }

  std::vector<std::string> names_;
  std::vector<std::int64_t> sizes_;
  std::shared_ptr<JoinedFiles> bytes_ = std::make_shared<JoinedFiles>();
  std::int64_t offset_ = 0;
};

std::int64_t size_of(const WeightSpec& weight) {
  const Shape shape = shape_of(weight.shape);
  try {
    if (std::ranges::any_of(weight.shape, [](std::int64_t extent) { return extent < 0; })) {
      refuse("its shape {} has a negative extent", to_string(shape));
    }
    check_tensor_limits(shape);
    return element_count(shape).constant();
  } catch (const Error& error) {
    fail(error.fault(), "the weight \"{}\": {}", weight.name, error.what());
  }
}

DType storage_type(const WeightSpec& weight) {
  const bool is_number = weight.dtype == "float32" || weight.dtype == "int32";
  for (const DType type : {DType::Float32, DType::Int32, DType::Bool}) {
    if (weight.dtype == name_of(type) && weight.storage == weight.dtype) return type;
  }
  if (is_number && weight.storage == "uint8") return DType::UInt8;
  if (is_number && weight.storage == "uint16") return DType::UInt16;
  if (weight.dtype == "float32" && weight.storage == "float16") return DType::Float16;
  refuse("the weight \"{}\" is {} stored as {}, which TensorFlow.js does not define", weight.name, weight.dtype,
         weight.storage);
}

Tensor decoded(const Tensor& stored, const WeightSpec& weight) {
  const bool is_whole = weight.dtype == "int32";
  Tensor result(is_whole ? DType::Int32 : DType::Float32, stored.shape());
  for (std::int64_t i = 0; i < stored.size(); ++i) {
    const double value = static_cast<double>(stored.integer_at(i)) * weight.scale + weight.min;
    if (is_whole) {
      result.set_float(i, std::clamp<double>(std::floor(value + 0.5), INT32_MIN, INT32_MAX));
    } else {
      result.set_float(i, value);
    }
  }
  return result;
}

/// Passes over strings, each of which follows its length, and complex numbers.
Weight skip_weight(Shards& shards, const WeightSpec& weight) {
  const std::int64_t count = size_of(weight);
  for (std::int64_t i = 0; i < count; ++i) {
    constexpr std::int64_t kComplexBytes = 2 * sizeof(float);
    shards.skip(weight.dtype == "string" ? shards.take(DType::UInt32, {}, weight).integer_at(0) : kComplexBytes,
                weight);
  }
  return {{"value", Unusable{text("tensors of type {} are not supported", weight.dtype)}}};
}

Weight read_weight(Shards& shards, const WeightSpec& weight) {
  if (weight.dtype == "string" || weight.dtype == "complex64") return skip_weight(shards, weight);
  const DType type = storage_type(weight);
  const Tensor stored = shards.take(type, {size_of(weight)}, weight).reshaped(weight.shape);
  if (type == DType::Bool) return {{"value", Attribute(as_zeros_and_ones(stored))}};
  if (type != DType::UInt8 && type != DType::UInt16) return {{"value", Attribute(stored)}};
  if (weight.dtype == "int32" || stored.size() <= kLargestDecodedNow) {
    return {{"value", Attribute(decoded(stored, weight))}};
  }
  return {{"value", Attribute(stored)}, {"scale", Attribute(weight.scale)}, {"min", Attribute(weight.min)}};
}

}  // namespace

std::map<std::string, Weight> read_weights(const Reader& reader, const std::string& model_path,
                                           const std::vector<WeightGroup>& groups) {
  std::map<std::string, Weight> weights;
  for (const WeightGroup& group : groups) {
    Shards shards(reader, model_path, group.shards);
    for (const WeightSpec& weight : group.weights) weights[weight.name] = read_weight(shards, weight);
  }
  return weights;
}

}  // namespace webkiln::tfjs
