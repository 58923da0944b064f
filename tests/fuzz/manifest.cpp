// Manifests of custom operators, each with a model that uses it.

#include "tests/fuzz/harness.h"
#include "transpiler/custom/custom_operators.h"
#include "transpiler/ir/verify.h"
#include "transpiler/onnx/import.h"

void webkiln::fuzz(std::string_view input) {
  const FilePair files(input);
  as_file("kernel", "// Nothing here compiles a kernel.\n");
  const ImportOptions options{.custom_operators = read_custom_operators(as_file("ops.json", files.json))};
  verify(import_onnx(as_file("model.onnxtxt", files.companion), options));
}
