#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/guards.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/limits.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/onnx/operators/attention/grouped_cache.h"
#include "transpiler/onnx/operators/attention/heads.h"
#include "transpiler/onnx/operators/families.h"

// ONNX Runtime's GroupQueryAttention. A position counts a sequence's tokens from its very first.

namespace webkiln {
namespace {

constexpr std::size_t kPastKey = 3;
constexpr std::size_t kLastPositions = 5;
constexpr std::size_t kTotalLength = 6;
constexpr std::size_t kCosines = 7;
constexpr std::size_t kSines = 8;
constexpr std::size_t kPositions = 9;
constexpr std::size_t kBias = 10;
constexpr std::size_t kSinks = 11;
constexpr std::size_t kKeyScale = 12;
constexpr std::size_t kQueryNorm = 14;
constexpr std::size_t kKeyNorm = 15;
constexpr std::size_t kQueryLengths = 16;

struct Heads {
  Value query;
  Value key;
  Value value;
};

Heads grouped_heads(Builder& b, const Call& call) {
  const std::int64_t queries = call.integer("num_heads");
  const std::int64_t shared = call.integer("kv_num_heads");
  if (queries < 1 || shared < 1) refuse("the numbers of heads are {} and {}, but must be positive", queries, shared);
  const auto heads = [&](std::size_t position, std::int64_t count) {
    return split_heads(b, ranked_input(b, call, position, 3), count);
  };
  if (call.has_input(1)) return {heads(0, queries), heads(1, shared), heads(2, shared)};
  const Value all = heads(0, queries + 2 * shared);
  return {slice(b, all, 1, 0, queries), slice(b, all, 1, queries, shared), slice(b, all, 1, queries + shared, shared)};
}

/// The keys or the values: the cache to hand back, and the rows to attend to.
struct Cached {
  Value present;
  Value attended;
};

class GroupedAttention {
 public:
  GroupedAttention(Builder& b, const Call& call)
      : b_(b),
        call_(call),
        heads_(grouped_heads(b, call)),
        batch_(b.shape(heads_.query)[0]),
        length_(b.shape(heads_.query)[2]),
        new_rows_(unify(b, b.shape(heads_.key)[2], b.shape(heads_.value)[2], "the numbers of keys and of values")),
        total_(integer_input(b, call, kTotalLength, {.low = 0})),
        is_causal_(call.flag("causal", true)),
        window_(std::min(call.integer("local_window_size", -1), kMaxElements)),
        slides_(call.flag("sliding_window_cache")) {
    check_arguments();
  }

  Results lower() const {
    const Value query = rotated(normalized(heads_.query, kQueryNorm, "q_norm_epsilon"));
    const Cached keys = cached(rotated(normalized(heads_.key, kKeyNorm, "k_norm_epsilon")), 0, "k_quant_type");
    const Cached values = cached(heads_.value, 1, "v_quant_type");
    std::optional<Value> bias;
    if (call_.has_input(kBias)) {
      const Value given = ranked_input(b_, call_, kBias, 4);
      common_type(b_, {query, given});
      bias = expand(b_, given, replaced(b_.shape(query), 3, b_.shape(given)[3]));
    }
    const Value scores =
        attention_scores(b_, call_, query, keys.attended,
                         [&](const Expr& raw, const Index& index, const Shape&) { return score_at(raw, index, bias); });
    Value output = merge_heads(b_, weighted_values(b_, softmax_with_sink(scores), values.attended));
    // The window counts the query's own position, so one of 0 holds no key at all.
    if (window_ == 0) output = filled(b_, b_.shape(output), number(b_.type(output), 0));
    return {output, keys.present, values.present};
  }

