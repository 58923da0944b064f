#pragma once

#include "codegen/dialect.h"

namespace webkiln {

/// The elements in a texel.
inline constexpr int kTexelLanes = 4;

/// GLSL ES 3.00 for expressions in `shader_form`, with the helpers of templates/webgl.
class GlslDialect final : public Dialect {
 public:
  /// Compiling shaders is most of a cold start, so layers share them.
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

  [[nodiscard]] int lanes() const override { return kTexelLanes; }
  [[nodiscard]] bool has_vector_form(Op op, DType from) const override;
  [[nodiscard]] bool vectorizes_reductions() const override { return true; }
  [[nodiscard]] std::string make_vector(DType element, const std::vector<std::string>& numbers) const override;
  [[nodiscard]] std::optional<std::string> load_vector(const std::string& operand, const ValueInfo& source, DType type,
                                                       const std::string& offset, bool is_aligned) const override;
};

std::string glsl_type(ValueType type);
/// The word, or four words, that a value is stored as.
std::string glsl_words(ValueType type, const std::string& value);

}  // namespace webkiln
