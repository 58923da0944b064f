#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/wasm/binary.h"

namespace webkiln::wasm {

struct DataSegment {
  std::uint32_t address = 0;
  std::string bytes;
};

/// The module that cmake/wasm_library.cmake built from templates/cpu, taken apart.
struct Library {
  /// What its CallIndirects name.
  std::vector<Signature> signatures;
  /// What its Calls name.
  std::vector<Function> functions;
  std::map<std::string, std::uint32_t, std::less<>> exports;
  std::vector<DataSegment> data;
  /// The first address that it does not use.
  std::uint32_t data_end = 0;

  /// For these two, a name that is not exported is a bug.
  [[nodiscard]] std::uint32_t index_of(std::string_view name) const;
  /// One of the numbers that templates/cpu/wasm_records.cpp states.
  [[nodiscard]] std::uint32_t fact(std::string_view name) const;
};

Library read_library(std::string_view module);

}  // namespace webkiln::wasm
