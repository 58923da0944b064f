#include "codegen/webgpu/window.h"

#include "codegen/gpu/shader_form.h"

namespace webkiln {

void declare_window(Shader& shader, Value image, const Matrices& place, const Dim& batches, const Patches& patches) {
  const Graph& graph = shader.graph();
  const auto& [window, input_size, output_size, channels] = patches;
  const Dim pixels = ceil_div(element_count(graph[image].shape), place.row_stride);
  const Index axes = axes_of({batches, pixels, channels});
  const Expr element = shader_form(graph, graph.load_flat(image, matrix_row(place, axes[0], axes[1]) + axes[2]));
  shader.reader("pixel", {batches, pixels, floor_div(channels, 4)}, [&](const Index& at, const Dim& lane) {
    return at_indices(element, {at[0], at[1], at[2] * 4 + lane});
  });
  shader.declare(fill_template("templates/webgpu/window.wgsl", {{"height", shader.number(input_size[0])},
                                                                {"width", shader.number(input_size[1])},
                                                                {"output_height", shader.number(output_size[0])},
                                                                {"output_width", shader.number(output_size[1])},
                                                                {"stride_y", shader.number(window.stride[0])},
                                                                {"stride_x", shader.number(window.stride[1])},
                                                                {"dilation_y", shader.number(window.dilation[0])},
                                                                {"dilation_x", shader.number(window.dilation[1])},
                                                                {"pad_y", shader.number(window.pad_before[0])},
                                                                {"pad_x", shader.number(window.pad_before[1])}}));
}

}  // namespace webkiln
