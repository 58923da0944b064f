#pragma once

#include "transpiler/import/model.h"
#include "transpiler/import/options.h"

namespace webkiln {

/// Lowers a model that has been read, from whichever format. `operators` are the format's own; the custom operators of
/// `options` join them here.
Graph import_model(Model model, OperatorSet operators, const ImportOptions& options);

}  // namespace webkiln
