#include "codegen/bundle/file_names.h"

#include <algorithm>

#include "transpiler/support/error.h"
#include "transpiler/support/hash.h"

namespace webkiln {

std::string name_by_content(std::string_view name, std::string_view contents) {
  const std::size_t extension = std::min(name.rfind('.'), name.size());
  return text("{}.{}{}", name.substr(0, extension), content_hash(contents).substr(0, kNameDigits),
              name.substr(extension));
}

}  // namespace webkiln
