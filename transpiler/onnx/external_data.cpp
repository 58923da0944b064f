#include "transpiler/onnx/external_data.h"

#include <charconv>
#include <optional>

#include "transpiler/import/data_file.h"
#include "transpiler/import/file_kind.h"
#include "transpiler/ir/shape.h"
#include "transpiler/ir/tensor_pieces.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

std::optional<std::uint64_t> number_entry(const std::map<std::string, std::string>& entries, const std::string& key) {
  const auto entry = entries.find(key);
  if (entry == entries.end()) return std::nullopt;
  const std::string& digits = entry->second;
  std::uint64_t value = 0;
  const auto [end, problem] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (problem != std::errc() || end != digits.data() + digits.size()) {
    fail(Fault::Model, "the {} of its external data is \"{}\", which is not a number of bytes", key, digits);
  }
  return value;
}

}  // namespace

Tensor read_external_tensor(const Reader& reader, const std::string& model_path,
                            const std::map<std::string, std::string>& entries, DType dtype,
                            const std::vector<std::int64_t>& shape) {
  const std::string location = entries.contains("location") ? entries.at("location") : "";
  const FileRef file = open_data_file(reader, model_path, location, "its external data file");
  const std::uint64_t needed = byte_size(dtype, element_count(shape_of(shape)).constant());
  const std::uint64_t offset = number_entry(entries, "offset").value_or(0);
  const std::uint64_t length = number_entry(entries, "length").value_or(0);
  if (length != 0 && length != needed) {
    fail(Fault::Model, "its external data is {} bytes long, but its shape needs {}", length, needed);
  }
  const std::uint64_t size = file->size();
  if (const auto mistake = download_mistake(read_head(*file))) {
    fail(Fault::Model, "its external data file \"{}\" {}", location, *mistake);
  }
  if (offset > size || needed > size - offset) {
    fail(Fault::Model, "its external data file \"{}\" is truncated: {} bytes at offset {} are needed, but it has {}",
         location, needed, offset, size);
  }
  return tensor_in_file(file, static_cast<std::int64_t>(offset), dtype, shape);
}

Tensor tensor_in_file(const FileRef& file, std::int64_t offset, DType dtype, const std::vector<std::int64_t>& shape) {
  return tensor_from(dtype, shape,
                     [=](std::int64_t from, std::span<std::byte> into) { file->read(offset + from, into); });
}

}  // namespace webkiln
