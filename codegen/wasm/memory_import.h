#pragma once

#include <string>

namespace webkiln {

/// Prepares a linked module so that one file serves with threads and without. Kernels keep no state of their own, so
/// only the import of the memory differs between the two.
///
/// The memory's least size is written in five bytes, of which it needs two. That leaves `runtime/src/pool/memory.ts`
/// the room to state a maximum, as a shared memory must, without moving anything. The custom section "pages" repeats
/// the least size in decimal, since JavaScript cannot ask a module for it.
std::string with_shareable_memory(const std::string& module);

}  // namespace webkiln
