#pragma once

#include "codegen/statements/features.h"
#include "codegen/statements/printer.h"

namespace webkiln {

/// The elements in a texel.
inline constexpr int kTexelLanes = 4;

extern const code::Features kGlslFeatures;

/// GLSL ES 3.00, with the helpers of templates/webgl, for statements whose Exprs were in `shader_form`. A fragment can
/// write only its own texel, so that is all of the output buffer, and a Store's offset counts from its start.
class GlslPrinter final : public code::Printer {
 public:
  [[nodiscard]] std::string signature(const code::Function& function) const override;

 protected:
  [[nodiscard]] std::string declaration(const std::string& name, code::Type type, bool is_mutable) const override;
  [[nodiscard]] std::string spell_store(const code::Store& store) const override;
  [[nodiscard]] std::string spell_literal(const code::Literal& literal) const override;
  [[nodiscard]] std::string spell_load(const code::Formula& load) const override;
  [[nodiscard]] std::string spell_operation(const code::Formula& formula, Op op) const override;
  [[nodiscard]] std::string spell_builtin(const code::Formula& formula, code::Builtin builtin) const override;

 private:
  [[nodiscard]] std::optional<std::string> spell_on_vectors(Op op, const std::vector<code::Formula>& operands) const;
};

}  // namespace webkiln
