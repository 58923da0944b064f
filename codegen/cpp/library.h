#pragma once

#include <string>
#include <vector>

#include "codegen/artifacts.h"
#include "codegen/kernel.h"

namespace webkiln {

/// The headers and sources of templates/cpu.
std::vector<GeneratedFile> cpu_library();

/// The sources of the library that `kernels` call.
std::vector<std::string> library_sources_for(const std::vector<Kernel>& kernels);

/// One translation unit that holds all the kernels.
std::string cpp_source(const std::vector<Kernel>& kernels);

}  // namespace webkiln
