#include "cli/tensor_files.h"

#include "cli/npy.h"
#include "cli/option_values.h"
#include "cli/output.h"
#include "host/disk_reader.h"
#include "host/files.h"
#include "transpiler/onnx/import.h"
#include "transpiler/support/error.h"

namespace webkiln {

namespace {

/// Reads .npy or a TensorProto, whichever the file holds.
NamedTensor read_tensor_file(const std::string& path) {
  const std::string contents = read_file(path);
  const bool numpy = contents.starts_with(kNpyMagic) || path.ends_with(".npy") || path.ends_with(".npz");
  try {
    return numpy ? NamedTensor{.data = parse_npy(contents)} : read_tensor_proto(DiskReader(), path);
  } catch (const Error& error) {
    if (error.fault() == Fault::Internal) throw;
    const bool named = std::string_view(error.what()).find(path) != std::string_view::npos;
    fail(Fault::Usage, "{}{}", named ? "" : path + ": ", error.what());
  }
}

}  // namespace

Tensor read_tensor(const std::string& word) {
  if (const auto scalar = is_file(word) ? std::nullopt : parse_scalar(word)) return *scalar;
  const NamedTensor tensor = read_tensor_file(os::portable_path(word));
  if (!tensor.strings.empty()) fail(Fault::Usage, "{} holds strings, where numbers are needed", in_quotes(tensor.name));
  return tensor.data;
}

std::map<std::string, Tensor> read_tensors(std::string_view option, const std::vector<std::string>& words) {
  std::map<std::string, Tensor> tensors;
  for (const auto& [name, word] : parse_tensors(option, words)) tensors.emplace(name, read_tensor(word));
  return tensors;
}

}  // namespace webkiln
