#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// WebAssembly's functions and instructions, and how the binary format spells them.

namespace webkiln::wasm {

enum class ValueType : std::uint8_t { I32 = 0x7f, I64 = 0x7e, F32 = 0x7d, F64 = 0x7c, V128 = 0x7b, None = 0x40 };

/// Those that are written by name; the library's code holds many more. A prefix byte stands above the low 16 bits.
enum class Opcode : std::uint32_t {
  Block = 0x02,
  Loop = 0x03,
  If = 0x04,
  Else = 0x05,
  End = 0x0b,
  BranchIf = 0x0d,
  Call = 0x10,
  CallIndirect = 0x11,
  LocalGet = 0x20,
  LocalSet = 0x21,
  LocalTee = 0x22,
  GlobalGet = 0x23,
  GlobalSet = 0x24,
  I32Load = 0x28,
  I64Load = 0x29,
  F32Load = 0x2a,
  F64Load = 0x2b,
  I32Load8S = 0x2c,
  I32Load8U = 0x2d,
  I32Load16S = 0x2e,
  I32Load16U = 0x2f,
  I32Store = 0x36,
  I64Store = 0x37,
  F32Store = 0x38,
  F64Store = 0x39,
  I32Store8 = 0x3a,
  I32Store16 = 0x3b,
  I32Const = 0x41,
  I64Const = 0x42,
  F32Const = 0x43,
  F64Const = 0x44,
  I32Add = 0x6a,
  I32Sub = 0x6b,
  I32Mul = 0x6c,
  I32ShiftLeft = 0x74,
  V128Load = 0xfd0000,
  V128Load8x8S = 0xfd0001,
  V128Load8x8U = 0xfd0002,
  V128Load16x4S = 0xfd0003,
  V128Load16x4U = 0xfd0004,
  V128Load16Splat = 0xfd0008,
  V128Load32Splat = 0xfd0009,
  V128Store = 0xfd000b,
  V128Const = 0xfd000c,
  I32x4Splat = 0xfd0011,
  F32x4Splat = 0xfd0013,
  I32x4ExtractLane = 0xfd001b,
  I32x4ReplaceLane = 0xfd001c,
  F32x4ExtractLane = 0xfd001f,
  F32x4ReplaceLane = 0xfd0020,
  V128Load32Lane = 0xfd0056,
  V128Store32Lane = 0xfd005a,
  V128Store64Lane = 0xfd005b,
  I32x4ExtendLowI16x8S = 0xfd00a7,
};

struct Instruction {
  Opcode opcode = Opcode::End;
  /// The function, signature, local or global that it names, if any. Copying and linking change these.
  std::uint32_t index = 0;
  /// The rest of its bytes.
  std::string immediates;

  auto operator<=>(const Instruction&) const = default;
};

using Code = std::vector<Instruction>;

struct Signature {
  std::vector<ValueType> parameters;
  ValueType result = ValueType::None;

  auto operator<=>(const Signature&) const = default;
};

struct Function {
  Signature signature;
  /// Those after the parameters.
  std::vector<ValueType> locals;
  /// Without the last End.
  Code code;
  /// Both are empty unless the host supplies the function.
  std::string import_module;
  std::string import_name;

  [[nodiscard]] bool is_imported() const { return !import_name.empty(); }
  auto operator<=>(const Function&) const = default;
};

enum class Section : std::uint8_t {
  Custom = 0,
  Type = 1,
  Import = 2,
  Function = 3,
  Table = 4,
  Global = 6,
  Export = 7,
  Element = 9,
  Code = 10,
  Data = 11,
};

/// What an import or an export is.
enum class External : std::uint8_t { Function = 0, Memory = 2, Global = 3 };

inline constexpr std::string_view kModuleHeader = {"\0asm\1\0\0\0", 8};
/// The one global that code uses.
inline constexpr std::uint32_t kStackPointer = 0;

Instruction i32_const(std::uint32_t bits);
/// A load or a store at `offset` past the address on the stack.
Instruction memory_access(Opcode opcode, std::uint32_t offset);
/// The same instruction, for one lane of a vector.
Instruction in_lane(Instruction instruction, int lane);

bool names_local(const Instruction& instruction);
/// Whether it branches, or touches memory or a global.
bool is_more_than_arithmetic(const Instruction& instruction);

// Encoding. Numbers are in LEB128.

std::string unsigned_number(std::uint64_t number);
std::string signed_number(std::int64_t number);
std::string little_endian(std::uint64_t bits, int bytes);
/// The bytes, after their length.
std::string sized(std::string_view bytes);
std::string encode(const Code& code);

/// Reads a module that webkiln's build made, so bytes that make no sense are a bug.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool is_done() const { return rest_.empty(); }
  std::string_view bytes(std::size_t count);
  std::string_view sized_bytes() { return bytes(unsigned_number()); }
  std::uint8_t byte() { return bytes(1)[0]; }
  std::uint32_t unsigned_number();
  std::int64_t signed_number();
  Instruction instruction();

 private:
  void skip_immediates(std::uint32_t opcode);

  std::string_view rest_;
};

}  // namespace webkiln::wasm
