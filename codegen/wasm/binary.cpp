#include "codegen/wasm/binary.h"

#include "transpiler/support/error.h"

namespace webkiln::wasm {
namespace {

constexpr std::uint32_t kMiscellaneous = 0xfc0000;
constexpr std::uint32_t kVector = 0xfd0000;
constexpr std::uint32_t kMemoryCopy = kMiscellaneous + 10;
constexpr std::uint32_t kMemoryFill = kMiscellaneous + 11;
constexpr std::uint32_t kBranch = 0x0c;
constexpr std::uint32_t kBranchTable = 0x0e;
constexpr std::uint32_t kShuffle = kVector + 13;

constexpr std::uint32_t number_of(Opcode opcode) { return static_cast<std::uint32_t>(opcode); }

bool is_within(std::uint32_t opcode, std::uint32_t first, std::uint32_t last) {
  return opcode >= first && opcode <= last;
}

bool has_index(Opcode opcode) {
  return opcode == Opcode::Call || opcode == Opcode::CallIndirect ||
         is_within(number_of(opcode), number_of(Opcode::LocalGet), number_of(Opcode::GlobalSet));
}

bool is_load_or_store(std::uint32_t opcode) {
  return is_within(opcode, 0x28, 0x3e) || is_within(opcode, kVector, kVector + 11) ||
         is_within(opcode, kVector + 84, kVector + 93);
}

bool has_lane(std::uint32_t opcode) {
  return is_within(opcode, kVector + 21, kVector + 34) || is_within(opcode, kVector + 84, kVector + 91);
}

/// Control without an operand, drop and select, and the arithmetic of numbers and of vectors.
bool has_no_immediates(std::uint32_t opcode) {
  return opcode <= 0x01 || opcode == 0x05 || opcode == 0x0b || opcode == 0x0f || is_within(opcode, 0x1a, 0x1b) ||
         is_within(opcode, 0x45, 0xc4) || is_within(opcode, kMiscellaneous, kMiscellaneous + 7) ||
         is_within(opcode, kVector, kVector + 0x113);
}

}  // namespace

Instruction i32_const(std::uint32_t bits) {
  return {Opcode::I32Const, 0, signed_number(static_cast<std::int32_t>(bits))};
}

Instruction memory_access(Opcode opcode, std::uint32_t offset) {
  // The alignment is only a hint, which engines ignore. None is promised.
  return {opcode, 0, unsigned_number(0) + unsigned_number(offset)};
}

Instruction in_lane(Instruction instruction, int lane) {
  instruction.immediates += static_cast<char>(lane);
  return instruction;
}

bool names_local(const Instruction& instruction) {
  return is_within(number_of(instruction.opcode), number_of(Opcode::LocalGet), number_of(Opcode::LocalTee));
}

bool is_more_than_arithmetic(const Instruction& instruction) {
  const std::uint32_t opcode = number_of(instruction.opcode);
  return opcode < number_of(Opcode::Call) || instruction.opcode == Opcode::CallIndirect ||
         instruction.opcode == Opcode::GlobalGet || instruction.opcode == Opcode::GlobalSet ||
         is_load_or_store(opcode) || opcode == kMemoryCopy || opcode == kMemoryFill;
}

std::string unsigned_number(std::uint64_t number) {
  std::string bytes;
  for (; number >= 128; number >>= 7U) bytes += static_cast<char>((number & 127U) | 128U);
  return bytes + static_cast<char>(number);
}

std::string signed_number(std::int64_t number) {
  std::string bytes;
  for (; number < -64 || number >= 64; number >>= 7) bytes += static_cast<char>((number & 127) | 128);
  return bytes + static_cast<char>(number & 127);
}

std::string little_endian(std::uint64_t bits, int bytes) {
  std::string spelled;
  for (; bytes > 0; --bytes, bits >>= 8U) spelled += static_cast<char>(bits & 255U);
  return spelled;
}

std::string sized(std::string_view bytes) { return unsigned_number(bytes.size()).append(bytes); }

std::string encode(const Code& code) {
  std::string bytes;
  for (const auto& [opcode, index, immediates] : code) {
    const std::uint32_t prefix = number_of(opcode) >> 16U;
    bytes += static_cast<char>(prefix != 0 ? prefix : number_of(opcode));
    if (prefix != 0) bytes += unsigned_number(number_of(opcode) & 0xffffU);
    if (has_index(opcode)) bytes += unsigned_number(index);
    bytes += immediates;
  }
  return bytes;
}

std::string_view Decoder::bytes(std::size_t count) {
  expect(count <= rest_.size(), "a wasm module ends too soon");
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

std::uint32_t Decoder::unsigned_number() {
  std::uint32_t number = 0;
  for (unsigned shift = 0; shift < 32; shift += 7) {
    const std::uint8_t part = byte();
    number |= (part & 127U) << shift;
    if (part < 128) return number;
  }
  bug("a wasm module has too long a number");
}

std::int64_t Decoder::signed_number() {
  std::uint64_t number = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const std::uint8_t part = byte();
    number |= std::uint64_t{part & 127U} << shift;
    if (part >= 128) continue;
    if (part >= 64 && shift + 7 < 64) number |= UINT64_MAX << (shift + 7);
    return static_cast<std::int64_t>(number);
  }
  bug("a wasm module has too long a number");
}

Instruction Decoder::instruction() {
  std::uint32_t opcode = byte();
  if (opcode << 16U == kMiscellaneous || opcode << 16U == kVector) opcode = (opcode << 16U) + unsigned_number();
  Instruction decoded{static_cast<Opcode>(opcode)};
  if (has_index(decoded.opcode)) decoded.index = unsigned_number();
  const std::string_view before = rest_;
  skip_immediates(opcode);
  decoded.immediates = before.substr(0, before.size() - rest_.size());
  return decoded;
}

void Decoder::skip_immediates(std::uint32_t opcode) {
  switch (opcode) {
    case number_of(Opcode::Block):
    case number_of(Opcode::Loop):
    case number_of(Opcode::If):
      expect(signed_number() < 0, "a wasm block has a signature, which linking would move");
      return;
    case kBranchTable:
      for (std::uint32_t count = unsigned_number() + 1; count > 0; --count) unsigned_number();
      return;
    case kBranch:
    case number_of(Opcode::BranchIf):
    case number_of(Opcode::CallIndirect):
    case kMemoryFill: unsigned_number(); return;
    case kMemoryCopy: bytes(2); return;
    case number_of(Opcode::I32Const):
    case number_of(Opcode::I64Const): signed_number(); return;
    case number_of(Opcode::F32Const): bytes(4); return;
    case number_of(Opcode::F64Const): bytes(8); return;
    case number_of(Opcode::V128Const):
    case kShuffle: bytes(16); return;
    default: break;
  }
  if (is_load_or_store(opcode)) {
    unsigned_number();
    unsigned_number();
  } else if (!has_index(static_cast<Opcode>(opcode)) && !has_no_immediates(opcode)) {
    bug(text("a wasm module has the unknown opcode {:#x}", opcode));
  }
  if (has_lane(opcode)) byte();
}

}  // namespace webkiln::wasm
