// Tells codegen/wasm how Clang lays out the structs that generated code fills in. Each fact is a function that returns
// a number, which no bundle keeps. A struct that gains, loses or retypes a field then stops the build or the compiler.

#include "attention.h"
#include "block_gemm.h"
#include "depthwise.h"
#include "gemm.h"
#include "integer_gemm.h"
#include "pruned_gemm.h"
#include "winograd.h"

template <typename T>
constexpr char kKindOf = __is_same(T, bool)    ? 'b'
                         : __is_same(T, int)   ? 'i'
                         : __is_same(T, float) ? 'f'
                         : __is_pointer(T)     ? 'p'
                         : __is_class(T)       ? 's'
                                               : '?';

#define PASTED(a, b) a##b
#define NUMBERED(number) PASTED(fact_, number)
#define FACT(name, value) \
  EXPORTED(name) int NUMBERED(__COUNTER__)() { return value; }
#define RECORD(T) FACT(#T " size", sizeof(T)) FACT(#T " fields", __builtin_structured_binding_size(T))
#define FIELD(T, name)                                      \
  FACT(#T "." #name " offset", __builtin_offsetof(T, name)) \
  FACT(#T "." #name " size", sizeof(T::name))               \
  FACT(#T "." #name " kind", kKindOf<decltype(T::name)>)

using AnyCallback = Callback<>;

// clang-format off
#define OPERANDS(T) FIELD(T, input) FIELD(T, weights) FIELD(T, bias) FIELD(T, output)
#define PRODUCT(T) \
  FIELD(T, rows) FIELD(T, columns) FIELD(T, depth) FIELD(T, input_stride) FIELD(T, output_stride) \
  FIELD(T, row_blocks) FIELD(T, unit_columns) FIELD(T, patches) FIELD(T, clamp) FIELD(T, locate) FIELD(T, epilogue)

RECORD(AnyCallback) FIELD(AnyCallback, closure) FIELD(AnyCallback, function)
RECORD(Clamp) FIELD(Clamp, low) FIELD(Clamp, high)

RECORD(Patches)
FIELD(Patches, height) FIELD(Patches, width) FIELD(Patches, channels)
FIELD(Patches, output_height) FIELD(Patches, output_width) FIELD(Patches, window_height) FIELD(Patches, window_width)
FIELD(Patches, stride_y) FIELD(Patches, stride_x) FIELD(Patches, dilation_y) FIELD(Patches, dilation_x)
FIELD(Patches, pad_top) FIELD(Patches, pad_left)

RECORD(GemmOperands) OPERANDS(GemmOperands)
RECORD(Gemm) PRODUCT(Gemm) FIELD(Gemm, skips_zeros) FIELD(Gemm, decode) FIELD(Gemm, multiply_row)

RECORD(IntegerGemmOperands) OPERANDS(IntegerGemmOperands)
RECORD(IntegerGemm) PRODUCT(IntegerGemm) FIELD(IntegerGemm, has_unsigned_weights) FIELD(IntegerGemm, describe)
FIELD(IntegerGemm, rounds_input) FIELD(IntegerGemm, rounds_output) FIELD(IntegerGemm, has_known_input) FIELD(IntegerGemm, least_input)

RECORD(BlockGemmOperands) OPERANDS(BlockGemmOperands) FIELD(BlockGemmOperands, scales)
RECORD(BlockGemm) PRODUCT(BlockGemm)
FIELD(BlockGemm, zero_point) FIELD(BlockGemm, write_zero_points) FIELD(BlockGemm, write_scales)

RECORD(PrunedGemm) OPERANDS(PrunedGemm)
FIELD(PrunedGemm, rows) FIELD(PrunedGemm, columns) FIELD(PrunedGemm, depth) FIELD(PrunedGemm, input_stride)
FIELD(PrunedGemm, output_stride) FIELD(PrunedGemm, tiles) FIELD(PrunedGemm, clamp) FIELD(PrunedGemm, epilogue)

RECORD(Winograd) OPERANDS(Winograd)
FIELD(Winograd, image) FIELD(Winograd, images) FIELD(Winograd, columns) FIELD(Winograd, input_stride)
FIELD(Winograd, output_stride) FIELD(Winograd, tile_blocks) FIELD(Winograd, clamp) FIELD(Winograd, epilogue)

RECORD(Depthwise)
FIELD(Depthwise, input) FIELD(Depthwise, filter) FIELD(Depthwise, bias) FIELD(Depthwise, output)
FIELD(Depthwise, scales) FIELD(Depthwise, image) FIELD(Depthwise, clamp) FIELD(Depthwise, epilogue)

RECORD(AttentionOperands)
FIELD(AttentionOperands, query) FIELD(AttentionOperands, key) FIELD(AttentionOperands, value)
FIELD(AttentionOperands, output)
RECORD(Attention)
FIELD(Attention, queries) FIELD(Attention, keys) FIELD(Attention, depth) FIELD(Attention, value_depth)
FIELD(Attention, query_stride) FIELD(Attention, key_stride) FIELD(Attention, value_stride)
FIELD(Attention, output_stride) FIELD(Attention, zero_masked_rows) FIELD(Attention, batches) FIELD(Attention, group)
FIELD(Attention, parts) FIELD(Attention, scale) FIELD(Attention, locate) FIELD(Attention, see) FIELD(Attention, score)
    // clang-format on
