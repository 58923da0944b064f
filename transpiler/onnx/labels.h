#pragma once

#include "transpiler/import/model.h"
#include "transpiler/ir/graph.h"

// What the ports of a classical model need to know of the nodes between them.

namespace webkiln {

/// Tells each input of strings all those that the model's encoders look for. Nothing can tell any two others apart.
void list_input_strings(Model& model);

/// By the name of each value that a ZipMap gives, the keys of its maps.
std::map<std::string, std::vector<Label>> zipped_labels(const ModelGraph& graph);

}  // namespace webkiln
