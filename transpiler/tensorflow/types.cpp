#include "transpiler/tensorflow/types.h"

#include "transpiler/import/refuse.h"

namespace webkiln::tensorflow {

DType dtype_named(std::string_view name) {
  if (name == "DT_FLOAT" || name == "DT_DOUBLE" || name == "DT_HALF" || name == "DT_BFLOAT16") return DType::Float32;
  if (name.starts_with("DT_INT") || name.starts_with("DT_UINT")) return DType::Int32;
  if (name == "DT_BOOL") return DType::Bool;
  refuse("the type {} is not supported; only real numbers and booleans are", name);
}

}  // namespace webkiln::tensorflow
