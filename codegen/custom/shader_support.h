#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codegen/statements/function_builder.h"
#include "transpiler/ir/custom.h"

// What a user's WGSL and GLSL kernels both need.

namespace webkiln {

/// Why a Custom node cannot run as a shader in this language. Nothing for any other node.
std::optional<std::string> custom_shader_refusal(const Graph& graph, const Node& node, Language language);

/// The functions through which the kernel reads its inputs, shapes and attributes: those that it names.
std::vector<code::Function> accessors_of(const code::Features& features, KernelWriter& writer, const Node& node,
                                         const KernelFile& kernel);

/// The function, without its body, through which a kernel gives the element of an output at a position.
code::Function element_function(const Graph& graph, const Node& node, std::size_t output);

/// The kernel's text, safe to put in a Launch. It is a model Error if the kernel lacks `function`, whose head is shown.
std::string shader_text(const KernelFile& kernel, const std::string& function, const std::string& head);

}  // namespace webkiln
