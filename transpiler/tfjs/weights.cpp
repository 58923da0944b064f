#include "transpiler/tfjs/weights.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "transpiler/import/data_file.h"
#include "transpiler/import/file_kind.h"
#include "transpiler/import/limits.h"
#include "transpiler/support/files.h"
#include "transpiler/support/strings.h"

namespace webkiln::tfjs {
namespace {

/// Weights up to this size are thresholds, scales and biases, which are worth more exact than small.
constexpr std::int64_t kLargestDecodedNow = 1024;

/// The shards of a group as one run of bytes.
class Shards {
 public:
  Shards(const std::filesystem::path& model_file, const std::vector<std::string>& names) : names_(names) {
    for (const std::string& name : names) {
      const std::filesystem::path file = locate_data_file(model_file, name, "the weight shard");
      if (const auto mistake = download_mistake(read_head(file))) refuse("the weight shard \"{}\" {}", name, *mistake);
      const std::string contents = read_file(file);
      sizes_.push_back(contents.size());
      bytes_ += contents;
    }
  }

  std::string_view take(std::size_t count, const WeightSpec& weight) {
    if (count > bytes_.size() - offset_) {
      if (names_.empty()) refuse("the manifest lists no shard for the weight \"{}\"", weight.name);
      refuse(
          "the weight shard {} is truncated; download or convert the model again\n  the weight \"{}\" ends at byte "
          "{} of its shards, which hold {}",
          suspects(), weight.name, offset_ + count, bytes_.size());
    }
    offset_ += count;
    return std::string_view(bytes_).substr(offset_ - count, count);
  }

 private:
  /// The converter gives all shards but the last one size, normally whole kibibytes.
  [[nodiscard]] std::string suspects() const {
    constexpr std::size_t kKibibyte = 1024;
    const auto described = [&](std::size_t n) { return text("\"{}\" ({} bytes)", names_[n], sizes_[n]); };
    const std::size_t largest = std::ranges::max(sizes_);
    for (std::size_t n = 0; n + 1 < sizes_.size(); ++n) {
      if (sizes_[n] < largest) return described(n);
    }
    if (sizes_.size() == 2 && largest % kKibibyte != 0) return described(0) + " or " + described(1);
    return described(sizes_.size() - 1);
  }

  std::vector<std::string> names_;
  std::vector<std::size_t> sizes_;
  std::string bytes_;
  std::size_t offset_ = 0;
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
      result.set_integer(i,
                         static_cast<std::int64_t>(std::clamp<double>(std::floor(value + 0.5), INT32_MIN, INT32_MAX)));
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
    std::uint32_t length = 2 * sizeof(float);
    if (weight.dtype == "string") std::memcpy(&length, shards.take(sizeof length, weight).data(), sizeof length);
    shards.take(length, weight);
  }
  return {{"value", Unusable{text("tensors of type {} are not supported", weight.dtype)}}};
}

Weight read_weight(Shards& shards, const WeightSpec& weight) {
  if (weight.dtype == "string" || weight.dtype == "complex64") return skip_weight(shards, weight);
  const DType type = storage_type(weight);
  const std::string_view bytes = shards.take(byte_size(type, size_of(weight)), weight);
  const Tensor stored(type, weight.shape);
  std::ranges::copy(std::as_bytes(std::span(bytes)), stored.bytes().begin());
  if (type == DType::Bool) {
    for (std::uint8_t& flag : stored.elements<std::uint8_t>()) flag = flag != 0 ? 1 : 0;
  }
  if (type != DType::UInt8 && type != DType::UInt16) return {{"value", Attribute(stored)}};
  if (weight.dtype == "int32" || stored.size() <= kLargestDecodedNow) {
    return {{"value", Attribute(decoded(stored, weight))}};
  }
  return {{"value", Attribute(stored)}, {"scale", Attribute(weight.scale)}, {"min", Attribute(weight.min)}};
}

}  // namespace

std::map<std::string, Weight> read_weights(const std::filesystem::path& model_file,
                                           const std::vector<WeightGroup>& groups) {
  std::map<std::string, Weight> weights;
  for (const WeightGroup& group : groups) {
    Shards shards(model_file, group.shards);
    for (const WeightSpec& weight : group.weights) weights[weight.name] = read_weight(shards, weight);
  }
  return weights;
}

}  // namespace webkiln::tfjs
