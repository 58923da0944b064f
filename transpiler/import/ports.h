#pragma once

#include <vector>

#include "transpiler/import/model.h"
#include "transpiler/import/options.h"

// A model's inputs and outputs, whatever its file format.

namespace webkiln {

/// Whether a dimension's name, such as "?", says nothing of which other axes are equal to it.
bool is_placeholder(const std::string& name);

/// Throws a usage Error for an option that names no input or dynamic dimension among `inputs`.
void check_pinned_names(const std::vector<Declaration>& inputs, const ImportOptions& options);

/// Makes each declaration an input of the graph, or the constant that the options give for it.
///
/// Axes of one name share a symbol across inputs. Exporters also repeat a name within one input, as for height and
/// width, and use placeholders such as "?": those axes are independent.
std::vector<Operand> declare_inputs(Builder& b, const std::vector<Declaration>& inputs, ImportOptions options);

void declare_output(Builder& b, const Declaration& output, const Operand& operand);

}  // namespace webkiln
