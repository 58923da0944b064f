// The .pb files of `check --data` and `--const`.

#include "tests/fuzz/harness.h"
#include "transpiler/onnx/import.h"

void webkiln::fuzz(std::string_view input) { read_tensor_proto(holding("tensor.pb", input), "tensor.pb"); }
