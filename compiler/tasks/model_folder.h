#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "transpiler/support/reader.h"

namespace webkiln {

/// A model in Hugging Face's layout: settings in JSON files, and ONNX files beside them or in the folder onnx.
class ModelFolder {
 public:
  /// `source` is the folder, or one of its ONNX files. `variant` is the suffix of the ONNX files to take, or nothing.
  /// `repository` is the folder's OWNER/NAME, if it came from the Hub.
  ModelFolder(const Reader& reader, const std::string& source, std::string variant, std::string repository = "");

  [[nodiscard]] const Reader& reader() const { return reader_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool has(const std::string& name) const;
  /// A file's text, or nothing if there is no such file.
  [[nodiscard]] std::optional<std::string> read_text(const std::string& name) const;
  /// The object in a JSON file, which is empty if there is no such file.
  [[nodiscard]] nlohmann::json read_json(const std::string& name) const;
  /// Likewise for a file that holds an array.
  [[nodiscard]] nlohmann::json read_list(const std::string& name) const;
  /// What messages call it.
  [[nodiscard]] std::string name() const { return repository_.empty() ? path_ : "hf:" + repository_; }

  /// The path of the ONNX file that was the source, or else of the first of `stems`, such as "model", that the folder
  /// has in the variant. If none was asked for and the folder has only one, that serves.
  [[nodiscard]] std::optional<std::string> find_onnx(const std::vector<std::string>& stems) const;
  /// The same, or a usage Error.
  [[nodiscard]] std::string onnx_file(const std::vector<std::string>& stems) const;

 private:
  [[nodiscard]] nlohmann::json parse(const std::string& name, const nlohmann::json& empty) const;
  [[nodiscard]] std::string export_advice() const;
  [[nodiscard]] std::optional<std::string> find_variant(const std::vector<std::string>& stems,
                                                        const std::string& variant) const;
  [[nodiscard]] std::vector<std::string> variants_of(const std::vector<std::string>& stems) const;

  const Reader& reader_;
  std::string path_;
  std::string variant_;
  std::string repository_;
  std::optional<std::string> given_file_;
};

}  // namespace webkiln
