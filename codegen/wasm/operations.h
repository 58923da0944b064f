#pragma once

#include <string>

#include "codegen/statements/formula.h"
#include "codegen/wasm/assembler.h"

// The statements' numbers and vectors as wasm's. A vector here is one register of four lanes.

namespace webkiln::wasm {

/// The function of templates/cpu/wasm_operations.cpp for operands of this type, such as "add.float32x4".
std::string operation_name(std::string_view operation, code::Type type);

Ref number_of(Assembler& out, const code::Literal& literal);
/// Cast or BitCast.
Ref convert(Assembler& out, Op op, code::Type from, DType to, Ref value);
Ref lane_of(Assembler& out, DType element, Ref vector, int lane);
/// What a vector's lane holds for this number. A condition becomes a mask.
Ref as_lane(Assembler& out, DType element, Ref number);

/// These two convert between the type that an array is stored in and its legal type. `at` counts elements.
Ref load_elements(Assembler& out, DType storage, bool is_vector, const Sum& array, const Sum& at);
void store_elements(Assembler& out, DType storage, bool is_vector, const Sum& array, const Sum& at, Ref value);

}  // namespace webkiln::wasm
