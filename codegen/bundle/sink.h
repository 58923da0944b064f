#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace webkiln {

/// Takes each file of a bundle once, whole. A file comes after those that it names.
using Sink = std::function<void(const std::string& name, std::string_view contents)>;

}  // namespace webkiln
