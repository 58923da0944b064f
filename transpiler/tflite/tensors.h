#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "transpiler/support/reader.h"
#include "transpiler/tflite/coding.h"
#include "transpiler/tflite/flat_table.h"

// What a file says of one tensor.

namespace webkiln::tflite {

/// The data of a model's constants.
class Buffers {
 public:
  /// `model` has been read from `file`, in which large constants stay.
  Buffers(const FlatTable& model, FileRef file);

  [[nodiscard]] bool holds_data(const FlatTable& tensor) const;
  /// A Tensor, or an Unusable.
  [[nodiscard]] ModelAttribute constant(const FlatTable& tensor) const;

 private:
  [[nodiscard]] std::string_view data_of(const FlatTable& tensor) const;

  FileRef file_;
  std::vector<std::string_view> parts_;
};

Integers declared_extents(const FlatTable& tensor);
std::optional<DType> type_of(const FlatTable& tensor);
Declaration declaration_of(const FlatTable& tensor, const std::string& name);

/// Nothing for plain numbers. A model Error for a quantisation that is malformed or not supported.
std::optional<Coding> coding_of(const FlatTable& tensor);

}  // namespace webkiln::tflite
