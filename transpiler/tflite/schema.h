#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "transpiler/ir/dtype.h"

// The numbers that TFLite's schema gives to fields, types and operators.

namespace webkiln::tflite {

/// The operator table's domain, for builtin and custom operators alike.
inline constexpr const char* kDomain = "tflite";

// NOLINTBEGIN(performance-enum-size): they are passed as plain numbers
struct ModelField {
  enum { Version, OperatorCodes, Subgraphs, Buffers = 4, Signatures = 7 };
};
struct CodeField {
  enum { ShortCode, CustomName, Version, Code };
};
struct GraphField {
  enum { Tensors, Inputs, Outputs, Operators };
};
struct OperatorField {
  enum { CodeIndex, Inputs, Outputs, OptionsType, Options, CustomOptions, MoreOptionsType = 11, MoreOptions };
};
struct TensorField {
  enum { Shape, Type, Buffer, Name, Quantization, IsVariable, Sparsity, ShapeSignature, ExternalBuffer = 10 };
};
struct QuantizationField {
  enum { Scales = 2, ZeroPoints, DetailsType, Axis = 6 };
};
struct SparsityField {
  enum { TraversalOrder, BlockMap, Levels };
};
struct LevelField {
  enum { Format, DenseSize, SegmentsType, Segments, IndicesType, Indices };
};
struct BufferField {
  enum { Data, Offset, Size };
};
struct SignatureField {
  enum { Inputs, Outputs, Key, Subgraph = 4 };
};
struct PortField {
  enum { Name, Tensor };
};
// NOLINTEND(performance-enum-size)

/// What an operator applies to its own result.
enum class Activation : std::uint8_t { None, Relu, ReluOfOne, Relu6, Tanh };

/// Such as "CONV_2D".
std::string builtin_name(std::int64_t code);

/// Nothing for a type that webkiln lacks.
std::optional<DType> element_type(int code);
std::string type_name(int code);

}  // namespace webkiln::tflite
