#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "transpiler/ir/dtype.h"

namespace webkiln {

/// Concrete, dense, row-major data. Copies share their bytes, so write only to a tensor that you just made.
///
/// A weight is usually deferred: it holds a recipe for its bytes, such as a place in the model's file, so that a model
/// need not fit in memory. Any access works on it, but only `read` and `loaded` leave it deferred.
class Tensor {
 public:
  /// Fills `into` with the bytes from `offset` on. It must give the same bytes every time.
  using Recipe = std::function<void(std::int64_t offset, std::span<std::byte> into)>;

  /// Filled with zeros.
  Tensor(DType dtype, std::vector<std::int64_t> shape);

  static Tensor deferred(DType dtype, std::vector<std::int64_t> shape, Recipe recipe);
  static Tensor of_integers(DType dtype, std::vector<std::int64_t> shape, const std::vector<std::int64_t>& values);
  static Tensor of_floats(DType dtype, std::vector<std::int64_t> shape, const std::vector<double>& values);

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const std::vector<std::int64_t>& shape() const { return shape_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::int64_t byte_count() const { return byte_size(dtype_, size_); }
  [[nodiscard]] bool is_deferred() const { return static_cast<bool>(storage_->recipe); }

  /// Copies the bytes from `offset` on.
  void read(std::int64_t offset, std::span<std::byte> into) const;
  /// This tensor in memory. If it is deferred, the memory goes with the result.
  [[nodiscard]] Tensor loaded() const;

  [[nodiscard]] std::span<std::byte> bytes() const {
    if (is_deferred()) keep_in_memory();
    return storage_->bytes;
  }

  template <typename Element>
  [[nodiscard]] std::span<Element> elements() const {
    const std::span<std::byte> all = bytes();
    return {reinterpret_cast<Element*>(all.data()), all.size() / sizeof(Element)};
  }

  /// Element access that converts from and to the storage type. A UInt64 crosses as its bits.
  [[nodiscard]] std::int64_t integer_at(std::int64_t index) const;
  [[nodiscard]] double float_at(std::int64_t index) const;
  void set_integer(std::int64_t index, std::int64_t value);
  void set_float(std::int64_t index, double value);

  /// The same bytes under another shape of equal size.
  [[nodiscard]] Tensor reshaped(std::vector<std::int64_t> shape) const;

  /// Equal type, shape and bits.
  bool operator==(const Tensor& other) const;

 private:
  struct Storage {
    std::vector<std::byte> bytes;
    Recipe recipe;
  };

  Tensor(DType dtype, std::vector<std::int64_t> shape, Recipe recipe);
  void keep_in_memory() const;

  DType dtype_;
  std::vector<std::int64_t> shape_;
  std::int64_t size_ = 1;
  std::shared_ptr<Storage> storage_;
};

}  // namespace webkiln
