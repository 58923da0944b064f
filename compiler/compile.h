#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "codegen/bundle/report.h"
#include "codegen/bundle/sink.h"
#include "codegen/tools.h"
#include "transpiler/onnx/import.h"
#include "transpiler/support/reader.h"
#include "transpiler/tflite/import.h"

// The compiler's one entry point. Nothing in it or below it opens a file or starts a process.

namespace webkiln {

struct ModelOptions {
  /// An ONNX model or a folder in Hugging Face's layout, a TFLite model or an archive of them, or a TensorFlow.js model
  /// or its folder.
  std::string path;
  /// If that folder is a copy of a repository on the Hub: its OWNER/NAME, and the commit.
  std::string repository;
  std::string commit;
  /// The method that the bundle is to have, such as "generate", or "none". Given nothing, `compile` lets a folder
  /// decide.
  std::string task;
  /// The suffix of the ONNX file to take from the folder, or nothing.
  std::string variant;
  TfliteChoice tflite;
  /// The path of a manifest of custom operators, or nothing.
  std::string custom_operators;
  ImportOptions import;
  /// Keeps only this many of the model's nodes.
  std::optional<std::size_t> first_nodes;
};

struct BundleOptions {
  std::set<Backend> backends = {Backend::WebGpu, Backend::WebGl, Backend::Wasm, Backend::Js};
  /// Float32, Float16, Int8 or Int4. By default weights stay as the model has them.
  std::optional<DType> weight_storage;
  std::optional<Precision> precision;
  Architecture native_architecture = Architecture::None;
  std::optional<Tile> trial_tile;
  /// Each is INPUT=OUTPUT, or "auto".
  std::vector<std::string> states;
  std::set<std::string> skipped_passes;
  /// By default, one made from the contents.
  std::string package_name;
  /// If given, takes the text of the graph after each pass, as NN-PASS.txt.
  Sink dump_ir;
  /// If given, takes the kernels' readable sources, as BACKEND/NAME.
  Sink emit_source;
  /// Is told as each of "importing", "optimizing", "generating" and "writing" begins.
  std::function<void(std::string_view)> on_stage = [](std::string_view) {};
};

/// Compiles the model that `reader` has into the files of a bundle, and describes the bundle.
///
/// A failure is an Error, after which whatever `sink` has taken is to be thrown away. Weights pass from `reader` to
/// `sink` a piece at a time.
Report compile(const Reader& reader, const ModelOptions& model, const BundleOptions& options, const Tools& tools,
               const Sink& sink);

/// Its first step: the model as it is imported.
Graph load_model(const Reader& reader, const ModelOptions& model);

}  // namespace webkiln
