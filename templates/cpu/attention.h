#pragma once

#include "panel.h"

struct AttentionOperands {
  const float* query;
  const float* key;
  const float* value;
  float* output;
};

/// A unit is a block of one batch's queries.
struct Attention {
  int queries, keys, depth, value_depth;
  int query_stride, key_stride, value_stride, output_stride;
  bool zero_masked_rows;
  Callback<int, AttentionOperands&> locate;
  /// Scales and masks one query's scores in place: (batch, query, scores).
  Callback<int, int, float*> score = {};
};

EXPORTED("run_attention")
void run_attention(const Attention& attention, int begin, int end, float* scratch);
