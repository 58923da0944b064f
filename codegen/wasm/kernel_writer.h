#pragma once

#include "codegen/kernel.h"
#include "codegen/wasm/linker.h"

namespace webkiln::wasm {

/// Writes a kernel's statements as wasm functions, and exports its entry as `(meta, begin, end, scratch)`.
void write_kernel(Linker& linker, const Kernel& kernel);

}  // namespace webkiln::wasm
