#include "compiler/tasks/model_folder.h"

#include <nlohmann/json.hpp>

#include "transpiler/import/text_file.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

std::string onnx_name(const std::string& stem, const std::string& variant) {
  return stem + (variant.empty() ? "" : "_" + variant) + ".onnx";
}

}  // namespace

ModelFolder::ModelFolder(const Reader& reader, const std::string& source, std::string variant, std::string repository)
    : reader_(reader), path_(source), variant_(std::move(variant)), repository_(std::move(repository)) {
  if (!reader.is_file(source)) {
    if (!reader.real_path(source)) fail(Fault::Usage, "cannot read {}: there is no such file or folder", source);
    return;
  }
  if (!variant_.empty()) fail(Fault::Usage, "--variant chooses among a folder's files, but {} is a file", source);
  given_file_ = source;
  path_ = folder_of(source);
  if (file_name(path_) == "onnx" && !has("config.json") && !has("genai_config.json")) path_ = folder_of(path_);
  if (path_.empty()) path_ = ".";
}

bool ModelFolder::has(const std::string& name) const { return reader_.is_file(path_in(path_, name)); }

std::optional<std::string> ModelFolder::read_text(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  return read_source(*reader_.open(path_in(path_, name)));
}

nlohmann::json ModelFolder::read_json(const std::string& name) const { return parse(name, nlohmann::json::object()); }

nlohmann::json ModelFolder::read_list(const std::string& name) const { return parse(name, nlohmann::json::array()); }

nlohmann::json ModelFolder::parse(const std::string& name, const nlohmann::json& empty) const {
  const std::string path = path_in(path_, name);
  const std::string source = read_text(name).value_or(empty.dump());
  if (source.starts_with("version https://git-lfs")) {
    fail(Fault::Model, "{} is only a Git LFS pointer\n  fetch the file with git lfs pull", path);
  }
  check_bracket_depth(path, source);
  try {
    nlohmann::json json = nlohmann::json::parse(source);
    if (json.type() != empty.type()) fail(Fault::Model, "{} must hold a JSON {}", path, empty.type_name());
    return json;
  } catch (const nlohmann::json::exception& error) {
    const std::string_view reason = error.what();
    fail(Fault::Model, "{} is not valid JSON: {}", path, reason.substr(reason.find("] ") + 2));
  }
}

std::optional<std::string> ModelFolder::find_variant(const std::vector<std::string>& stems,
                                                     const std::string& variant) const {
  for (const std::string& stem : stems) {
    for (const std::string& name : {onnx_name(stem, variant), "onnx/" + onnx_name(stem, variant)}) {
      if (has(name)) return path_in(path_, name);
    }
  }
  return std::nullopt;
}

std::vector<std::string> ModelFolder::variants_of(const std::vector<std::string>& stems) const {
  // A Reader cannot list a folder, which may be on a server.
  std::vector<std::string> variants{"fp16", "quantized", "int8", "uint8", "q4", "q4f16", "bnb4"};
  std::erase_if(variants, [&](const std::string& variant) { return !find_variant(stems, variant); });
  return variants;
}

std::optional<std::string> ModelFolder::find_onnx(const std::vector<std::string>& stems) const {
  if (given_file_) return given_file_;
  if (auto file = find_variant(stems, variant_); file || !variant_.empty()) return file;
  const std::vector<std::string> variants = variants_of(stems);
  return variants.size() == 1 ? find_variant(stems, variants[0]) : std::nullopt;
}

std::string ModelFolder::onnx_file(const std::vector<std::string>& stems) const {
  if (const auto file = find_onnx(stems)) return *file;
  std::vector<std::string> names;
  for (const std::string& stem : stems) names.push_back(onnx_name(stem, variant_));
  std::vector<std::string> choices;
  for (const std::string& variant : variants_of(stems)) choices.push_back("--variant " + variant);
  if (find_variant(stems, "")) choices.emplace_back("no --variant");
  fail(Fault::Usage, "{} has no {}, nor has its folder onnx\n  {}", name(), join(names, " or "),
       choices.empty() ? export_advice() : "give " + join(choices, ", or "));
}

std::string ModelFolder::export_advice() const {
  if (repository_.empty()) return "export the model to ONNX first, as with optimum-cli export onnx";
  // Without that, the export would lose the pooling.
  const char* library = has("modules.json") ? " --library-name sentence_transformers" : "";
  return text("export it, and compile the folder that this writes: optimum-cli export onnx --model {}{} {}-onnx",
              repository_, library, file_name(repository_));
}

}  // namespace webkiln
