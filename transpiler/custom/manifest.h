#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "transpiler/custom/evaluate_formula.h"
#include "transpiler/ir/custom.h"
#include "transpiler/support/reader.h"

namespace webkiln {

/// An expression of a manifest, which knows where it was written.
class ManifestFormula {
 public:
  /// `place` is the file and line. This and `evaluate` throw a model Error that points into `source`.
  ManifestFormula(std::string place, std::string source);

  [[nodiscard]] Expr evaluate(const FormulaScope& scope) const;
  [[noreturn]] void complain(const FormulaError& error) const;

 private:
  std::string place_;
  std::string source_;
  Formula formula_;
};

struct OutputRule {
  /// The input that gives whichever of the other two is left out.
  std::optional<std::size_t> like;
  std::optional<DType> dtype;
  std::optional<std::vector<ManifestFormula>> shape;
};

struct WorkgroupRule {
  ManifestFormula count;
  int size = 1;
};

/// One operator of a manifest. It has an expression or kernels.
struct ManifestEntry {
  std::string place;
  std::string domain;
  std::shared_ptr<const CustomOperator> definition;
  std::vector<OutputRule> outputs;
  CustomAttributes defaults;
  /// The attributes that have no default.
  std::set<std::string> required;
  std::optional<ManifestFormula> expression;
  std::optional<WorkgroupRule> workgroups;
};

/// Reads a manifest and the kernels that it names. An Error gives the file and line.
std::vector<ManifestEntry> read_manifest(const Reader& reader, const std::string& path);

}  // namespace webkiln
