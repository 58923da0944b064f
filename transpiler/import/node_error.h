#pragma once

#include "transpiler/support/error.h"

namespace webkiln {

/// An Error that already names its node, so that the nodes whose bodies hold that one do not claim it.
class NodeError : public Error {
 public:
  NodeError(Fault fault, std::string_view node, std::string_view op_type, std::string_view problem)
      : Error(fault, text("node \"{}\" ({}): {}", node, op_type, problem)) {}
};

}  // namespace webkiln
