#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "codegen/artifacts.h"
#include "transpiler/support/reader.h"

// What a bundle says about itself to the commands that take one. `load` never fetches it.

namespace webkiln {

inline constexpr std::string_view kReportName = "report.json";

/// The version of what the commands read from a bundle. Users keep bundles, so every earlier format must still open:
/// a new member of the report needs a default, and any other change needs the next number.
inline constexpr int kBundleFormat = 1;

struct PortReport {
  std::string name;
  DType dtype = DType::Float32;
  /// A dynamic extent is a string.
  std::vector<std::variant<std::int64_t, std::string>> shape;
  /// For a port of strings, all that the model tells apart. The commands hold its elements as Int64 positions in these.
  std::vector<std::string> strings;
  /// For scores that the model gives as maps: the key of each column.
  std::vector<std::variant<std::int64_t, std::string>> columns;

  [[nodiscard]] std::string_view type_name() const { return strings.empty() ? name_of(dtype) : "string"; }
};

/// A box in the picture of a graph.
struct NodeReport {
  std::string kind;
  std::vector<Origin> origins;
  /// Type and shape.
  std::string output;
  /// The earlier boxes that it reads.
  std::set<int> reads;
};

struct WeightReport {
  /// The first node that reads it.
  std::string reader;
  std::string type;
  std::int64_t bytes = 0;
};

struct FileReport {
  std::string role;
  std::string name;
};

struct BackendReport {
  /// Without its `files`, which the bundle itself holds.
  BackendArtifacts artifacts;
  std::vector<FileReport> files;
};

/// An input and an output of the model that --state took out of the bundle's ports.
struct StateReport {
  std::string input;
  std::string output;
};

/// What the compiler knows and the artifacts do not.
struct Provenance {
  /// The model's own nodes.
  std::vector<NodeReport> imported;
  /// The arguments of --weights and --precision, if any.
  std::string weight_storage;
  std::string precision;
  std::set<std::string> skipped_passes;
  std::vector<StateReport> states;
  /// The significant bits of the model's own narrowest float.
  int float_bits = 24;
  /// What the figures take each dynamic dimension at. A computed extent counts as `kTypicalExtent`.
  std::map<std::string, std::int64_t> typical;
  bool has_computed_extents = false;
  /// The bundle's method, if it has one.
  std::string task;
  /// hf:OWNER/NAME@COMMIT, for a model from the Hub.
  std::string source;
};

struct Report {
  Provenance provenance;
  std::vector<PortReport> inputs;
  std::vector<PortReport> outputs;
  std::vector<NodeReport> optimized;
  std::vector<WeightReport> weights;
  std::int64_t weight_bytes = 0;
  std::int64_t shards = 0;
  std::vector<BackendReport> backends;
};

/// A folder that is missing or no bundle, and a damaged report, are usage Errors.
Report read_report(const Reader& reader, const std::string& folder);

/// The names of the files that make up the bundle in `folder`, if it holds one. A bundle of a later format is a
/// usage Error.
std::optional<std::set<std::string>> own_files(const Reader& reader, const std::string& folder);

}  // namespace webkiln
