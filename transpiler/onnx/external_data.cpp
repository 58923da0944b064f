#include "transpiler/onnx/external_data.h"

#include <charconv>
#include <fstream>
#include <optional>

#include "transpiler/import/data_file.h"
#include "transpiler/import/file_kind.h"
#include "transpiler/ir/shape.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

namespace fs = std::filesystem;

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

Tensor read_external_tensor(const fs::path& model_file, const std::map<std::string, std::string>& entries, DType dtype,
                            const std::vector<std::int64_t>& shape) {
  const std::string location = entries.contains("location") ? entries.at("location") : "";
  const fs::path file = locate_data_file(model_file, location, "its external data file");
  const std::uint64_t needed = byte_size(dtype, element_count(shape_of(shape)).constant());
  const std::uint64_t offset = number_entry(entries, "offset").value_or(0);
  const std::uint64_t length = number_entry(entries, "length").value_or(0);
  if (length != 0 && length != needed) {
    fail(Fault::Model, "its external data is {} bytes long, but its shape needs {}", length, needed);
  }
  const std::uint64_t size = fs::file_size(file);
  if (const auto mistake = download_mistake(read_head(file))) {
    fail(Fault::Model, "its external data file \"{}\" {}", location, *mistake);
  }
  if (offset > size || needed > size - offset) {
    fail(Fault::Model, "its external data file \"{}\" is truncated: {} bytes at offset {} are needed, but it has {}",
         location, needed, offset, size);
  }
  Tensor tensor(dtype, shape);
  std::ifstream stream(file, std::ios::binary);
  stream.seekg(static_cast<std::streamoff>(offset));
  stream.read(reinterpret_cast<char*>(tensor.bytes().data()), static_cast<std::streamsize>(needed));
  if (!stream) fail(Fault::Usage, "cannot read its external data file {}", file.string());
  return tensor;
}

}  // namespace webkiln
