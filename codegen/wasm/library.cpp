#include "codegen/wasm/library.h"

#include "transpiler/support/error.h"

namespace webkiln::wasm {
namespace {

std::uint32_t number_in(const Instruction& constant) {
  expect(constant.opcode == Opcode::I32Const, "the wasm library computes what should be a number");
  return static_cast<std::uint32_t>(Decoder(constant.immediates).signed_number());
}

class LibraryReader {
 public:
  Library read(std::string_view module) {
    Decoder file(module);
    expect(file.bytes(kModuleHeader.size()) == kModuleHeader, "the wasm library is no wasm module");
    while (!file.is_done()) {
      const auto section = static_cast<Section>(file.byte());
      in_ = Decoder(file.sized_bytes());
      // A function's address looks like any number, so the linker could not tell whether the function is needed.
      expect(section != Section::Element, "the wasm library takes the address of a function, and may only call it");
      if (section == Section::Custom || section == Section::Table) continue;
      for (std::uint32_t count = in_.unsigned_number(); count > 0; --count) read_entry(section);
      expect(in_.is_done(), "a section of the wasm library is longer than its entries");
    }
    expect(library_.data_end > 0, "the wasm library does not say where its data ends");
    return std::move(library_);
  }

 private:
  void read_entry(Section section) {
    switch (section) {
      case Section::Type: return read_signature();
      case Section::Import: return read_import();
      case Section::Function: library_.functions.push_back({library_.signatures.at(in_.unsigned_number())}); return;
      case Section::Global:
        // Its type, and whether it is mutable.
        in_.bytes(2);
        globals_.push_back(read_constant());
        return;
      case Section::Export: return read_export();
      case Section::Code: return read_body(library_.functions.at(next_body_++));
      case Section::Data: return read_segment();
      default: bug(text("the wasm library has section {}, which cannot be linked", static_cast<int>(section)));
    }
  }

  std::uint32_t read_constant() {
    const std::uint32_t number = number_in(in_.instruction());
    expect(in_.instruction().opcode == Opcode::End, "the wasm library computes an address");
    return number;
  }

  void read_signature() {
    Signature& signature = library_.signatures.emplace_back();
    in_.byte();
    for (const char type : in_.sized_bytes()) signature.parameters.push_back(static_cast<ValueType>(type));
    const std::string_view results = in_.sized_bytes();
    expect(results.size() <= 1, "a function of the wasm library has several results");
    if (!results.empty()) signature.result = static_cast<ValueType>(results[0]);
  }

  void read_import() {
    const std::string module(in_.sized_bytes());
    const std::string name(in_.sized_bytes());
    const auto kind = static_cast<External>(in_.byte());
    if (kind == External::Function) {
      library_.functions.push_back(
          {.signature = library_.signatures.at(in_.unsigned_number()), .import_module = module, .import_name = name});
      ++next_body_;
      return;
    }
    expect(kind == External::Memory && in_.byte() == 0, "the wasm library imports more than functions and a memory");
    in_.unsigned_number();
  }

  void read_export() {
    const std::string_view name = in_.sized_bytes();
    const auto kind = static_cast<External>(in_.byte());
    const std::uint32_t index = in_.unsigned_number();
    if (kind == External::Function) library_.exports.emplace(name, index);
    if (name == "__data_end") library_.data_end = globals_.at(index);
  }

  void read_body(Function& function) {
    Decoder body(in_.sized_bytes());
    for (std::uint32_t runs = body.unsigned_number(); runs > 0; --runs) {
      const std::uint32_t count = body.unsigned_number();
      function.locals.insert(function.locals.end(), count, static_cast<ValueType>(body.byte()));
    }
    while (!body.is_done()) {
      const Instruction& last = function.code.emplace_back(body.instruction());
      const bool names_global = last.opcode == Opcode::GlobalGet || last.opcode == Opcode::GlobalSet;
      expect(!names_global || last.index == kStackPointer, "the wasm library has a global of its own");
    }
    expect(!function.code.empty() && function.code.back().opcode == Opcode::End, "a wasm function has no end");
    function.code.pop_back();
  }

  void read_segment() {
    expect(in_.unsigned_number() == 0, "the wasm library has data without an address");
    const std::uint32_t address = read_constant();
    library_.data.push_back({address, std::string(in_.sized_bytes())});
  }

  Library library_;
  Decoder in_{""};
  std::vector<std::uint32_t> globals_;
  std::uint32_t next_body_ = 0;
};

}  // namespace

std::uint32_t Library::index_of(std::string_view name) const {
  const auto found = exports.find(name);
  if (found == exports.end()) bug(text("the wasm library has no \"{}\"", name));
  return found->second;
}

std::uint32_t Library::fact(std::string_view name) const { return number_in(functions[index_of(name)].code.at(0)); }

Library read_library(std::string_view module) { return LibraryReader().read(module); }

}  // namespace webkiln::wasm
