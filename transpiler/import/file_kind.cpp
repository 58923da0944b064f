#include "transpiler/import/file_kind.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "transpiler/import/conversion_advice.h"

namespace webkiln {
namespace {

constexpr std::int64_t kHeadSize = 512;
constexpr std::string_view kUtf16Advice = "is UTF-16 text; save it as UTF-8";

struct Signature {
  std::size_t offset;
  std::string_view bytes;
  std::string_view description;
};

constexpr std::array kSignatures{
    Signature{0, "\xFF\xFE", kUtf16Advice},
    Signature{0, "\xFE\xFF", kUtf16Advice},
    Signature{0, "\x08\x01\x12", kSavedModelAdvice},
    Signature{30, "metadata.json", kKerasAdvice},
    Signature{30, "config.json", kKerasAdvice},
    Signature{0, "PK\x03\x04", "is a zip archive, such as a PyTorch or Keras checkpoint; export the model to ONNX"},
    Signature{0, "\x80\x02", "is a Python pickle, such as a PyTorch checkpoint; export the model to ONNX"},
    Signature{0, "\x89HDF",
              "is an HDF5 file, such as a Keras model; convert it to a TensorFlow.js graph model with\n"
              "  tensorflowjs_converter --input_format=keras --output_format=tfjs_graph_model MODEL.h5 FOLDER"},
    Signature{0, "\x1f\x8b", "is compressed with gzip; unpack it first"},
    Signature{0, "GGUF", "is a GGUF file, not an ONNX model; export the model to ONNX"},
    Signature{4, "ORTM", "is in ONNX Runtime's own format; use the .onnx file that it was made from"},
    Signature{8, "{\"", "is a safetensors file, which holds weights but no graph; export the model to ONNX"},
};

}  // namespace

std::string read_head(const File& file) { return file.part(0, std::min(kHeadSize, file.size())); }

bool is_text(std::string_view head) {
  return std::ranges::none_of(head, [](unsigned char c) { return c < ' ' && c != '\n' && c != '\r' && c != '\t'; });
}

std::optional<std::string_view> download_mistake(std::string_view head) {
  if (!is_text(head)) return std::nullopt;
  if (head.starts_with("version https://git-lfs")) {
    return "is a Git LFS pointer, not the file that it points to; fetch that with `git lfs pull`";
  }
  std::string lowered(head);
  std::ranges::transform(lowered, lowered.begin(), [](unsigned char c) { return std::tolower(c); });
  for (const std::string_view tag : {"<!doctype", "<html", "<head", "<body>", "<?xml"}) {
    if (lowered.find(tag) != std::string::npos) {
      return "is an HTML page; download the raw file, not the page that shows it";
    }
  }
  return std::nullopt;
}

std::optional<std::string_view> foreign_format(std::string_view head) {
  if (is_text(head)) return std::nullopt;
  for (const Signature& signature : kSignatures) {
    if (head.size() > signature.offset && head.substr(signature.offset).starts_with(signature.bytes)) {
      return signature.description;
    }
  }
  return std::nullopt;
}

}  // namespace webkiln
