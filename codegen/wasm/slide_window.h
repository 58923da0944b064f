#pragma once

#include "codegen/wasm/linker.h"

namespace webkiln::wasm {

/// The template arguments of `slide_window` in templates/cpu/depthwise.h.
struct WindowSizes {
  int channels, height, width, stride, dilation, tile;
  bool rescales;
};

/// Writes that function for one layer, and gives its index.
std::uint32_t write_slide_window(Linker& linker, const WindowSizes& sizes);

}  // namespace webkiln::wasm
