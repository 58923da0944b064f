#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "transpiler/ir/tensor.h"
#include "transpiler/support/reader.h"

namespace webkiln {

/// The tensor at the place that ONNX's `external_data` entries name, which must be in the model's folder.
Tensor read_external_tensor(const Reader& reader, const std::string& model_path,
                            const std::map<std::string, std::string>& entries, DType dtype,
                            const std::vector<std::int64_t>& shape);

/// The tensor whose bytes start at `offset`. It is deferred unless it is small.
Tensor tensor_in_file(const FileRef& file, std::int64_t offset, DType dtype, const std::vector<std::int64_t>& shape);

}  // namespace webkiln
