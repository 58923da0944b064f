#include "transpiler/tensorflow/table.h"

#include <cctype>

#include "transpiler/tensorflow/families.h"
#include "transpiler/tensorflow/types.h"

namespace webkiln::tensorflow {
namespace {

/// `lowering`, on a node whose attributes that cannot change its result count as read. Any other that the lowering
/// leaves unread refuses the compile.
Lowering ignoring_annotations(Lowering lowering) {
  return [lower = std::move(lowering)](Builder& b, const Call& call) {
    // TensorFlow capitalises the attributes that restate the types and the number of the inputs, such as T and N.
    for (const auto& [name, value] : call.attributes) {
      if (!name.empty() && std::isupper(static_cast<unsigned char>(name.front())) != 0) call.ignore({name});
    }
    // More types, of which TensorFlow.js has one of each kind, and more counts and shapes that the inputs tell.
    call.ignore({"dtype", "element_dtype", "index_type", "out_type", "output_type", "shape_type", "element_shape",
                 "num_args", "num_elements", "num_host_args", "num_split", "shape"});
    // Where and how fast to run, and what to keep for training.
    call.ignore({"clear_after_read", "config", "config_proto", "executor_type", "exponential_avg_factor", "grad_a",
                 "grad_b", "grad_x", "grad_y", "identical_element_shapes", "parallel_iterations", "sorted",
                 "tensor_array_name", "use_cudnn_on_gpu"});
    // What to do about bad inputs, which reject the run whatever these say.
    call.ignore({"bad_indices_policy", "incompatible_shape_error", "message", "resize_if_index_out_of_bounds",
                 "summarize", "validate_indices"});
    return lower(b, call);
  };
}

const std::map<std::string, Lowering>& lowerings() {
  static const auto by_type = [] {
    std::map<std::string, Lowering> all;
    for (const auto family : {arithmetic_operators, control_operators, list_operators, movement_operators,
                              selection_operators, slicing_operators, window_operators}) {
      for (const Operator& row : family()) all.emplace(row.type, row.lower);
    }
    return all;
  }();
  return by_type;
}

}  // namespace

OperatorSet tensorflow_operators() {
  OperatorSet operators;
  for (const auto& [type, lower] : lowerings()) operators.add({{type, ignoring_annotations(lower), kDomain}});
  return operators;
}

Lowering borrowed(const std::string& type, decltype(Call::attributes) attributes) {
  return [type, lower = lowerings().at(type), attributes = std::move(attributes)](Builder& b, const Call& call) {
    Call renamed = call;
    renamed.type = type;
    renamed.attributes.insert(attributes.begin(), attributes.end());
    Results results = lower(b, renamed);
    call.adopt_reads(renamed);
    return results;
  };
}

}  // namespace webkiln::tensorflow
