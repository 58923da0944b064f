#pragma once

#include "transpiler/import/call.h"

namespace webkiln::tensorflow {

/// Whether the "data_format" puts the channels on axis 1.
bool is_channels_first(const Call& call);

/// Applies the "fused_ops" of a convolution or a product, whose arguments start at input 2.
Value apply_fused_ops(Builder& b, const Call& call, Value source);

}  // namespace webkiln::tensorflow
