#include "cli/test_data.h"

#include <algorithm>
#include <cmath>

#include "cli/npy.h"
#include "cli/output.h"
#include "cli/spelling.h"
#include "host/disk_reader.h"
#include "host/files.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

namespace fs = std::filesystem;

namespace {

/// Says where an Error about the user's data arose.
template <typename Action>
auto about(const std::string& subject, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    if (error.fault() == Fault::Internal) throw;
    const bool named = std::string_view(error.what()).find(subject) != std::string_view::npos;
    fail(Fault::Usage, "{}{}", named ? "" : subject + ": ", error.what());
  }
}

std::string names_of(const std::vector<PortReport>& ports) {
  std::vector<std::string> names;
  for (const PortReport& port : ports) names.push_back(in_quotes(port.name));
  return names.empty() ? "none" : join(names, ", ");
}

NamedTensor as_input(const Tensor& given, const PortReport& port) {
  // A scalar also stands for a tensor of one element.
  const Tensor tensor = given.shape().empty() ? given.reshaped(std::vector<std::int64_t>(port.shape.size(), 1)) : given;
  bool fits = tensor.shape().size() == port.shape.size();
  for (std::size_t axis = 0; fits && axis < port.shape.size(); ++axis) {
    const auto* extent = std::get_if<std::int64_t>(&port.shape[axis]);
    fits = extent == nullptr || *extent == tensor.shape()[axis];
  }
  const std::string subject = "input " + in_quotes(port.name);
  if (!fits) {
    fail(Fault::Usage, "{} is {}, but its data has the shape {}", subject, describe_type(port),
         describe_shape(given.shape()));
  }
  return {.name = port.name, .data = about(subject, [&] { return converted(tensor, compute_type(port.dtype)); })};
}

const Tensor& numbers_of(const NamedTensor& tensor) {
  if (!tensor.strings.empty()) fail(Fault::Usage, "{} holds strings, where numbers are needed", in_quotes(tensor.name));
  return tensor.data;
}

/// Expected strings as positions in the port's.
Tensor as_output(const NamedTensor& given, const PortReport& port) {
  if (port.strings.empty()) return numbers_of(given);
  if (std::ssize(given.strings) != given.data.size()) {
    fail(Fault::Usage, "output {} gives strings, but its data holds numbers", in_quotes(port.name));
  }
  std::vector<std::int64_t> positions;
  for (const std::string& string : given.strings) {
    const auto found = std::ranges::find(port.strings, string);
    positions.push_back(found == port.strings.end() ? -1 : found - port.strings.begin());
  }
  return Tensor::of_integers(DType::Int64, given.data.shape(), positions);
}

/// Reads PREFIX_0, PREFIX_1 and so on, for as long as there are any.
std::vector<NamedTensor> read_numbered(const fs::path& folder, std::string_view prefix) {
  std::vector<NamedTensor> tensors;
  while (true) {
    fs::path path = folder / text("{}_{}.pb", prefix, tensors.size());
    if (!fs::exists(path) && !fs::exists(path.replace_extension(".npy"))) return tensors;
    tensors.push_back(read_tensor_file(path));
  }
}

/// By name where the files name every port, since --const and --output shift positions; else by position.
std::vector<NamedTensor> match(std::vector<NamedTensor> tensors, const std::vector<PortReport>& ports,
                               std::string_view kind) {
  std::vector<NamedTensor> by_name;
  for (const PortReport& port : ports) {
    const auto found = std::ranges::find(tensors, port.name, &NamedTensor::name);
    if (found != tensors.end()) by_name.push_back(*found);
  }
  if (by_name.size() == ports.size()) return by_name;
  if (tensors.size() != ports.size()) {
    fail(Fault::Usage, "it has {} ({}_N.pb), but the bundle has {}: {}", counted(tensors.size(), text("{} file", kind)),
         kind, counted(ports.size(), kind), names_of(ports));
  }
  for (std::size_t i = 0; i < ports.size(); ++i) tensors[i].name = ports[i].name;
  return tensors;
}

/// The tensors that `match` leaves over.
std::vector<NamedTensor> unmatched(std::vector<NamedTensor> tensors, const std::vector<PortReport>& ports) {
  if (tensors.size() == ports.size()) return {};
  std::erase_if(tensors, [&](const auto& it) { return std::ranges::count(ports, it.name, &PortReport::name) > 0; });
  return tensors;
}

