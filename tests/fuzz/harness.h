#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include "transpiler/support/memory_reader.h"

namespace webkiln {

/// Each fuzzer defines this. It may refuse the input with an Error; any other exception, or a bug Error, is a finding.
void fuzz(std::string_view input);

/// A reader of one file.
MemoryReader holding(const std::string& name, std::string_view contents);

/// An input that stands for two files: JSON up to the first zero byte, and after it the file that the JSON names.
struct FilePair {
  explicit FilePair(std::string_view input);

  std::string json;
  std::string companion;
};

}  // namespace webkiln

// libFuzzer's interface.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);
