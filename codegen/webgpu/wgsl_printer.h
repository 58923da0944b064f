#pragma once

#include "codegen/statements/features.h"
#include "codegen/statements/printer.h"
#include "transpiler/ir/graph.h"

namespace webkiln {

extern const code::Features kWgslFeatures;

/// Spells statements whose Exprs were in `shader_form`. A buffer NAME is read through the functions `NAME_word` and
/// `NAME_quad`, which `declare_bindings` defines.
class WgslPrinter final : public code::Printer {
 public:
  [[nodiscard]] std::string signature(const code::Function& function) const override;

 protected:
  [[nodiscard]] std::string declaration(const std::string& name, code::Type type, bool is_mutable) const override;
  [[nodiscard]] std::string spell_store(const code::Store& store) const override;
  [[nodiscard]] std::string spell_literal(const code::Literal& literal) const override;
  [[nodiscard]] std::string spell_load(const code::Formula& load) const override;
  [[nodiscard]] std::string spell_operation(const code::Formula& formula, Op op) const override;
  [[nodiscard]] std::string spell_builtin(const code::Formula& formula, code::Builtin builtin) const override;
  [[nodiscard]] std::string spell_fold(const code::Formula& vector, Op combine) const override;
};

std::string wgsl_type(code::Type type);
/// The 32-bit type that a shader reads and writes the value's memory as.
DType word_type(const ValueInfo& value);
/// The definitions of those of the printer's helper functions that `source` calls.
std::string wgsl_helpers(std::string_view source);

}  // namespace webkiln
