#pragma once

#include "codegen/dialect.h"

namespace webkiln {

/// C++ with the vector types and functions of templates/cpu.
class CppDialect final : public Dialect {
 public:
  /// Of four lanes, for a processor whose registers hold just those, or more.
  static const CppDialect& for_registers(bool are_wide);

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
  [[nodiscard]] bool has_sigmoid() const override { return true; }

  [[nodiscard]] int lanes() const override { return lanes_; }
  [[nodiscard]] const Dialect* widened() const override { return wide_; }
  [[nodiscard]] bool has_wide_registers() const override { return has_wide_registers_; }
  [[nodiscard]] std::string fold_lanes(Op combine, const std::string& vector) const override;
  [[nodiscard]] bool has_vector_form(Op op, DType from) const override;
  [[nodiscard]] bool vectorizes_reductions() const override { return true; }
  [[nodiscard]] std::string make_vector(DType element, const std::vector<std::string>& numbers) const override;
  [[nodiscard]] std::string lane_of(const std::string& vector, DType element, int lane) const override;
  [[nodiscard]] std::optional<std::string> load_vector(const std::string& operand, const ValueInfo& source, DType type,
                                                       const std::string& offset, bool is_aligned) const override;

 private:
  CppDialect(int lanes, bool has_wide_registers, const CppDialect* wide)
      : lanes_(lanes), has_wide_registers_(has_wide_registers), wide_(wide) {}

  [[nodiscard]] bool is_wide() const { return wide_ == nullptr; }
  [[nodiscard]] std::string type_name(ValueType type) const;
  [[nodiscard]] std::string converted(ValueType to, DType from, const std::string& value) const;

  int lanes_;
  bool has_wide_registers_;
  const CppDialect* wide_;
};

/// The C++ type of the array that holds a tensor.
std::string_view cpp_element(DType storage);
/// The statement that stores a number or a vector in an array of `storage`.
std::string cpp_store(const std::string& array, DType storage, const std::string& offset, const std::string& value,
                      ValueType type);

}  // namespace webkiln
