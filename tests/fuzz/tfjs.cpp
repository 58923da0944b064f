// TensorFlow.js graph models: model.json and a shard.

#include "tests/fuzz/harness.h"
#include "transpiler/ir/verify.h"
#include "transpiler/tfjs/import.h"

void webkiln::fuzz(std::string_view input) {
  const FilePair files(input);
  MemoryReader reader = holding("model.json", files.json);
  reader.add("shard.bin", files.companion);
  verify(import_tfjs(reader, "model.json"));
}
