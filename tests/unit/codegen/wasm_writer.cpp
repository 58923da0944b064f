// The shape of the code that statements become in wasm. tests/kernels, tests/faults and tests/random check the values.

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "codegen/wasm/formula_writer.h"
#include "codegen/wasm/operations.h"
#include "codegen/wasm/stackify.h"
#include "transpiler/ir/op_traits.h"
#include "transpiler/support/embedded.h"

namespace webkiln::wasm {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr Opcode kF32x4Add{0xfd00e4};
constexpr Opcode kF32Mul{0x94};
constexpr Opcode kI32DivS{0x6d};

Instruction get(std::uint32_t local) { return {Opcode::LocalGet, local}; }

std::ptrdiff_t count_in(const Code& code, Opcode opcode) {
  return std::ranges::count(code, opcode, &Instruction::opcode);
}

struct Writing {
  Library library = read_library(embedded_file("wasm/simd.wasm"));
  Linker linker{library};
  Assembler out{linker, 3};
  Sum from = out.argument(0);
  Sum to = out.argument(1);
  Sum size = out.argument(2);
  Kernel kernel{{.body = std::make_shared<code::KernelBody>()}};
  CallbackPointers callbacks;
  FormulaWriter formulas{out, kernel, callbacks};

  Ref load(const Sum& address) { return out.load(ValueType::V128, Opcode::V128Load, address); }
  void store(const Sum& address, Ref value) { out.store(Opcode::V128Store, address, value); }
  [[nodiscard]] Code code() const { return stackify(out).code; }

  /// From the first loop's start to the end.
  [[nodiscard]] Code loop() const {
    const Code all = code();
    return {std::ranges::find(all, Opcode::Loop, &Instruction::opcode), all.end()};
  }
};

}  // namespace

TEST_CASE_METHOD(Writing,
                 "a value with one use stays on the stack, a number goes into the offset, and dead code goes") {
  load(from);
  store(to + 32, out.apply("add.float32x4", {load(from + 16), load(from + 48)}));
  CHECK(code() == Code{get(1),
                       get(0),
                       memory_access(Opcode::V128Load, 16),
                       get(0),
                       memory_access(Opcode::V128Load, 48),
                       {kF32x4Add},
                       memory_access(Opcode::V128Store, 32)});
}

TEST_CASE_METHOD(Writing, "neighbours before a pointer share one base, which no offset could wrap past") {
  store(to, out.apply("add.float32x4", {load(from - 32), load(from - 16)}));
  const Code written = code();
  CHECK(count_in(written, Opcode::I32Add) == 1);
  CHECK(std::ranges::count(written, i32_const(-32768)) == 1);
  CHECK(std::ranges::count(written, memory_access(Opcode::V128Load, 32768 - 16)) == 1);
}

TEST_CASE_METHOD(Writing, "a load is not moved past a store") {
  const Ref first = load(from);
  store(from, load(to));
  store(to, first);
  const Code written = code();
  CHECK(Code(written.begin(), written.begin() + 3) ==
        Code{get(0), memory_access(Opcode::V128Load, 0), {Opcode::LocalSet, 3}});
}

TEST_CASE_METHOD(Writing, "an address's outer terms and a formula's constants leave the loop") {
  out.count(0, 100, 1, {}, [&](const Sum& n) {
    const Sum address = n * 16 + size * 100 + from;
    store(address, out.apply("exp.float32x4", {load(address)}));
  });
  CHECK(count_in(code(), Opcode::I32Mul) == 1);
  CHECK(count_in(code(), Opcode::V128Load32Splat) > 8);
  for (const Opcode absent : {Opcode::I32Mul, Opcode::V128Load32Splat, Opcode::V128Const, Opcode::Call, Opcode::If})
    CHECK(count_in(loop(), absent) == 0);
  // One for both accesses, and one for the counter.
  CHECK(count_in(loop(), Opcode::I32Add) == 2);
}

TEST_CASE_METHOD(Writing, "what depends on a variable that the loop assigns stays inside, and after it is new") {
  const Variable total = out.declare(load(from));
  const auto store_doubled = [&] { store(to, out.apply("add.float32x4", {out.read(total), out.read(total)})); };
  store_doubled();
  out.count(0, size, 1, {total}, [&](const Sum& n) {
    store_doubled();
    out.assign(total, load(from + n));
  });
  store_doubled();
  CHECK(count_in(code(), kF32x4Add) == 3);
  CHECK(count_in(loop(), kF32x4Add) == 2);
}

