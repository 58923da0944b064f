// TensorFlow.js graph models: model.json and a shard.

#include "tests/fuzz/harness.h"
#include "transpiler/ir/verify.h"
#include "transpiler/tfjs/import.h"

void webkiln::fuzz(std::string_view input) {
  const FilePair files(input);
  as_file("shard.bin", files.companion);
  verify(import_tfjs(as_file("model.json", files.json)));
}
