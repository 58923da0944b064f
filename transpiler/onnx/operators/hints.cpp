#include "transpiler/onnx/operators/hints.h"

#include <algorithm>

namespace webkiln {
namespace {

struct Harmless {
  std::string_view attribute;
  /// None stands for every operator.
  std::vector<std::string_view> operators;
};

/// Attributes whose every value allows the result that the lowering gives.
bool is_harmless(std::string_view type, std::string_view attribute) {
  static const std::vector<Harmless> list = {
      // Hints about memory and speed.
      {"consumed_inputs", {}},
      {"output_sequence", {"GRU", "LSTM", "RNN"}},
      {"chunk_size", {"LinearAttention"}},
      {"nodes_hitrates", {}},
      {"nodes_hitrates_as_tensor", {}},
      // The precision of steps that are computed in Float32 or wider anyway.
      {"stash_type", {}},
      {"softmax_precision", {"Attention"}},
      // They concern floats of 8 bits, which are refused.
      {"saturate", {"Cast", "CastLike", "QuantizeLinear"}},
      {"round_mode", {"Cast", "CastLike"}},
      // They repeat what the inputs' types and shapes say, or permit what is always done.
      {"broadcast", {}},
      {"spatial", {"BatchNormalization"}},
      {"type", {"Optional"}},
      {"dtype", {"SequenceEmpty"}},
      {"sorted", {"TopK"}},
      {"is_packed_batching", {"RotaryEmbedding"}},
      // They say how the model was trained.
      {"is_test", {"BatchNormalization", "Dropout"}},
      {"ratio", {"Dropout"}},
      {"training_mode", {"MatMulBnb4"}},
      {"multi_class", {"LinearClassifier"}},
  };
  return std::ranges::any_of(list, [&](const Harmless& entry) {
    return entry.attribute == attribute && (entry.operators.empty() || std::ranges::count(entry.operators, type) > 0);
  });
}

}  // namespace

void ignore_hints(const Call& call) {
  for (const auto& [name, value] : call.attributes) {
    if (is_harmless(call.type, name)) call.ignore({name});
  }
}

}  // namespace webkiln