TEST_CASE_METHOD(Writing, "a local that holds a value from before a loop is not reused inside it") {
  const Ref outer = load(from);
  out.count(0, 100, 1, {}, [&](const Sum& n) {
    store(to + n, outer);
    const Ref inner = load(from + n);
    store(to, out.apply("add.float32x4", {inner, inner}));
  });
  CHECK(std::ranges::count(stackify(out).locals, ValueType::V128) == 2);
}

TEST_CASE_METHOD(Writing, "a loop of one pass is no loop, and one of none is nothing") {
  out.count(size, size + 4, 4, {}, [&](const Sum& n) { store(n, load(from)); });
  out.count(5, 5, 1, {}, [&](const Sum& n) { store(n, load(from)); });
  CHECK(code() == Code{get(2), get(0), memory_access(Opcode::V128Load, 0), memory_access(Opcode::V128Store, 0)});
}

TEST_CASE_METHOD(Writing, "a long chain of operations is written without deep recursion") {
  Ref index = out.argument(0);
  for (int i = 0; i < 50000; ++i) index = out.apply("xor.int32", {index, out.argument(2)});
  store(index, load(from));
  const Function function = stackify(out);
  CHECK(count_in(function.code, Opcode{0x73}) == 50000);
  CHECK(function.locals.size() <= 2);
}

TEST_CASE_METHOD(Writing, "a division is quick only where that is safe and exact") {
  const auto divided = [&](const Expr& dividend, const Expr& divisor) {
    const code::Formula quotient = code::operation(Op::Div, {code::literal(dividend), code::literal(divisor)});
    return out[formulas.parts(quotient)[0]].code.back().opcode;
  };
  CHECK(divided(100, 7) == kI32DivS);
  // These two would trap.
  CHECK(divided(100, 0) == Opcode::Call);
  CHECK(divided(INT32_MIN, -1) == Opcode::Call);
  CHECK(divided(5.0, 4.0) == kF32Mul);
  CHECK(divided(5.0, 3.0) != kF32Mul);
}

TEST_CASE_METHOD(Writing, "the library has each operation for each type that it applies to") {
  const auto check = [&](const std::vector<DType>& types, const std::vector<Op>& ops, int lanes) {
    for (const DType type : types) {
      for (const Op op : ops) CHECK_NOTHROW(library.index_of(operation_name(traits_of(op).name, {type, lanes})));
    }
  };
  using enum DType;
  using enum Op;
  const std::vector of_numbers = {Select, Add, Sub, Mul, Min, Max, Less, LessEqual, Equal, Neg, Abs};
  const std::vector of_integers = {And, Or, Xor, Not, ShiftLeft, ShiftRight};
  const std::vector of_floats = {Div, Floor, Ceil, Round, Sqrt, Exp, Log, Tanh, Erf, IsNaN};
  for (const int lanes : {1, 4}) {
    check({Int32, UInt32, Float32}, of_numbers, lanes);
    check({Int32, UInt32}, of_integers, lanes);
    check({Float32}, of_floats, lanes);
    check({Bool}, {Select, Sub, Min, Max, Neg, Abs, Equal, And, Or, Xor, Not}, lanes);
  }
  check({Int64, UInt64, Float64}, of_numbers, 1);
  check({Int64, UInt64}, of_integers, 1);
  check({Float64}, of_floats, 1);
  check({Bool, Int32, UInt32, Int64, UInt64, Float32, Float64}, {Div, Rem}, 1);
  check({Float32, Float64}, {Pow, Sin, Cos, Atan}, 1);
}

TEST_CASE_METHOD(Writing, "a record takes its layout from the library, and must have just the struct's fields") {
  const code::Formula real = code::literal(1.0);
  const auto clamp = [&](const code::Fields& fields) { return formulas.contents(code::record("Clamp", fields)); };
  const Contents good = clamp({{"low", real}, {"high", real}});
  CHECK(good.size == 8);
  CHECK(good.pieces.at(1).offset == 4);
  CHECK_THROWS_WITH(clamp({{"low", real}}), ContainsSubstring("Clamp has other fields"));
  CHECK_THROWS_WITH(clamp({{"low", real}, {"top", real}}), ContainsSubstring("Clamp.top"));
  CHECK_THROWS_WITH(clamp({{"low", real}, {"low", real}}), ContainsSubstring("Clamp.low has another type or place"));
  CHECK_THROWS_WITH(clamp({{"low", real}, {"high", code::literal(1)}}), ContainsSubstring("Clamp.high has another"));
  CHECK_THROWS_WITH(out.invoke("run_gemm", {out.argument(0)}), ContainsSubstring("takes other arguments"));
}

}  // namespace webkiln::wasm
