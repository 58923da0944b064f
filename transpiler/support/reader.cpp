#include "transpiler/support/reader.h"

namespace webkiln {

std::string File::part(std::int64_t offset, std::int64_t count) const {
  std::string bytes(count, '\0');
  read(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

}  // namespace webkiln
