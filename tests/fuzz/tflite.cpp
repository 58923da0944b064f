// TFLite models, and archives of them.

#include "tests/fuzz/harness.h"
#include "transpiler/ir/verify.h"
#include "transpiler/tflite/import.h"

void webkiln::fuzz(std::string_view input) { verify(import_tflite(holding("model.tflite", input), "model.tflite")); }
