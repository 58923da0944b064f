#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// Each command's arguments, as the user typed them, and the function that carries it out.

namespace webkiln {

/// Exit codes beside those of `Fault`.
enum class Verdict : std::uint8_t { Done = 0, CheckFailed = 1 };

/// How to read a model.
struct ModelArguments {
  std::string path;
  std::vector<std::string> shapes;
  std::vector<std::string> dims;
  std::vector<std::string> typical;
  std::vector<std::string> constants;
  std::vector<std::string> outputs;
  std::string custom_operators;
  bool operator==(const ModelArguments&) const = default;
};

/// How to compile one.
struct BuildArguments {
  ModelArguments model;
  std::vector<std::string> backends;
  std::string weights;
  std::string precision;
  std::string native_architecture;
  std::vector<std::string> states;
  std::vector<std::string> skipped_passes;
  std::string ir_folder;
  std::string source_folder;
  std::string package_name;
  bool operator==(const BuildArguments&) const = default;
};

/// Where to run a bundle.
struct TargetArguments {
  std::string bundle;
  std::vector<std::string> backends;
  std::optional<int> threads;
  bool browser = false;
};

struct CompileArguments {
  BuildArguments build;
  std::string folder;
  std::string data;
};

struct RunArguments {
  TargetArguments target;
  std::vector<std::string> inputs;
  std::string folder;
};

struct ToleranceArguments {
  double relative = 1e-3;
  std::optional<double> absolute;
};

struct Budgets {
  std::optional<std::int64_t> download;
  std::optional<std::int64_t> code;
  std::optional<std::int64_t> memory;
  bool no_cpu_fallback = false;
};

struct CheckArguments {
  TargetArguments target;
  std::string data;
  ToleranceArguments tolerance;
  Budgets budgets;
  std::string junit;
  bool locate = false;
  ModelArguments model;
};

struct InspectArguments {
  /// Its model's path may also be a bundle's.
  BuildArguments build;
  std::string html;
  bool steps = false;
};

struct BenchArguments {
  TargetArguments target;
  std::vector<std::string> inputs;
  std::vector<std::string> shapes;
  std::vector<std::string> dims;
  double seconds = 2;
  std::optional<int> runs;
  bool profile = false;
};

struct ServeArguments {
  std::string folder;
  std::optional<int> port;
};

struct RecordArguments {
  std::string model;
  std::string folder;
  std::vector<std::string> inputs;
  std::vector<std::string> shapes;
  std::vector<std::string> dims;
  std::vector<std::string> states;
  std::optional<int> sets;
};

enum class Format : std::uint8_t { Text, Json };

Verdict compile_command(const CompileArguments& arguments, Format format);
Verdict run_command(const RunArguments& arguments, Format format);
Verdict check_command(const CheckArguments& arguments, Format format);
Verdict inspect_command(const InspectArguments& arguments, Format format);
Verdict bench_command(const BenchArguments& arguments, Format format);
Verdict serve_command(const ServeArguments& arguments, Format format);
Verdict record_command(const RecordArguments& arguments, Format format);
Verdict operators_command(Format format);

/// Reads the command line and carries it out.
Verdict run_command_line(const std::vector<std::string>& words, Format format);

}  // namespace webkiln
