#include "transpiler/import/unread.h"

#include "transpiler/support/strings.h"

namespace webkiln {

void refuse_unread(const Call& call) {
  std::vector<std::string> unread;
  for (const auto& [name, value] : call.attributes) {
    // Tools keep their own notes under names that start with an underscore.
    if (!call.attributes_read.contains(name) && !name.starts_with('_')) {
      unread.push_back(text("the attribute \"{}\"", name));
    }
  }
  for (std::size_t position = 0; position < call.inputs.size(); ++position) {
    if (call.has_input(position) && !call.inputs_read.contains(position)) unread.push_back(text("input {}", position));
  }
  if (unread.empty()) return;
  refuse("{} {} not supported; export the model without {}, or supply the operator with --ops", join(unread, " and "),
         unread.size() == 1 ? "is" : "are", unread.size() == 1 ? "it" : "them");
}

}  // namespace webkiln
