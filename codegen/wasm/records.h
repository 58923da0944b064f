#pragma once

#include <string_view>
#include <vector>

#include "codegen/wasm/assembler.h"

// The library's structs in memory. Their layout is Clang's own, as templates/cpu/wasm_records.cpp reports it.

namespace webkiln::wasm {

/// As `kKindOf` in that file.
enum class FieldKind : char { Bool = 'b', Int = 'i', Float = 'f', Pointer = 'p', Struct = 's' };

/// A struct, or one field of one, as the numbers that make it up.
struct Contents {
  struct Piece {
    std::uint32_t offset = 0;
    Opcode store = Opcode::I32Store;
    Ref value{};
  };
  FieldKind kind = FieldKind::Struct;
  std::uint32_t size = 0;
  std::vector<Piece> pieces;
};

Contents number_field(FieldKind kind, Ref value);

using NamedFields = std::vector<std::pair<std::string_view, Contents>>;

/// It is a bug unless these are all the struct's fields, in its order and with its types.
Contents struct_of(const Library& library, std::string_view name, const NamedFields& fields);

std::uint32_t size_of(const Library& library, std::string_view name);
std::uint32_t offset_of(const Library& library, std::string_view name, std::string_view field);

void store_contents(Assembler& out, const Sum& address, const Contents& contents);

}  // namespace webkiln::wasm
