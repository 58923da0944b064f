#include "codegen/wasm/assembler.h"

#include <algorithm>
#include <bit>

#include "codegen/wasm/stackify.h"
#include "transpiler/support/error.h"

namespace webkiln::wasm {
namespace {

constexpr std::size_t kLaneBytes = 4;

int count_of(const Code& code, Opcode opcode, std::uint32_t index) {
  return static_cast<int>(std::ranges::count(code, Instruction{opcode, index}));
}

bool is_assigned(const Code& code, std::uint32_t local) {
  return count_of(code, Opcode::LocalSet, local) + count_of(code, Opcode::LocalTee, local) > 0;
}

}  // namespace

std::optional<std::int32_t> Sum::as_number() const {
  return terms.empty() ? std::optional(static_cast<std::int32_t>(number)) : std::nullopt;
}

Sum operator+(Sum a, const Sum& b) {
  a.number += b.number;
  for (const auto& [value, factor] : b.terms) {
    a.terms[value] += factor;
    if (a.terms[value] == 0) a.terms.erase(value);
  }
  return a;
}

Sum operator*(Sum a, std::int64_t factor) {
  a.number *= static_cast<std::uint64_t>(factor);
  for (auto& term : a.terms) term.second *= static_cast<std::uint64_t>(factor);
  std::erase_if(a.terms, [](const auto& term) { return term.second == 0; });
  return a;
}

Assembler::Assembler(Linker& linker, std::size_t integer_arguments)
    : ValueGraph(std::vector(integer_arguments, ValueType::I32)), linker_(linker) {}

Ref Assembler::integer(const Sum& sum) {
  const auto number = [&](std::uint32_t bits) { return constant(ValueType::I32, i32_const(bits)); };
  const auto binary = [&](Opcode opcode, Ref a, Ref b) { return pure({ValueType::I32, {{opcode}}, {a, b}}); };
  // The outer terms come first, so that their partial sums leave the inner loops.
  std::vector<std::pair<Ref, std::uint32_t>> terms(sum.terms.begin(), sum.terms.end());
  std::ranges::stable_sort(terms, {}, [&](const auto& term) { return depth_of(term.first); });
  std::optional<Ref> total;
  for (auto [term, factor] : terms) {
    const bool subtracts = total && static_cast<std::int32_t>(factor) < 0;
    if (subtracts) factor = 0 - factor;
    if (!std::has_single_bit(factor)) {
      term = binary(Opcode::I32Mul, term, number(factor));
    } else if (factor > 1) {
      term = binary(Opcode::I32ShiftLeft, term, number(std::countr_zero(factor)));
    }
    total = total ? binary(subtracts ? Opcode::I32Sub : Opcode::I32Add, *total, term) : term;
  }
  if (!total) return number(sum.number);
  return sum.number == 0 ? *total : binary(Opcode::I32Add, *total, number(sum.number));
}

Ref Assembler::vector_constant(const std::string& bytes) {
  if (bytes.find_first_not_of('\0') == std::string::npos)
    return pure({ValueType::V128, {{Opcode::V128Const, 0, bytes}}});
  // V8 would build any other with three instructions at every use. One that is loaded stays in a register.
  const bool is_splat = bytes.starts_with(bytes.substr(kLaneBytes));
  const std::uint32_t address = linker_.address_of(is_splat ? bytes.substr(0, kLaneBytes) : bytes);
  return pure(
      {ValueType::V128, {i32_const(0), memory_access(is_splat ? Opcode::V128Load32Splat : Opcode::V128Load, address)}});
}

const Function& Assembler::checked(std::string_view function, const std::vector<Ref>& arguments) const {
  const Library& library = linker_.library();
  const Function& found = library.functions[library.index_of(function)];
  if (!std::ranges::equal(arguments, found.signature.parameters, {}, [&](Ref ref) { return (*this)[ref].type; }))
    bug(text("the wasm library's \"{}\" takes other arguments", function));
  return found;
}

Ref Assembler::apply(std::string_view operation, const std::vector<Ref>& arguments) {
  const Function& function = checked(operation, arguments);
  if (std::ranges::any_of(function.code, is_more_than_arithmetic))
    return pure({function.signature.result, {{Opcode::Call, linker_.library().index_of(operation)}}, arguments});
  Computation copy = copy_of(function, arguments);
  return copy.code.empty() ? copy.operands.at(0) : pure(std::move(copy));
}

Computation Assembler::copy_of(const Function& function, const std::vector<Ref>& arguments) {
  Computation copy{function.signature.result};
  // What the code starts by pushing, and never names again, can be on the stack already.
  auto rest = function.code.begin();
  for (; rest != function.code.end() && rest->opcode == Opcode::LocalGet && rest->index < arguments.size() &&
         count_of(function.code, Opcode::LocalGet, rest->index) == 1 && !is_assigned(function.code, rest->index);
       ++rest) {
    copy.operands.push_back(arguments[rest->index]);
  }

  // Captures are numbered before scratch, so they are all found first. Vector constants become captures too.
  std::map<Instruction, std::uint32_t> captured;
  for (auto at = rest; at != function.code.end(); ++at) {
    const bool is_argument = at->opcode == Opcode::LocalGet && at->index < arguments.size();
    if ((is_argument || at->opcode == Opcode::V128Const) && captured.emplace(*at, copy.captures.size()).second)
      copy.captures.push_back(is_argument ? arguments[at->index] : vector_constant(at->immediates));
  }
  std::map<std::uint32_t, std::uint32_t> scratch;
  for (; rest != function.code.end(); ++rest) {
    const std::uint32_t local = rest->index;
    // No code here branches, so an argument is the caller's until it is first assigned.
    if (captured.contains(*rest) && !(names_local(*rest) && scratch.contains(local))) {
      copy.code.push_back({Opcode::LocalGet, captured.at(*rest)});
    } else if (names_local(*rest)) {
      if (scratch.emplace(local, copy.captures.size() + copy.scratch.size()).second) {
        copy.scratch.push_back(local < arguments.size() ? function.signature.parameters[local]
                                                        : function.locals[local - arguments.size()]);
      }
      copy.code.push_back({rest->opcode, scratch.at(local)});
    } else {
      copy.code.push_back(*rest);
    }
  }
  return copy;
}

void Assembler::invoke(std::string_view function, std::vector<Ref> arguments) {
  expect(checked(function, arguments).signature.result == ValueType::None, "a function's result is ignored");
  effect({{Opcode::Call, linker_.library().index_of(function)}}, std::move(arguments));
}

/// An offset is added without wrapping, so the base must not fall below zero. It does not, since no address that is
/// accessed lies below kLowestAddress. Neighbouring addresses then share their base, even if their numbers are
/// negative.
std::pair<Ref, std::uint32_t> Assembler::base_and_offset(Sum address) {
  const std::uint32_t offset = address.number % kLowestAddress;
  address.number -= offset;
  return {integer(address), offset};
}

Ref Assembler::load(ValueType type, Opcode opcode, const Sum& address) {
  const auto [base, offset] = base_and_offset(address);
  return ordered({type, {memory_access(opcode, offset)}, {base}});
}

Ref Assembler::load_invariant(const Sum& address) {
  const auto [base, offset] = base_and_offset(address);
  return pure({ValueType::I32, {memory_access(Opcode::I32Load, offset)}, {base}});
}

void Assembler::store(Opcode opcode, const Sum& address, Ref value, std::optional<int> lane) {
  const auto [base, offset] = base_and_offset(address);
  const Instruction access = memory_access(opcode, offset);
  effect({lane ? in_lane(access, *lane) : access}, {base, value});
}

std::optional<std::string> Assembler::bytes_of(Ref number) const {
  const Node& node = (*this)[number];
  if (node.kind != Kind::Constant) return std::nullopt;
  const std::string& spelled = node.code[0].immediates;
  return node.type == ValueType::F32 ? spelled : little_endian(Decoder(spelled).signed_number(), kLaneBytes);
}

/// A number that was just loaded can go from memory straight into a vector.
std::optional<Computation> Assembler::as_vector_load(Ref number, Opcode opcode) const {
  const Node& node = (*this)[number];
  if (node.kind != Kind::Ordered || node.code.size() != 1 || !is_fresh(number)) return std::nullopt;
  const Instruction& load = node.code[0];
  if (load.opcode != Opcode::F32Load && load.opcode != Opcode::I32Load) return std::nullopt;
  return Computation{ValueType::V128, {{opcode, 0, load.immediates}}, node.operands};
}

Ref Assembler::splat(Ref number) {
  if (const auto bytes = bytes_of(number)) return vector_constant(*bytes + *bytes + *bytes + *bytes);
  if (auto load = as_vector_load(number, Opcode::V128Load32Splat)) return ordered(std::move(*load));
  const bool is_float = (*this)[number].type == ValueType::F32;
  return pure({ValueType::V128, {{is_float ? Opcode::F32x4Splat : Opcode::I32x4Splat}}, {number}});
}

Ref Assembler::vector_of(const std::vector<Ref>& numbers) {
  std::string bytes;
  for (const Ref number : numbers) bytes += bytes_of(number).value_or("");
  if (bytes.size() == numbers.size() * kLaneBytes) return vector_constant(bytes);

  const bool is_float = (*this)[numbers[0]].type == ValueType::F32;
  const Instruction replace = {is_float ? Opcode::F32x4ReplaceLane : Opcode::I32x4ReplaceLane};
  Ref vector = splat(numbers[0]);
  for (int lane = 1; lane < std::ssize(numbers); ++lane) {
    if (numbers[lane] == numbers[0]) continue;
    if (const auto load = as_vector_load(numbers[lane], Opcode::V128Load32Lane)) {
      vector = ordered({ValueType::V128, {in_lane(load->code[0], lane)}, {load->operands[0], vector}});
    } else {
      vector = pure({ValueType::V128, {in_lane(replace, lane)}, {vector, numbers[lane]}});
    }
  }
  return vector;
}

void Assembler::count(const Sum& begin, const Sum& end, int step, std::vector<Variable> changed,
                      const std::function<void(const Sum&)>& body) {
  const std::optional<std::int32_t> length = (end - begin).as_number();
  if (length && *length <= 0) return;
  if (length && *length <= step) return body(begin);
  const Ref first = integer(begin);
  const Ref last = integer(end);
  const auto loop = [&] {
    const Variable counter = declare(first, true);
    changed.push_back(counter);
    repeat(changed, [&] {
      body(read(counter));
      assign(counter, integer(Sum(read(counter)) + step));
      return apply("less.int32", {read(counter), last});
    });
  };
  if (length) return loop();
  when(apply("less.int32", {first, last}), loop);
}

std::uint32_t Assembler::finish() { return linker_.add(stackify(*this)); }

}  // namespace webkiln::wasm
