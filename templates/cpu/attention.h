#pragma once

#include "panel.h"

struct AttentionOperands {
  const float* query;
  const float* key;
  const float* value;
  float* output;
};

struct Attention {
  int queries, keys, depth, value_depth;
  int query_stride, key_stride, value_stride, output_stride;
  bool zero_masked_rows;
  /// Each `group` of the `batches` has the same keys and values.
  int batches, group;
  /// How many parts `run_attention_parts` cuts a query's keys into.
  int parts;
  /// A positive factor of every score, which is applied after `score`.
  float scale;
  Callback<int, AttentionOperands&> locate;
  /// Gives the first key that a query sees, and the end of them: (batch, query, both).
  Callback<int, int, int*> see = {};
  /// Scales and masks some of a query's scores in place: (batch, query, first key, end, the scores of all keys).
  /// Each end is a multiple of kWideLanes, or the end of all keys.
  Callback<int, int, int, int, float*> score = {};
};

/// A unit is a block of one batch's queries. Those of a group come together, so that they share its packed keys.
EXPORTED("run_attention")
void run_attention(const Attention& attention, int begin, int end, float* scratch);

/// A unit is one part of the keys, for one query of each batch of a group. The output is as `new_parts` in
/// codegen/attention_parts.h states it, and `output_stride` is its width. Of the scratch it uses only the scores.
EXPORTED("run_attention_parts")
void run_attention_parts(const Attention& attention, int begin, int end, float* scratch);
