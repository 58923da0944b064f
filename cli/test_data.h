#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "codegen/bundle/report.h"
#include "transpiler/onnx/import.h"

// Reads the user's tensors and fits them to a bundle. Whatever does not fit is a usage Error.

namespace webkiln {

/// Reads .npy or a TensorProto, whichever the file holds.
NamedTensor read_tensor_file(const std::filesystem::path& path);

/// The tensor in the file of this name, or else the scalar that it spells.
Tensor read_tensor(const std::string& word);

/// Floats round; a value that an integer type cannot hold is an Error.
Tensor converted(const Tensor& tensor, DType dtype);

/// The arguments of --input, each as its port takes it. Where there is one input, FILE will do for NAME=FILE.
std::vector<NamedTensor> read_inputs(std::vector<std::string> words, const std::vector<PortReport>& ports);

/// Throws unless every port has a tensor.
void require_all(const std::vector<NamedTensor>& inputs, const std::vector<PortReport>& ports);

struct DataSet {
  std::string name;
  /// Named after the bundle's ports, and in their order.
  std::vector<NamedTensor> inputs;
  std::vector<NamedTensor> outputs;
  /// Those of the model that the bundle lacks, through --state, --const or --output.
  std::vector<NamedTensor> other_inputs;
  std::vector<NamedTensor> other_outputs;
};

/// Reads each test_data_set_* in `folder`, or the folder itself if it is one. There is at least one.
std::vector<DataSet> read_data_sets(const std::filesystem::path& folder, const Report& report);

}  // namespace webkiln
