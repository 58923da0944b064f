#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include "transpiler/tflite/import.h"

// Each command's arguments, as the user typed them, and the function that carries it out. The commands that run
// bundles are in runtime/commands instead.

namespace webkiln {

/// How to read a model.
struct ModelArguments {
  std::string path;
  std::string task;
  std::string variant;
  TfliteChoice tflite;
  std::vector<std::string> shapes;
  std::vector<std::string> dims;
  std::vector<std::string> typical;
  std::vector<std::string> constants;
  std::vector<std::string> outputs;
  std::string custom_operators;
  std::optional<int> first_nodes;
  bool operator==(const ModelArguments&) const = default;
};

/// How to compile one.
struct BuildArguments {
  ModelArguments model;
  std::vector<std::string> backends;
  std::string weights;
  std::string precision;
  std::string native_architecture;
  /// A Tile's members, or nothing.
  std::vector<int> trial_tile;
  std::vector<std::string> states;
  std::vector<std::string> skipped_passes;
  std::string ir_folder;
  std::string source_folder;
  std::string package_name;
  bool operator==(const BuildArguments&) const = default;
};

struct CompileArguments {
  BuildArguments build;
  std::string folder;
  std::string data;
  bool skips_measuring = false;
};

struct InspectArguments {
  /// Its model's path may also be a bundle's.
  BuildArguments build;
  std::string html;
  bool steps = false;
};

struct InterpretArguments {
  ModelArguments model;
  std::vector<std::string> inputs;
  std::string folder;
};

struct RecordArguments {
  std::string model;
  TfliteChoice tflite;
  std::string folder;
  std::vector<std::string> inputs;
  std::vector<std::string> shapes;
  std::vector<std::string> dims;
  std::vector<std::string> states;
  std::optional<int> sets;
};

enum class Format : std::uint8_t { Text, Json };

void compile_command(const CompileArguments& arguments, Format format);
void inspect_command(const InspectArguments& arguments, Format format);
void interpret_command(const InterpretArguments& arguments, Format format);
void record_command(const RecordArguments& arguments, Format format);
void operators_command(Format format);

/// Reads the command line and carries it out.
void run_command_line(const std::vector<std::string>& words, Format format);

}  // namespace webkiln
