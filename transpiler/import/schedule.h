#pragma once

#include <set>
#include <string>

#include "transpiler/import/model.h"

namespace webkiln {

/// Drops the nodes that no output needs and puts each of the rest after those it reads, in subgraphs too. Nodes that
/// are already in order stay so. Returns the names that the graph reads and no node of it defines, its inputs among
/// them.
std::set<std::string> schedule(ModelGraph& graph);

}  // namespace webkiln
