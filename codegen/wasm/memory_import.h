#pragma once

#include <string>

// Edits of a linked wasm module that concern the memory that it imports.

namespace webkiln {

/// Adds the custom section "pages": in decimal, the least size of that memory, which JavaScript cannot ask a module.
std::string with_page_count(const std::string& module);

/// The same module, importing a shared memory. It needs no other change, since kernels keep no state of their own.
std::string with_shared_memory(const std::string& module);

}  // namespace webkiln