 private:
  void check_arguments() const {
    if (call_.flag("qk_output")) refuse("\"qk_output\" is not supported; export the model without that option");
    if (!is_causal_ && window_ >= 0) refuse("local_window_size must be -1 when causal is 0");
    if (call_.has_input(kQueryNorm) != call_.has_input(kKeyNorm)) {
      refuse("q_norm_weight and k_norm_weight must be given together");
    }
    unify(b_, element_count(b_.shape(call_.input(kLastPositions))), batch_, "the entries of seqlens_k and the batch");
    require_between(b_, call_.input(kLastPositions), -1, total_ - 1, "an entry of seqlens_k");
    if (call_.has_input(kQueryLengths)) {
      const Value lengths = shaped_input(b_, call_, kQueryLengths, {batch_}, "query_seqlens");
      require_between(b_, lengths, 0, length_, "an entry of query_seqlens");
    }
    b_.require(max(is_equal(new_rows_, length_), is_equal(new_rows_, 0)),
               "{} queries need as many new keys or none, not {}", {length_, new_rows_});
    if (!slides_) return;
    if (window_ < 1) refuse("sliding_window_cache needs a positive local_window_size");
    b_.require(is_less(window_ - 1, past_rows()), "a cache of {} rows cannot hold a window of {}",
               {past_rows(), window_});
  }

  [[nodiscard]] Dim past_rows() const { return b_.shape(ranked_input(b_, call_, kPastKey, 4))[2]; }

  /// The tokens of a sequence so far, this step's among them.
  [[nodiscard]] Expr token_count(const Dim& sequence) const {
    const Value last = call_.input(kLastPositions);
    return cast(DType::Int32, b_.load(last, unflatten(sequence, b_.shape(last)))) + 1;
  }

  /// How many of this step's rows are not padding, as far as query_seqlens tells.
  [[nodiscard]] Expr query_count(const Dim& sequence) const {
    if (!call_.has_input(kQueryLengths)) return length_;
    return clamp(cast(DType::Int32, b_.load(call_.input(kQueryLengths), Index{sequence})), 0, length_);
  }

  [[nodiscard]] Expr first_position(const Dim& sequence) const {
    return max(token_count(sequence) - query_count(sequence), 0);
  }

  /// A row of padding stands where the last token does.
  [[nodiscard]] Expr unpadded_position(const Dim& sequence, const Dim& step) const {
    return min(first_position(sequence) + step, max(token_count(sequence) - 1, 0));
  }

  /// The tokens whose keys came before this step. A layer that shares another's cache adds none of its own.
  [[nodiscard]] Expr earlier_count(const Dim& sequence) const {
    if (new_rows_ == length_) return first_position(sequence);
    return select(equal(new_rows_, 0), max(token_count(sequence), 0), first_position(sequence));
  }

  /// The position of the past cache's first row.
  [[nodiscard]] Expr cache_start(const Dim& sequence) const {
    return slides_ ? evicted_count(earlier_count(sequence), past_rows(), window_) : Expr(0);
  }

  [[nodiscard]] Value normalized(Value heads, std::size_t weights, std::string_view own_epsilon) const {
    const double epsilon = call_.real(own_epsilon, call_.real("qk_norm_epsilon", 1e-6));
    if (!call_.has_input(weights)) return heads;
    const Value scale = shaped_input(b_, call_, weights, {b_.shape(heads)[3]}, "the norm's weight");
    return layer_norm(b_, heads, {.first_axis = 3, .epsilon = epsilon, .centered = false, .scale = scale});
  }

  [[nodiscard]] Value rotated(Value heads) const {
    const bool interleaved = call_.flag("rotary_interleaved");
    if (!call_.flag("do_rotary")) {
      call_.ignore_inputs({kCosines, kSines, kPositions});
      return heads;
    }
    const Value positions = b_.map({batch_, b_.shape(heads)[2]}, [&](const Index& index) {
      if (call_.has_input(kPositions)) {
        return load_broadcast(b_, call_.input(kPositions), index, {batch_, length_});
      }
      // Padding may reach past the end of the tables.
      return call_.has_input(kQueryLengths) ? unpadded_position(index[0], index[1])
                                            : first_position(index[0]) + index[1];
    });
    const Value cosines = gather(b_, ranked_input(b_, call_, kCosines, 2), positions, 0);
    const Value sines = gather(b_, ranked_input(b_, call_, kSines, 2), positions, 0);
    return rotate_heads(b_, heads, cosines, sines, interleaved);
  }

