#include "transpiler/support/reader.h"

#include <new>

namespace webkiln {

std::string File::part(std::int64_t offset, std::int64_t count) const {
  // Where sizes have 32 bits, the count would wrap.
  if (std::cmp_greater(count, std::string().max_size())) throw std::bad_alloc();
  std::string bytes(count, '\0');
  read(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

}  // namespace webkiln
