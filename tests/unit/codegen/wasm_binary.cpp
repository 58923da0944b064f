// The encoder and the linker. Expected bytes are from the WebAssembly specification's binary format.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "codegen/wasm/linker.h"
#include "transpiler/support/embedded.h"

namespace webkiln::wasm {
namespace {

using Catch::Matchers::ContainsSubstring;
using namespace std::string_literals;

/// The contents of each section.
std::map<Section, std::string> sections_of(const std::string& module) {
  Decoder file(module);
  REQUIRE(file.bytes(8) == "\0asm\1\0\0\0"s);
  std::map<Section, std::string> sections;
  while (!file.is_done()) {
    const auto id = static_cast<Section>(file.byte());
    sections[id] = file.sized_bytes();
  }
  return sections;
}

Function calling(const std::vector<std::uint32_t>& callees) {
  Function function;
  for (const std::uint32_t callee : callees) function.code.push_back({Opcode::Call, callee});
  return function;
}

/// Two imports, a function that calls the second, and one that calls the first.
Library small_library() {
  return {.functions = {{.import_module = "Math", .import_name = "sin"},
                        {.import_module = "Math", .import_name = "cos"},
                        calling({1}),
                        calling({0})},
          .data = {{1024, "table"}},
          .data_end = 1029};
}

}  // namespace

TEST_CASE("numbers are written and read in LEB128") {
  for (const auto& [number, bytes] : std::map<std::uint32_t, std::string>{{0, "\0"s},
                                                                          {127, "\x7f"},
                                                                          {128, "\x80\x01"},
                                                                          {624485, "\xe5\x8e\x26"},
                                                                          {UINT32_MAX, "\xff\xff\xff\xff\x0f"}}) {
    CHECK(unsigned_number(number) == bytes);
    CHECK(Decoder(bytes).unsigned_number() == number);
  }
  for (const auto& [number, bytes] :
       std::map<std::int64_t, std::string>{{63, "\x3f"},
                                           {64, "\xc0\0"s},
                                           {-64, "\x40"},
                                           {-65, "\xbf\x7f"},
                                           {-123456, "\xc0\xbb\x78"},
                                           {INT64_MIN, std::string(9, '\x80') + "\x7f"}}) {
    CHECK(signed_number(number) == bytes);
    CHECK(Decoder(bytes).signed_number() == number);
  }
}

TEST_CASE("an instruction is its prefix, its opcode, its index and its immediates") {
  const Code code = {{Opcode::LocalGet, 200},
                     i32_const(0xffffffff),
                     in_lane(memory_access(Opcode::V128Load32Lane, 300), 3),
                     {Opcode::I32x4ExtendLowI16x8S},
                     {Opcode::CallIndirect, 5, "\0"s}};
  const std::string bytes = "\x20\xc8\x01\x41\x7f\xfd\x56\0\xac\x02\x03\xfd\xa7\x01\x11\x05\0"s;
  CHECK(encode(code) == bytes);
  Decoder decoder(bytes);
  for (const Instruction& instruction : code) CHECK(decoder.instruction() == instruction);
  CHECK(decoder.is_done());
}

TEST_CASE("the decoder stops at what it does not know, rather than lose its place") {
  CHECK_THROWS_WITH(Decoder("\xfe\x03").instruction(), ContainsSubstring("unknown opcode 0xfe"));
  CHECK_THROWS_WITH(Decoder("\x43\x01").instruction(), ContainsSubstring("ends too soon"));
  CHECK_THROWS_WITH(read_library("\0asm\1\0\0\0\x09\x01\0"s), ContainsSubstring("takes the address of a function"));
}

TEST_CASE("every function of the library encodes to the bytes that Clang wrote") {
  const std::string module(embedded_file(GENERATE("wasm/simd.wasm", "wasm/relaxed.wasm")));
  const std::string bodies = sections_of(module).at(Section::Code);
  Decoder code(bodies);
  std::uint32_t remaining = code.unsigned_number();
  for (const Function& function : read_library(module).functions) {
    if (function.is_imported()) continue;
    REQUIRE(code.sized_bytes().ends_with(encode(function.code) + "\x0b"));
    --remaining;
  }
  CHECK(remaining == 0);
}

TEST_CASE("linking keeps what the exports and the table reach, and renumbers the calls") {
  const Library library = small_library();
  Linker linker(library);
  linker.add(calling({3}));
  linker.export_as("kernel", linker.add(calling({2, 2})));
  CHECK(linker.pointer_to(linker.add(calling({}))) == 1);
  auto sections = sections_of(linker.link());
  CHECK_THAT(sections[Section::Import], ContainsSubstring("cos") && !ContainsSubstring("sin"));
  // cos is now 0, its caller 1, the kernel 2 and the callback 3. Each body has its size, no locals, and an end.
  CHECK(sections[Section::Code] == "\x03"s + "\x04\0\x10\0\x0b"s + "\x06\0\x10\x01\x10\x01\x0b"s + "\x02\0\x0b"s);
  CHECK(sections[Section::Export].ends_with("\x06kernel\0\x02"s));
  CHECK(sections[Section::Element] == "\x01\0\x41\x01\x0b\x01\x03"s);
  CHECK(sections[Section::Data] == "\x01\0\x41\x80\x08\x0b\x05table"s);
}

TEST_CASE("equal functions and equal constants stand once, and the library's data goes only with its code") {
  const Library library = small_library();
  Linker linker(library);
  const std::uint32_t function = linker.add(calling({}));
  CHECK(linker.add(calling({})) == function);
  CHECK(linker.pointer_to(function) == 1);
  CHECK(linker.pointer_to(function) == 1);
  CHECK(linker.address_of("four") == 1032);
  CHECK(linker.address_of("sixteen bytes...") == 1040);
  CHECK(linker.address_of("four") == 1032);
  CHECK(sections_of(linker.link())[Section::Data] == "\x01\0\x41\x85\x08\x0b\x1b\0\0\0four\0\0\0\0sixteen bytes..."s);
}

TEST_CASE("the memory has room for the data and the stack, and its import room for a maximum") {
  Library library = small_library();
  library.data_end = 100000;
  auto sections = sections_of(Linker(library).link());
  // The stack ends at 165,536, in the third page.
  CHECK(sections[Section::Global] == "\x02\x7f\x01\x41\xa0\x8d\x0a\x0b\x7f\0\x41\xa0\x8d\x0a\x0b"s);
  CHECK(sections[Section::Import] == "\x01\x03"s + "env\x06memory\x02\0\x83\x80\x80\x80\0"s);
  CHECK(sections[Section::Custom] == "\x05pages3");
}

}  // namespace webkiln::wasm
