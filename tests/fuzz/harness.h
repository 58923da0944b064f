#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string_view>

namespace webkiln {

/// Each fuzzer defines this. It may refuse the input with an Error; any other exception, or a bug Error, is a finding.
void fuzz(std::string_view input);

/// Writes a file into this process's own temporary folder, for readers that take a path.
std::filesystem::path as_file(std::string_view name, std::string_view contents);

/// An input that stands for two files: JSON up to the first zero byte, and after it the file that the JSON names.
struct FilePair {
  explicit FilePair(std::string_view input);

  std::string_view json;
  std::string_view companion;
};

}  // namespace webkiln

// libFuzzer's interface.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);
