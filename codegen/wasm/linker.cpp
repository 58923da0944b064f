#include "codegen/wasm/linker.h"

#include <algorithm>
#include <set>

#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln::wasm {
namespace {

constexpr std::uint32_t kPageBytes = 1 << 16;
constexpr std::uint32_t kStackBytes = 1 << 16;
constexpr std::uint32_t kStackAlignment = 16;
constexpr std::uint32_t kHeapBase = kStackPointer + 1;
constexpr char kFunctionType = 0x60;
constexpr char kFunctionReference = 0x70;

using Entries = std::vector<std::string>;

std::uint32_t round_up(std::uint32_t number, std::uint32_t multiple) {
  return (number + multiple - 1) / multiple * multiple;
}

template <typename Byte>
std::string byte(Byte value) {
  return {static_cast<char>(value)};
}

std::string list(const Entries& entries) { return unsigned_number(entries.size()) + join(entries, ""); }

std::string section(Section id, const Entries& entries) {
  return entries.empty() ? "" : byte(id) + sized(list(entries));
}

std::string constant_expression(std::uint32_t number) { return encode({i32_const(number), {Opcode::End}}); }

/// Appends the item unless it is there, and gives its position.
template <typename Item>
std::uint32_t position_in(std::vector<Item>& items, const Item& item) {
  const auto position = static_cast<std::uint32_t>(std::ranges::find(items, item) - items.begin());
  if (position == items.size()) items.push_back(item);
  return position;
}

std::string encode_signature(const Signature& signature) {
  std::string parameters;
  for (const ValueType type : signature.parameters) parameters += byte(type);
  return kFunctionType + sized(parameters) + sized(signature.result == ValueType::None ? "" : byte(signature.result));
}

std::string encode_body(const std::vector<ValueType>& locals, const Code& code) {
  Entries runs;
  for (auto first = locals.begin(); first != locals.end();) {
    const auto last = std::find_if(first, locals.end(), [&](ValueType type) { return type != *first; });
    runs.push_back(unsigned_number(last - first) + byte(*first));
    first = last;
  }
  return sized(list(runs) + encode(code) + byte(Opcode::End));
}

/// The least size is written in five bytes, of which it needs two. That leaves runtime/src/pool/memory.ts the room to
/// state a maximum, as a shared memory must, without moving anything.
std::string memory_import(std::uint32_t pages) {
  constexpr std::uint32_t kPagesInTwoBytes = 1U << 14U;
  expect(pages < kPagesInTwoBytes, "a wasm module's own data takes a gibibyte");
  const std::string padded = unsigned_number(pages + kPagesInTwoBytes).substr(0, 2) + "\x80\x80" + '\0';
  return sized("env") + sized("memory") + byte(External::Memory) + '\0' + padded;
}

std::string data_segment(std::uint32_t address, const std::string& bytes) {
  return '\0' + constant_expression(address) + sized(bytes);
}

}  // namespace

std::uint32_t Linker::add(Function function) {
  const auto next = static_cast<std::uint32_t>(library_.functions.size() + added_.size());
  const auto [entry, is_new] = indices_.emplace(std::move(function), next);
  if (is_new) added_.push_back(&entry->first);
  return entry->second;
}

std::uint32_t Linker::pointer_to(std::uint32_t function) { return position_in(table_, function) + 1; }

std::uint32_t Linker::address_of(const std::string& constant) {
  if (!addresses_.contains(constant)) {
    const std::uint32_t address = round_up(library_.data_end + constants_.size(), constant.size());
    constants_.resize(address - library_.data_end);
    constants_ += constant;
    addresses_.emplace(constant, address);
  }
  return addresses_.at(constant);
}

const Function& Linker::function_at(std::uint32_t index) const {
  const std::size_t first_added = library_.functions.size();
  return index < first_added ? library_.functions[index] : *added_.at(index - first_added);
}

/// Rising, which puts the imports first, as the format wants them.
std::vector<std::uint32_t> Linker::reachable() const {
  std::set<std::uint32_t> reached;
  std::vector<std::uint32_t> waiting = table_;
  for (const auto& [name, function] : exports_) waiting.push_back(function);
  while (!waiting.empty()) {
    const std::uint32_t next = waiting.back();
    waiting.pop_back();
    if (!reached.insert(next).second) continue;
    for (const Instruction& instruction : function_at(next).code) {
      if (instruction.opcode == Opcode::Call) waiting.push_back(instruction.index);
    }
  }
  return {reached.begin(), reached.end()};
}

std::string Linker::link() const {
  const std::vector<std::uint32_t> kept = reachable();
  const auto new_index = [&](std::uint32_t index) {
    return static_cast<std::uint32_t>(std::ranges::lower_bound(kept, index) - kept.begin());
  };
  const std::uint32_t data_end = library_.data_end + constants_.size();
  const std::uint32_t stack_top = std::max(round_up(data_end, kStackAlignment), kLowestAddress) + kStackBytes;
  const std::uint32_t pages = round_up(stack_top, kPageBytes) / kPageBytes;

  Entries types;
  Entries imports = {memory_import(pages)};
  Entries functions;
  Entries bodies;
  bool has_library_code = false;
  for (const std::uint32_t index : kept) {
    const Function& function = function_at(index);
    const std::string type = unsigned_number(position_in(types, encode_signature(function.signature)));
    if (function.is_imported()) {
      imports.push_back(sized(function.import_module) + sized(function.import_name) + byte(External::Function) + type);
      continue;
    }
    Code code = function.code;
    for (Instruction& instruction : code) {
      if (instruction.opcode == Opcode::Call) instruction.index = new_index(instruction.index);
      if (instruction.opcode == Opcode::CallIndirect)
        instruction.index = position_in(types, encode_signature(library_.signatures.at(instruction.index)));
    }
    functions.push_back(type);
    bodies.push_back(encode_body(function.locals, code));
    has_library_code = has_library_code || index < library_.functions.size();
  }

  const std::string slots = unsigned_number(table_.size() + 1);
  const std::string table = kFunctionReference + ('\1' + slots + slots);
  Entries elements;
  for (const std::uint32_t function : table_) elements.push_back(unsigned_number(new_index(function)));

  const auto global = [&](bool is_mutable) {
    return byte(ValueType::I32) + byte(is_mutable) + constant_expression(stack_top);
  };
  Entries exports = {sized("__stack_pointer") + byte(External::Global) + unsigned_number(kStackPointer),
                     sized("__heap_base") + byte(External::Global) + unsigned_number(kHeapBase)};
  for (const auto& [name, function] : exports_)
    exports.push_back(sized(name) + byte(External::Function) + unsigned_number(new_index(function)));

  Entries data;
  for (const auto& [address, bytes] : library_.data) {
    if (has_library_code) data.push_back(data_segment(address, bytes));
  }
  if (!constants_.empty()) data.push_back(data_segment(library_.data_end, constants_));

  return std::string(kModuleHeader) + section(Section::Type, types) + section(Section::Import, imports) +
         section(Section::Function, functions) + section(Section::Table, {table}) +
         section(Section::Global, {global(true), global(false)}) + section(Section::Export, exports) +
         section(Section::Element, {'\0' + constant_expression(1) + list(elements)}) + section(Section::Code, bodies) +
         section(Section::Data, data) +
         // JavaScript cannot ask a module how much memory it needs.
         byte(Section::Custom) + sized(sized("pages") + std::to_string(pages));
}

}  // namespace webkiln::wasm
