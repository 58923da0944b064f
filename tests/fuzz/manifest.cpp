// Manifests of custom operators, each with a model that uses it.

#include "tests/fuzz/harness.h"
#include "transpiler/custom/custom_operators.h"
#include "transpiler/ir/verify.h"
#include "transpiler/onnx/import.h"

void webkiln::fuzz(std::string_view input) {
  const FilePair files(input);
  MemoryReader reader = holding("kernel", "// Nothing here compiles a kernel.\n");
  reader.add("ops.json", files.json);
  reader.add("model.onnxtxt", files.companion);
  const ImportOptions options{.custom_operators = read_custom_operators(reader, "ops.json")};
  verify(import_onnx(reader, "model.onnxtxt", options));
}
