// ONNX models in the text syntax.

#include "tests/fuzz/harness.h"
#include "transpiler/ir/verify.h"
#include "transpiler/onnx/import.h"

void webkiln::fuzz(std::string_view input) { verify(import_onnx(holding("model.onnxtxt", input), "model.onnxtxt")); }
