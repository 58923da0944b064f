#pragma once

#include "codegen/webgpu/shader.h"

namespace webkiln {

/// Declares `locate(row) -> vec3i`, `under_tap(window, tap_y, tap_x) -> i32` and `pixel(batch, at, quad) -> vec4f`,
/// which read windows of an image whose pixels are the rows of `place`, and whose channels are whole quads. All of the
/// geometry is parameters, so layers that differ in it share a shader.
void declare_window(Shader& shader, Value image, const Matrices& place, const Dim& batches, const Patches& patches);

}  // namespace webkiln
