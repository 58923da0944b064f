#include "codegen/wasm/records.h"

#include "transpiler/support/error.h"

namespace webkiln::wasm {

Contents number_field(FieldKind kind, Ref value) {
  if (kind == FieldKind::Bool) return {kind, 1, {{0, Opcode::I32Store8, value}}};
  return {kind, 4, {{0, kind == FieldKind::Float ? Opcode::F32Store : Opcode::I32Store, value}}};
}

Contents struct_of(const Library& library, std::string_view name, const NamedFields& fields) {
  if (library.fact(text("{} fields", name)) != fields.size()) bug(text("the library's {} has other fields", name));
  Contents whole{.size = size_of(library, name)};
  std::uint32_t end = 0;
  for (const auto& [field, contents] : fields) {
    const std::uint32_t offset = offset_of(library, name, field);
    if (offset < end || library.fact(text("{}.{} size", name, field)) != contents.size ||
        static_cast<FieldKind>(library.fact(text("{}.{} kind", name, field))) != contents.kind) {
      bug(text("the library's {}.{} has another type or place", name, field));
    }
    end = offset + contents.size;
    for (const Contents::Piece& piece : contents.pieces)
      whole.pieces.push_back({offset + piece.offset, piece.store, piece.value});
  }
  return whole;
}

std::uint32_t size_of(const Library& library, std::string_view name) { return library.fact(text("{} size", name)); }

std::uint32_t offset_of(const Library& library, std::string_view name, std::string_view field) {
  return library.fact(text("{}.{} offset", name, field));
}

void store_contents(Assembler& out, const Sum& address, const Contents& contents) {
  for (const auto& [offset, store, value] : contents.pieces) out.store(store, address + offset, value);
}

}  // namespace webkiln::wasm