  /// `which` is 0 for the keys and 1 for the values.
  [[nodiscard]] Cached cached(Value heads, std::size_t which, std::string_view quantization) const {
    const CacheFormat format(b_, call_, quantization, kKeyScale + which, b_.shape(heads));
    const Value current = format.encoded(heads);
    std::optional<Value> past;
    if (call_.has_input(kPastKey + which) || slides_) {
      const Dim& rows = b_.shape(ranked_input(b_, call_, kPastKey + which, 4))[2];
      past = shaped_input(b_, call_, kPastKey + which, replaced(b_.shape(current), 2, rows), "the cache");
      common_type(b_, {*past, current});
    }
    const PerSequence added = [&](const Dim& sequence) {
      return call_.has_input(kQueryLengths) ? min(query_count(sequence), new_rows_) : Expr(new_rows_);
    };
    const PerSequence kept = [&](const Dim& sequence) {
      return slides_ ? earlier_count(sequence) - cache_start(sequence) : earlier_count(sequence);
    };
    // A step may need rows that it then evicts, so a windowed cache is first given room for all of it.
    const Dim capacity = slides_ ? past_rows() + new_rows_ : max(total_, past ? past_rows() : total_);
    const Value written = write_cache(b_, past, current, kept, added, capacity);
    return {.present = slides_ ? after_eviction(written) : written, .attended = format.decoded(written)};
  }

  [[nodiscard]] Value after_eviction(Value written) const {
    const Shape& shape = b_.shape(written);
    return b_.map(replaced(shape, 2, past_rows()), [&](const Index& index) {
      std::vector<Expr> from = as_exprs(index);
      from[2] = evicted_count(token_count(index[0]), past_rows(), window_) - cache_start(index[0]) + index[2];
      return branch(within(from[2], shape[2]), b_.load(written, from), number(b_.type(written), 0));
    });
  }

  [[nodiscard]] Expr score_at(const Expr& raw, const Index& index, std::optional<Value> bias) const {
    Expr score = soft_capped(call_, raw);
    const Expr key = cache_start(index[0]) + index[3];
    if (bias) {
      std::vector<Expr> position = as_exprs(index);
      position[3] = key;
      score = score + branch(less(key, b_.shape(*bias)[3]), b_.load(*bias, position), 0.0);
    }
    if (!is_causal_) return masked(score, less(key, max(token_count(index[0]), 1)));
    const Expr age = unpadded_position(index[0], index[2]) - key;
    return masked(score, window_ > 0 ? within(age, window_) : less_equal(0, age));
  }

  /// Softmax, with one more logit for each head that takes weight but has no value.
  [[nodiscard]] Value softmax_with_sink(Value scores) const {
    if (call_.integer("smooth_softmax", -1) != 1 && !call_.has_input(kSinks)) return softmax(b_, scores, 3);
    const Shape& shape = b_.shape(scores);
    const Value sinks = b_.map(replaced(shape, 3, 1), [&](const Index& index) {
      return call_.has_input(kSinks) ? load_broadcast(b_, call_.input(kSinks), {index[1]}, {shape[1]})
                                     : number(b_.type(scores), 0);
    });
    return slice(b_, softmax(b_, concat(b_, {scores, sinks}, 3), 3), 3, 0, shape[3]);
  }

  Builder& b_;
  const Call& call_;
  Heads heads_;
  Dim batch_;
  Dim length_;
  Dim new_rows_;
  Dim total_;
  bool is_causal_;
  std::int64_t window_;
  bool slides_;
};

Results lower_group_query_attention(Builder& b, const Call& call) { return GroupedAttention(b, call).lower(); }

}  // namespace

Operators grouped_attention_operators() {
  return {{"GroupQueryAttention", lower_group_query_attention, kMicrosoftDomain}};
}

}  // namespace webkiln
