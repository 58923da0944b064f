#include "codegen/wasm/memory_import.h"

#include <cstdint>

#include "transpiler/support/error.h"

namespace webkiln {
namespace {

constexpr std::size_t kHeaderBytes = 8;
constexpr char kCustomSection = 0;
constexpr std::uint32_t kImportSection = 2;
constexpr std::uint32_t kMemoryImport = 2;
constexpr std::uint32_t kPagesInTwoBytes = 1U << 14U;

std::uint32_t read_number(const std::string& bytes, std::size_t& at) {
  std::uint32_t number = 0;
  for (unsigned shift = 0;; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(bytes.at(at++));
    number |= (byte & 127U) << shift;
    if (byte < 128) return number;
  }
}

void skip_sized(const std::string& bytes, std::size_t& at) {
  const std::uint32_t size = read_number(bytes, at);
  at += size;
}

std::string encoded(std::size_t number) {
  std::string bytes;
  for (; number >= 128; number >>= 7U) bytes += static_cast<char>((number & 127U) | 128U);
  return bytes + static_cast<char>(number);
}

/// Offsets in the module, but for `pages`.
struct MemoryImport {
  std::size_t section_size = 0;
  std::size_t section_begin = 0;
  std::size_t section_end = 0;
  std::size_t pages_begin = 0;
  std::size_t pages_end = 0;
  std::uint32_t pages = 0;
};

MemoryImport find_memory_import(const std::string& module) {
  MemoryImport found;
  std::size_t at = kHeaderBytes;
  while (read_number(module, at) != kImportSection) skip_sized(module, at);
  found.section_size = at;
  const std::uint32_t size = read_number(module, at);
  found.section_begin = at;
  found.section_end = at + size;
  for (std::uint32_t count = read_number(module, at); count > 0; --count) {
    skip_sized(module, at);
    skip_sized(module, at);
    const bool is_memory = read_number(module, at) == kMemoryImport;
    // A function's type, or the memory's flags.
    read_number(module, at);
    if (!is_memory) continue;
    found.pages_begin = at;
    found.pages = read_number(module, at);
    found.pages_end = at;
    return found;
  }
  bug("the wasm module imports no memory");
}

std::string sized(const std::string& bytes) { return encoded(bytes.size()) + bytes; }

}  // namespace

std::string with_shareable_memory(const std::string& module) {
  const MemoryImport memory = find_memory_import(module);
  expect(memory.pages < kPagesInTwoBytes, "a wasm module's own data takes a gibibyte");
  // The format lets a number have leading zeros, up to five bytes in all.
  const std::string padded_pages = encoded(memory.pages + kPagesInTwoBytes).substr(0, 2) + "\x80\x80" + '\0';
  const std::string imports = module.substr(memory.section_begin, memory.pages_begin - memory.section_begin) +
                              padded_pages + module.substr(memory.pages_end, memory.section_end - memory.pages_end);
  return module.substr(0, memory.section_size) + sized(imports) + module.substr(memory.section_end) + kCustomSection +
         sized(sized("pages") + std::to_string(memory.pages));
}

}  // namespace webkiln