DataSet read_data_set(const fs::path& folder, const Report& report) {
  const std::vector<NamedTensor> inputs = read_numbered(folder, "input");
  const std::vector<NamedTensor> outputs = read_numbered(folder, "output");
  DataSet set{.name = fs::canonical(folder).filename().string(),
              .inputs = match(inputs, report.inputs, "input"),
              .other_inputs = unmatched(inputs, report.inputs),
              .other_outputs = unmatched(outputs, report.outputs)};
  for (std::size_t i = 0; i < set.inputs.size(); ++i)
    set.inputs[i] = as_input(numbers_of(set.inputs[i]), report.inputs[i]);
  if (!outputs.empty()) set.outputs = match(outputs, report.outputs, "output");
  for (std::size_t i = 0; i < set.outputs.size(); ++i)
    set.outputs[i].data = as_output(set.outputs[i], report.outputs[i]);
  return set;
}

}  // namespace

NamedTensor read_tensor_file(const fs::path& path) {
  const std::string contents = read_file(path);
  const bool numpy = contents.starts_with(kNpyMagic) || path.extension() == ".npy" || path.extension() == ".npz";
  return about(path.string(), [&] {
    return numpy ? NamedTensor{.data = parse_npy(contents)} : read_tensor_proto(DiskReader(), path);
  });
}

Tensor read_tensor(const std::string& word) {
  std::error_code ignored;
  const std::optional<Tensor> scalar = fs::is_regular_file(word, ignored) ? std::nullopt : parse_scalar(word);
  return scalar ? *scalar : numbers_of(read_tensor_file(word));
}

Tensor converted(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  Tensor result(dtype, tensor.shape());
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    const double value = tensor.float_at(i);
    if (is_float(dtype)) {
      result.set_float(i, value);
      continue;
    }
    const bool whole = !is_float(tensor.dtype()) || (value == std::trunc(value) && std::abs(value) < 0x1p63);
    if (whole) result.set_integer(i, tensor.integer_at(i));
    if (!whole || result.float_at(i) != value) {
      fail(Fault::Usage, "{} cannot hold {}, which is element {} of the {} data", name_of(dtype), value, i,
           name_of(tensor.dtype()));
    }
  }
  return result;
}

std::vector<NamedTensor> read_inputs(std::vector<std::string> words, const std::vector<PortReport>& ports) {
  if (words.size() == 1 && ports.size() == 1 && words[0].find('=') == std::string::npos) {
    words[0] = ports[0].name + "=" + words[0];
  }
  std::vector<NamedTensor> inputs;
  for (const auto& [name, word] : parse_tensors("--input", words)) {
    const auto port = std::ranges::find(ports, name, &PortReport::name);
    if (port == ports.end()) {
      fail(Fault::Usage, "the model has no input {}\n  its inputs are: {}", in_quotes(name), names_of(ports));
    }
    inputs.push_back(as_input(read_tensor(word), *port));
  }
  return inputs;
}

void require_all(const std::vector<NamedTensor>& inputs, const std::vector<PortReport>& ports) {
  std::vector<PortReport> missing = ports;
  std::erase_if(missing,
                [&](const auto& port) { return std::ranges::count(inputs, port.name, &NamedTensor::name) > 0; });
  if (missing.empty()) return;
  fail(Fault::Usage, "these inputs are missing: {}\n  give each as --input NAME=FILE or NAME=NUMBER",
       names_of(missing));
}

std::vector<DataSet> read_data_sets(const fs::path& folder, const Report& report) {
  std::vector<fs::path> folders;
  bool has_own_files = false;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with("test_data_set") && entry.is_directory()) folders.push_back(entry.path());
    has_own_files = has_own_files || name.starts_with("input_0.") || name.starts_with("output_0.");
  }
  if (error) fail_on_path("read the data in", folder, error.value());
  if (folders.empty() && has_own_files) folders.push_back(folder);
  if (folders.empty()) {
    fail(Fault::Usage, "{} holds no data\n  expected test_data_set_0/input_0.pb and output_0.pb there",
         folder.string());
  }
  // Shorter names first, so that set 10 follows set 9.
  std::ranges::sort(folders, {}, [](const fs::path& path) { return std::pair(path.native().size(), path); });
  std::vector<DataSet> sets;
  for (const fs::path& path : folders)
    sets.push_back(about(path.string(), [&] { return read_data_set(path, report); }));
  return sets;
}

}  // namespace webkiln
