#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "codegen/artifacts.h"

// Reads the values of options. Whatever it cannot make sense of is a usage Error that shows the right form.

namespace webkiln {

/// NAME=1x3x224x224, also with X, commas or brackets. An open extent, "?" or -1, becomes -1.
std::map<std::string, std::vector<std::int64_t>> parse_shapes(const std::vector<std::string>& words);
/// NAME=N.
std::map<std::string, std::int64_t> parse_dims(const std::vector<std::string>& words, const char* option = "--dim");
/// NAME=FILE or NAME=NUMBER, where a name or a file may hold an "=" itself.
std::map<std::string, std::string> parse_tensors(std::string_view option, const std::vector<std::string>& words);
/// A number such as 16000, -0.5 or 1e-3, or true or false, in a type that loses none of it.
std::optional<Tensor> parse_scalar(std::string_view word);
/// Without repeats, in the order given.
std::vector<Backend> parse_backends(const std::vector<std::string>& words);
inline bool is_gpu(Backend backend) { return backend == Backend::WebGpu || backend == Backend::WebGl; }
/// The argument of --weights, which may be empty.
std::optional<DType> parse_weight_storage(const std::string& word);

}  // namespace webkiln
