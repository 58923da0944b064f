#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "transpiler/ir/expr.h"

// The values that statements compute with. An Expr says what an element is; a Formula says how a kernel gets it. It has
// a width in lanes, it names variables and memory, and it is evaluated just where it stands, with nothing simplified.

namespace webkiln::code {

struct Type {
  enum class Kind : std::uint8_t {
    Number,         ///< Of a legal type: one, or a vector. Only Bool and 32-bit types make vectors.
    Pointer,        ///< To an array, whose `element` is the type that it is stored in.
    Record,         ///< A struct of the kernel library.
    RecordPointer,  ///< To such a struct.
    Callback,       ///< A function of the kernel, with its buffers and parameters, lent to the library.
    Function,       ///< A function of the library.
    Nothing,
  };
  DType element = DType::Float32;
  int lanes = 1;
  Kind kind = Kind::Number;
  bool is_writable = false;  ///< Of a Pointer.
  std::string_view record;   ///< The struct's name in the library.

  [[nodiscard]] bool is_vector() const { return lanes > 1; }
  bool operator==(const Type&) const = default;
};

inline constexpr Type kBool = {DType::Bool};
inline constexpr Type kInt = {DType::Int32};
inline constexpr Type kFloat = {DType::Float32};
inline constexpr Type kCallback = {.kind = Type::Kind::Callback};
inline constexpr Type kNothing = {.kind = Type::Kind::Nothing};

constexpr Type read_only(DType storage) { return {storage, 1, Type::Kind::Pointer}; }
constexpr Type writable(DType storage) { return {storage, 1, Type::Kind::Pointer, true}; }
constexpr Type record_type(std::string_view name) { return {.kind = Type::Kind::Record, .record = name}; }
constexpr Type record_pointer(std::string_view name) { return {.kind = Type::Kind::RecordPointer, .record = name}; }

struct Literal {
  /// A Constant, or an Index that is a number.
  Expr constant;
};

/// An argument, a loop's counter, or what a Let defines. The id is unique in its kernel; the name is for printers.
struct Variable {
  int id = -1;
  std::string name;
};

/// One of the launch's parameters, an Int32. The KernelTable settles whether it is a literal or a meta slot.
struct Parameter {
  int position = 0;
};

/// Points at one of the launch's inputs, or at its output.
struct Buffer {
  static constexpr int kOutput = -1;
  int position = kOutput;
};

/// Select, Cast, BitCast or an arithmetic opcode, as expr.h defines it. All operands have the result's lanes.
struct Operation {
  Op op = Op::Add;
};

/// Of a pointer and an offset: an element for each lane, consecutive, converted from the type that it is stored in.
struct Load {
  /// Whether the offset is known to be a multiple of the lanes.
  bool is_aligned = false;
};

/// Joins the lanes of a vector, as `combined` does, in whichever order suits the target.
struct FoldLanes {
  Op combine = Op::Add;
};

enum class Builtin : std::uint8_t {
  IndexSum,      ///< Of any number of Int32s. Unlike Add and Mul, these two need not wrap on the way.
  IndexProduct,  ///< Likewise.
  /// Of two Int32s, neither negative. With a zero divisor it gives anything, but does not trap.
  IndexQuotient,
  Sigmoid,            ///< 1 / (1 + exp(-x)), for Float32.
  Gelu,               ///< x (1 + erf(x / sqrt 2)) / 2, likewise.
  MultiplyAdd,        ///< a * b + c for Float32 vectors, rounded once or twice.
  MatrixTimesVector,  ///< Of a vector v and four columns: the sum of v[i] * column i.
  VectorTimesMatrix,  ///< Of the same: lane i is the dot product of v and column i.
  Splat,              ///< One number in every lane.
  Vector,             ///< Of a number for each lane.
  Lane,               ///< Of a vector and an Int32.
  Offset,             ///< A pointer, moved on by some elements.
  AddressOf,          ///< A variable that holds a record.
  Null,               ///< No pointer, or no callback.
};

/// The operands are all the fields of the library's struct, in its order.
struct Record {
  std::vector<std::string_view> fields;
};

/// Lends the kernel's callback of this name to the library.
struct Callback {
  std::string name;
};

/// A function template of the library, instantiated with the operands, which are Int32 literals.
struct Instance {
  std::string name;
};

/// Calls a function from outside the statements: the library's, a shader template's or a user's.
struct Call {
  std::string name;
};

struct Formula {
  Type type;
  std::variant<Literal, Variable, Parameter, Buffer, Operation, Load, FoldLanes, Builtin, Record, Callback, Instance,
               Call>
      head;
  std::vector<Formula> operands;

  template <typename Head>
  [[nodiscard]] const Head* as() const {
    return std::get_if<Head>(&head);
  }
  [[nodiscard]] bool is(Op op) const { return as<Operation>() != nullptr && as<Operation>()->op == op; }
  [[nodiscard]] bool is(Builtin builtin) const { return as<Builtin>() != nullptr && *as<Builtin>() == builtin; }
};

using Fields = std::vector<std::pair<std::string_view, Formula>>;

/// `constant` is a Constant or a number.
Formula literal(const Expr& constant);
Formula truth(bool holds);
/// Any opcode whose result's type follows from its operands', which leaves out Cast and BitCast.
Formula operation(Op op, std::vector<Formula> operands);
/// Cast or BitCast.
Formula conversion(Op op, DType to, Formula from);
/// One step of a Reduce, where a sum or a maximum of Bools is their Or, and a product or a minimum their And.
Formula combined(Op combine, Formula a, Formula b);
Formula not_equal(Formula a, Formula b);
Formula splat(Formula number, int lanes);
Formula vector_of(std::vector<Formula> numbers);
Formula lane_of(Formula vector, Formula lane);
Formula load_from(Formula pointer, Formula offset, Type type, bool is_aligned = false);
Formula offset_by(Formula pointer, Formula offset);
Formula address_of(Formula record);
Formula null(Type type);
Formula record(std::string_view name, const Fields& fields);
Formula call(std::string function, Type result, std::vector<Formula> arguments);

/// The value of an integer or Bool literal.
std::int64_t integer_of(const Literal& literal);

}  // namespace webkiln::code
