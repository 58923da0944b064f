#pragma once

#include "codegen/dialect.h"

namespace webkiln {

/// Spells expressions that are in `shader_form`. An operand NAME is read through the functions `NAME_word` and
/// `NAME_quad`, which `declare_bindings` defines.
class WgslDialect final : public Dialect {
 public:
  [[nodiscard]] bool bakes_numbers() const override { return false; }
  [[nodiscard]] std::string declare(const std::string& name, ValueType type, const std::string& value,
                                    bool is_mutable) const override;
  [[nodiscard]] std::string loop(const std::string& counter, const std::string& begin,
                                 const std::string& end) const override;
  [[nodiscard]] std::string literal(const Expr& constant) const override;
  [[nodiscard]] std::string load(const std::string& operand, const ValueInfo& source, DType type,
                                 const std::string& offset) const override;
  [[nodiscard]] std::string operation(Op op, ValueType result, DType from,
                                      const std::vector<std::string>& operands) const override;
  [[nodiscard]] std::string index_quotient(const std::string& a, const std::string& b) const override;
  [[nodiscard]] int lanes() const override { return 4; }
  [[nodiscard]] bool has_vector_form(Op op, DType from) const override;
  [[nodiscard]] std::string make_vector(DType element, const std::vector<std::string>& numbers) const override;
  [[nodiscard]] std::optional<std::string> load_vector(const std::string& operand, const ValueInfo& source, DType type,
                                                       const std::string& offset, bool is_aligned) const override;
};

std::string wgsl_type(ValueType type);
/// The 32-bit type that a shader reads and writes the value's memory as.
DType word_type(const ValueInfo& value);
/// The definitions of those of the dialect's helper functions that `code` calls.
std::string wgsl_helpers(std::string_view code);

}  // namespace webkiln
