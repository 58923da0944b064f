#pragma once

#include <string>
#include <vector>

#include "codegen/artifacts.h"
#include "codegen/kernel.h"
#include "codegen/tools.h"

namespace webkiln {

/// The headers and sources of templates/cpu.
std::vector<GeneratedFile> cpu_library();

/// The sources of the library that `kernels` call.
std::vector<std::string> library_sources_for(const std::vector<Kernel>& kernels);

/// One translation unit that holds all the kernels.
std::string cpp_source(const std::vector<Kernel>& kernels);

/// Builds each variant of `source`, links it with the `library` sources, and gives the binaries.
std::vector<std::string> build_with_library(const Tools& tools, Backend backend, const std::string& source,
                                            const std::vector<std::string>& library, std::vector<Variant> variants);

}  // namespace webkiln
