#pragma once

#include <string_view>

// Each completes a sentence that starts with a file's name.

namespace webkiln {

inline constexpr std::string_view kSavedModelAdvice =
    "is a TensorFlow SavedModel; convert its folder to a TensorFlow.js graph model with\n"
    "  tensorflowjs_converter --input_format=tf_saved_model SAVED_MODEL FOLDER";

inline constexpr std::string_view kKerasAdvice =
    "is a Keras model; call its export(\"SAVED_MODEL\"), and convert that to a TensorFlow.js graph model with\n"
    "  tensorflowjs_converter --input_format=tf_saved_model SAVED_MODEL FOLDER";

}  // namespace webkiln
