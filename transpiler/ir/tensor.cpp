#include "transpiler/ir/tensor.h"

#include <Eigen/Core>
#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "transpiler/ir/scalar_math.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

constexpr std::int64_t kMostElements = std::int64_t{1} << 31;
constexpr std::int64_t kFirstComparedBytes = 1 << 12;
constexpr std::int64_t kMostComparedBytes = 1 << 24;

std::int64_t checked_size(const std::vector<std::int64_t>& shape) {
  double size = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0) fail(Fault::Model, "a tensor has the negative extent {}", extent);
    size *= static_cast<double>(extent);
  }
  if (!(size < kMostElements)) fail(Fault::Model, "a tensor of {} elements is past the limit of 2^31 - 1", size);
  return static_cast<std::int64_t>(size);
}

}  // namespace

Tensor::Tensor(DType dtype, std::vector<std::int64_t> shape, Recipe recipe)
    : dtype_(dtype), shape_(std::move(shape)), size_(checked_size(shape_)), storage_(std::make_shared<Storage>()) {
  storage_->recipe = std::move(recipe);
}

Tensor::Tensor(DType dtype, std::vector<std::int64_t> shape) : Tensor(dtype, std::move(shape), nullptr) {
  // Where sizes have 32 bits, the count would wrap.
  if (std::cmp_greater(byte_count(), storage_->bytes.max_size())) throw std::bad_alloc();
  storage_->bytes = std::vector<std::byte>(byte_count());
}

Tensor Tensor::deferred(DType dtype, std::vector<std::int64_t> shape, Recipe recipe) {
  return {dtype, std::move(shape), std::move(recipe)};
}

void Tensor::read(std::int64_t offset, std::span<std::byte> into) const {
  expect(offset >= 0 && offset + std::ssize(into) <= byte_count(), "a read runs past the end of a tensor");
  if (into.empty()) return;
  if (is_deferred()) {
    storage_->recipe(offset, into);
  } else {
    std::memcpy(into.data(), storage_->bytes.data() + offset, into.size());
  }
}

Tensor Tensor::loaded() const {
  if (!is_deferred()) return *this;
  Tensor copy(dtype_, shape_);
  read(0, copy.bytes());
  return copy;
}

void Tensor::keep_in_memory() const { *storage_ = std::move(*loaded().storage_); }

Tensor Tensor::of_integers(DType dtype, std::vector<std::int64_t> shape, const std::vector<std::int64_t>& values) {
  Tensor tensor(dtype, std::move(shape));
  expect(std::cmp_equal(values.size(), tensor.size()), "a tensor's values must fill its shape");
  for (std::int64_t i = 0; i < tensor.size(); ++i) tensor.set_integer(i, values[i]);
  return tensor;
}

Tensor Tensor::of_floats(DType dtype, std::vector<std::int64_t> shape, const std::vector<double>& values) {
  Tensor tensor(dtype, std::move(shape));
  expect(std::cmp_equal(values.size(), tensor.size()), "a tensor's values must fill its shape");
  for (std::int64_t i = 0; i < tensor.size(); ++i) tensor.set_float(i, values[i]);
  return tensor;
}

std::int64_t Tensor::integer_at(std::int64_t index) const {
  if (is_float(dtype_)) return float_to_integer(DType::Int64, float_at(index));
  switch (bit_width(dtype_)) {
    case 4: return wrap_to(dtype_, elements<std::uint8_t>()[index / 2] >> (index % 2 * 4));
    case 8: return wrap_to(dtype_, elements<std::uint8_t>()[index]);
    case 16: return wrap_to(dtype_, elements<std::uint16_t>()[index]);
    case 32: return wrap_to(dtype_, elements<std::uint32_t>()[index]);
    default: return elements<std::int64_t>()[index];
  }
}

double Tensor::float_at(std::int64_t index) const {
  switch (dtype_) {
    case DType::Float32: return elements<float>()[index];
    case DType::Float64: return elements<double>()[index];
    case DType::Float16: return static_cast<float>(elements<Eigen::half>()[index]);
    case DType::BFloat16: return static_cast<float>(elements<Eigen::bfloat16>()[index]);
    default: return integer_to_float(dtype_, DType::Float64, integer_at(index));
  }
}

void Tensor::set_integer(std::int64_t index, std::int64_t value) {
  if (is_float(dtype_)) {
    set_float(index, static_cast<double>(value));
    return;
  }
  switch (bit_width(dtype_)) {
    case 4: {
      const auto shift = index % 2 * 4;
      std::uint8_t& pair = elements<std::uint8_t>()[index / 2];
      pair = static_cast<std::uint8_t>((pair & ~(15 << shift)) | ((value & 15) << shift));
      break;
    }
    case 8: elements<std::uint8_t>()[index] = static_cast<std::uint8_t>(wrap_to(dtype_, value)); break;
    case 16: elements<std::uint16_t>()[index] = static_cast<std::uint16_t>(value); break;
    case 32: elements<std::uint32_t>()[index] = static_cast<std::uint32_t>(value); break;
    default: elements<std::int64_t>()[index] = value;
  }
}

void Tensor::set_float(std::int64_t index, double value) {
  // All NaNs become one.
  value = round_to(DType::Float64, value);
  switch (dtype_) {
    case DType::Float32: elements<float>()[index] = static_cast<float>(value); break;
    case DType::Float64: elements<double>()[index] = value; break;
    case DType::Float16: elements<Eigen::half>()[index] = Eigen::half(static_cast<float>(value)); break;
    case DType::BFloat16: elements<Eigen::bfloat16>()[index] = Eigen::bfloat16(static_cast<float>(value)); break;
    default: set_integer(index, float_to_integer(dtype_, value));
  }
}

Tensor Tensor::reshaped(std::vector<std::int64_t> shape) const {
  expect(checked_size(shape) == size_, "reshaping must keep a tensor's size");
  Tensor result = *this;
  result.shape_ = std::move(shape);
  return result;
}

bool Tensor::operator==(const Tensor& other) const {
  if (dtype_ != other.dtype_ || shape_ != other.shape_) return false;
  if (storage_ == other.storage_) return true;
  if (!is_deferred() && !other.is_deferred()) return storage_->bytes == other.storage_->bytes;
  // Most weights that differ do so at once, so the pieces start small.
  std::vector<std::byte> ours;
  std::vector<std::byte> theirs;
  for (std::int64_t done = 0; done < byte_count(); done += std::ssize(ours)) {
    ours.resize(std::min(std::clamp(3 * done, kFirstComparedBytes, kMostComparedBytes), byte_count() - done));
    theirs.resize(ours.size());
    read(done, ours);
    other.read(done, theirs);
    if (ours != theirs) return false;
  }
  return true;
}

}  // namespace webkiln
