#include "codegen/wasm/operations.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "templates/cpu/sizes.h"
#include "transpiler/ir/print.h"
#include "transpiler/support/error.h"

namespace webkiln::wasm {
namespace {

bool is_signed(DType storage) { return is_integer(storage) && !is_unsigned(storage); }

/// The byte that holds the 4-bit element at `at`. Halving term by term keeps the number apart, for the load's offset.
Sum halved(Assembler& out, Sum at) {
  if (std::ranges::any_of(at.terms, [](const auto& term) { return term.second % 2 != 0; }))
    return out.apply("shift_right.int32", {out.integer(at), out.integer(1)});
  const auto halve = [](std::uint64_t& bits) { bits = static_cast<std::int64_t>(bits) >> 1; };
  for (auto& term : at.terms) halve(term.second);
  halve(at.number);
  return at;
}

Ref load_number(Assembler& out, DType storage, const Sum& address) {
  const bool is_real = is_float(storage);
  switch (bit_width(storage)) {
    case 8: return out.load(ValueType::I32, is_signed(storage) ? Opcode::I32Load8S : Opcode::I32Load8U, address);
    case 16: return out.load(ValueType::I32, is_signed(storage) ? Opcode::I32Load16S : Opcode::I32Load16U, address);
    case 32:
      return out.load(is_real ? ValueType::F32 : ValueType::I32, is_real ? Opcode::F32Load : Opcode::I32Load, address);
    default:
      return out.load(is_real ? ValueType::F64 : ValueType::I64, is_real ? Opcode::F64Load : Opcode::I64Load, address);
  }
}

Ref load_vector(Assembler& out, DType storage, const Sum& address) {
  const auto load = [&](Opcode opcode) { return out.load(ValueType::V128, opcode, address); };
  if (bit_width(storage) == 32) return load(Opcode::V128Load);
  if (bit_width(storage) == 16) return load(is_signed(storage) ? Opcode::V128Load16x4S : Opcode::V128Load16x4U);
  // It reads four bytes too many, as the runtime's heap allows, and so widens as it loads.
  const Ref shorts = load(is_signed(storage) ? Opcode::V128Load8x8S : Opcode::V128Load8x8U);
  return out.pure({ValueType::V128, {{Opcode::I32x4ExtendLowI16x8S}}, {shorts}});
}

Opcode number_store(DType storage) {
  switch (bit_width(storage)) {
    case 8: return Opcode::I32Store8;
    case 16: return Opcode::I32Store16;
    case 32: return is_float(storage) ? Opcode::F32Store : Opcode::I32Store;
    default: return is_float(storage) ? Opcode::F64Store : Opcode::I64Store;
  }
}

}  // namespace

std::string operation_name(std::string_view operation, code::Type type) {
  return text("{}.{}{}", operation, name_of(type.element), type.is_vector() ? "x4" : "");
}

Ref number_of(Assembler& out, const code::Literal& literal) {
  const DType type = literal.constant.type();
  if (!is_float(type)) {
    if (bit_width(type) < 64) return out.integer(integer_of(literal));
    return out.constant(ValueType::I64, {Opcode::I64Const, 0, signed_number(integer_of(literal))});
  }
  // The bits of a NaN depend on the processor that made it.
  const double real = literal.constant->real;
  if (type == DType::Float64) {
    const std::uint64_t bits = std::isnan(real) ? 0x7ff8ULL << 48U : std::bit_cast<std::uint64_t>(real);
    return out.constant(ValueType::F64, {Opcode::F64Const, 0, little_endian(bits, sizeof bits)});
  }
  const std::uint32_t bits = std::isnan(real) ? 0x7fc0U << 16U : std::bit_cast<std::uint32_t>(static_cast<float>(real));
  return out.constant(ValueType::F32, {Opcode::F32Const, 0, little_endian(bits, sizeof bits)});
}

Ref convert(Assembler& out, Op op, code::Type from, DType to, Ref value) {
  if (from.element == to) return value;
  return out.apply(operation_name(operation_name(name_of(op), from), {to, from.lanes}), {value});
}

Ref lane_of(Assembler& out, DType element, Ref vector, int lane) {
  if (is_float(element)) return out.pure({ValueType::F32, {in_lane({Opcode::F32x4ExtractLane}, lane)}, {vector}});
  const Ref number = out.pure({ValueType::I32, {in_lane({Opcode::I32x4ExtractLane}, lane)}, {vector}});
  return convert(out, Op::Cast, code::kInt, element, number);
}

Ref as_lane(Assembler& out, DType element, Ref number) {
  return element == DType::Bool ? out.apply("neg.int32", {number}) : number;
}

Ref load_elements(Assembler& out, DType storage, bool is_vector, const Sum& array, const Sum& at) {
  const int lanes = is_vector ? cpu::kLanes : 1;
  const auto widen = [&](const std::vector<Ref>& bits) {
    return out.apply(operation_name("widen", {storage, lanes}), bits);
  };
  if (bit_width(storage) == 4) {
    const Sum address = array + halved(out, at);
    if (is_vector) return widen({out.load(ValueType::V128, Opcode::V128Load16Splat, address)});
    return widen({load_number(out, DType::UInt8, address), out.integer(at)});
  }
  const Sum address = array + at * (bit_width(storage) / 8);
  const Ref bits = is_vector ? load_vector(out, storage, address) : load_number(out, storage, address);
  if (storage == DType::Bool) return convert(out, Op::Cast, {DType::Int32, lanes}, DType::Bool, bits);
  return is_float(storage) && bit_width(storage) == 16 ? widen({bits}) : bits;
}

void store_elements(Assembler& out, DType storage, bool is_vector, const Sum& array, const Sum& at, Ref value) {
  const int bits = bit_width(storage);
  expect(compute_type(storage) == storage, "a kernel stores a type that is only for constants");
  const Sum address = array + at * (bits / 8);
  if (!is_vector) return out.store(number_store(storage), address, value);
  if (bits == 32) return out.store(Opcode::V128Store, address, value);
  if (storage == DType::Bool) value = convert(out, Op::Cast, {storage, cpu::kLanes}, DType::Int32, value);
  out.store(bits == 8 ? Opcode::V128Store32Lane : Opcode::V128Store64Lane, address,
            out.apply(text("narrow.{}", bits), {value}), 0);
}

}  // namespace webkiln::wasm
