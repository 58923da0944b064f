#include "compiler/tasks/classify/picture_settings.h"

#include <algorithm>
#include <array>

#include "compiler/tasks/configs.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

using nlohmann::json;

constexpr const char* kFile = "preprocessor_config.json";

/// What transformers' class for a family of models does unless the file says otherwise.
struct Processor {
  std::string_view family;
  /// Whether a size of one number is that of the shorter side, and not of a square.
  bool keeps_aspect = false;
  bool crops = false;
  bool is_bicubic = false;
  bool normalizes = true;
};

constexpr std::array kProcessors{
    Processor{.family = "ViT"},
    Processor{.family = "Pvt"},
    Processor{.family = "Segformer"},
    Processor{.family = "Siglip", .is_bicubic = true},
    Processor{.family = "Beit", .crops = true, .is_bicubic = true},
    Processor{.family = "DeiT", .crops = true, .is_bicubic = true},
    Processor{.family = "ConvNext", .keeps_aspect = true},
    Processor{.family = "Bit", .keeps_aspect = true, .crops = true, .is_bicubic = true},
    Processor{.family = "CLIP", .keeps_aspect = true, .crops = true, .is_bicubic = true},
    Processor{.family = "MobileNetV1", .keeps_aspect = true, .crops = true},
    Processor{.family = "MobileNetV2", .keeps_aspect = true, .crops = true},
    Processor{.family = "MobileViT", .keeps_aspect = true, .crops = true, .normalizes = false},
};

constexpr SettingKind kExtents{"a whole number from 1, or an object of them", [](const json& value) {
                                 return !value.is_array() && std::ranges::all_of(value, [](const json& it) {
                                   return it.is_null() || kSize.fits(it);
                                 });
                               }};

const Processor& processor_of(const ModelFolder& folder, const Configs& configs) {
  const std::string type = configs.find({"image_processor_type", "feature_extractor_type"}, kText, "ViTImageProcessor");
  std::vector<std::string> families;
  for (const Processor& processor : kProcessors) {
    for (const char* suffix : {"ImageProcessor", "FeatureExtractor"}) {
      if (type.starts_with(std::string(processor.family) + suffix)) return processor;
    }
    families.emplace_back(processor.family);
  }
  fail(Fault::Model, "{} prepares pictures with {}, but classify() knows only the processors of {}", folder.name(),
       type, join(families, ", "));
}

/// A number for the shorter side, or else a width and a height.
json size_in(const ModelFolder& folder, const Configs& configs, const char* name, bool keeps_aspect) {
  json size = configs.require(name, kExtents);
  if (size.is_number()) return keeps_aspect ? size : json{{"width", size}, {"height", size}};
  size = without_nulls(size);
  if (size.size() == 1 && size.contains("shortest_edge")) return size["shortest_edge"];
  if (size.size() == 2 && size.contains("width") && size.contains("height")) return size;
  fail(Fault::Model, "{}: {} must give a width and a height, or the shortest_edge alone", path_in(folder.path(), kFile),
       name);
}

json square(const json& size) { return size.is_number() ? json{{"width", size}, {"height", size}} : size; }

/// `width`, `height` and `resize`.
json geometry(const ModelFolder& folder, const Configs& configs, const Processor& processor) {
  const bool resizes = configs.find({"do_resize"}, kSwitch, true);
  const bool crops = configs.find({"do_center_crop"}, kSwitch, processor.crops);
  if (!resizes && !crops) return json::object();
  if (!resizes)
    fail(Fault::Model, "{} crops pictures without resizing them, which classify() cannot do", folder.name());
  const json size = size_in(folder, configs, "size", processor.keeps_aspect);
  if (processor.family == "ConvNext" && size.is_number()) {
    constexpr int kStretchesFrom = 384;
    json options = square(size);
    const double kept = configs.find({"crop_pct"}, kPositive, 224.0 / 256);
    if (size < kStretchesFrom) options["resize"] = static_cast<int>(std::min(size.get<double>() / kept, 1e6));
    return options;
  }
  json options = crops ? square(size_in(folder, configs, "crop_size", false)) : json::object();
  options["resize"] = size;
  return options;
}

}  // namespace

json picture_settings(const ModelFolder& folder) {
  if (!folder.has(kFile))
    fail(Fault::Usage, "{} has no {}\n  copy it from the model's repository", folder.name(), kFile);
  const Configs configs(folder, {{kFile}});
  const Processor& processor = processor_of(folder, configs);
  json options = geometry(folder, configs, processor);

  // Pillow's numbers for them.
  constexpr int kBilinear = 2;
  constexpr int kBicubic = 3;
  const int filter = configs.find({"resample"}, kCount, processor.is_bicubic ? kBicubic : kBilinear);
  if (filter != kBilinear && filter != kBicubic) {
    fail(Fault::Model, "{}: resample is {}, but classify() has only 2 (bilinear) and 3 (bicubic)",
         path_in(folder.path(), kFile), filter);
  }
  options["filter"] = filter == kBicubic ? "bicubic" : "bilinear";
  options["layout"] = "nchw";
  options["scale"] =
      configs.find({"do_rescale"}, kSwitch) == false ? json(1) : configs.find({"rescale_factor"}, kPositive, 1.0 / 255);
  if (configs.find({"do_normalize"}, kSwitch, processor.normalizes) == true) {
    options["mean"] = configs.require("image_mean", kNumbers);
    options["std"] = configs.require("image_std", kNumbers);
  }
  if (configs.find({"do_flip_channel_order", "do_flip_channels"}, kSwitch, processor.family == "MobileViT") == true) {
    options["channels"] = "bgr";
  }
  return options;
}

}  // namespace webkiln
