#include "transpiler/onnx/element_type.h"

#include <array>
#include <optional>

#include "transpiler/support/error.h"

namespace webkiln {
namespace {

struct ElementType {
  std::optional<DType> dtype;
  /// ONNX's name for a type that has no DType.
  std::string_view name;
};

/// Indexed by TensorProto.DataType.
constexpr std::array<ElementType, 27> kElementTypes{{
    {{}, "undefined"},      {DType::Float32},  {DType::UInt8},       {DType::Int8},          {DType::UInt16},
    {DType::Int16},         {DType::Int32},    {DType::Int64},       {{}, "string"},         {DType::Bool},
    {DType::Float16},       {DType::Float64},  {DType::UInt32},      {DType::UInt64},        {{}, "complex64"},
    {{}, "complex128"},     {DType::BFloat16}, {{}, "float8e4m3fn"}, {{}, "float8e4m3fnuz"}, {{}, "float8e5m2"},
    {{}, "float8e5m2fnuz"}, {DType::UInt4},    {DType::Int4},        {{}, "float4e2m1"},     {{}, "float8e8m0"},
    {{}, "uint2"},          {{}, "int2"},
}};

}  // namespace

std::variant<DType, Unusable> element_type(std::int64_t code) {
  if (code < 0 || code >= std::ssize(kElementTypes))
    return Unusable{text("{} is not one of ONNX's element types", code)};
  const ElementType& type = kElementTypes[code];
  if (type.dtype) return *type.dtype;
  return Unusable{
      text("the element type {} is not supported; use booleans, integers, or floats of 16 bits or more", type.name)};
}

DType dtype_from_code(std::int64_t code) {
  const auto type = element_type(code);
  if (const auto* unusable = std::get_if<Unusable>(&type)) refuse("{}", unusable->reason);
  return std::get<DType>(type);
}

int code_of(DType type) {
  int code = 0;
  while (kElementTypes.at(code).dtype != type) ++code;
  return code;
}

}  // namespace webkiln
