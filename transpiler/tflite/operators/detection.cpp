// The end of an SSD: from offsets against anchors, and scores, to a fixed number of detections.

#include <cmath>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/selection.h"
#include "transpiler/tflite/operators/families.h"

namespace webkiln::tflite {
namespace {

/// Vectors of one length.
struct Detections {
  Value anchors;
  Value classes;
  Value scores;
  /// What is reported as their number.
  Dim count;
};

class PostProcess {
 public:
  PostProcess(Builder& b, const Call& call)
      : b_(b), call_(call), most_(count_option("max_detections")), boxes_(decoded_boxes()), scores_(class_scores()) {}

  Results lower() {
    const std::int64_t classes_each = count_option("max_classes_per_detection");
    const std::int64_t most_in_class = std::min(count_option("detections_per_class", 100), most_);
    const Detections found =
        call_.flag("use_regular_nms") ? for_each_class(most_in_class) : for_best_class(classes_each);
    const Dim rows = most_ * classes_each;
    const auto padded = [&](Value value) {
      const Shape& shape = b_.shape(value);
      const Shape none(shape.size(), 0);
      const Value full = pad(b_, value, none, replaced(none, 0, rows - shape[0]));
      return reshape(b_, convert(b_, full, DType::Float32), joined({{1, rows}, part(shape, 1)}));
    };
    return {padded(take(b_, boxes_, found.anchors, 0)), padded(found.classes), padded(found.scores),
            filled(b_, {1}, cast(DType::Float32, found.count))};
  }

 private:
  [[nodiscard]] std::int64_t count_option(std::string_view name, std::optional<std::int64_t> fallback = {}) const {
    constexpr std::int64_t kMost = 1 << 16;
    const std::int64_t count = call_.integer(name, fallback);
    if (count < 1 || count > kMost) refuse("\"{}\" is {}, but must be 1 to {}", name, count, kMost);
    return count;
  }

  /// Some converters write a whole number as an integer.
  [[nodiscard]] double real_option(std::string_view name) const {
    const auto* whole = std::get_if<std::int64_t>(call_.find(name));
    return whole != nullptr ? static_cast<double>(*whole) : call_.real(name);
  }

  /// [anchors, 4] as (top, left, bottom, right), from offsets and anchors that are (y, x, height, width).
  [[nodiscard]] Value decoded_boxes() const {
    const Value offsets = convert(b_, ranked_input(b_, call_, 0, 3), DType::Float32);
    const Shape& shape = b_.shape(offsets);
    unify(b_, shape[0], 1, "the number of images and 1");
    b_.require(is_less(3, shape[2]), "a box needs 4 numbers, but has {}", {shape[2]});
    const Value anchors = convert(b_, shaped_input(b_, call_, 2, {shape[1], 4}, "the anchors"), DType::Float32);
    return b_.map({shape[1], 4}, [&](const Index& index) {
      const Dim axis = mod(index[1], 2);
      const auto offset = [&](int first, std::string_view along_y, std::string_view along_x) {
        return b_.load(offsets, Index{0, index[0], axis + first}) /
               select(equal(axis, 0), real_option(along_y), real_option(along_x));
      };
      const Expr size = b_.load(anchors, Index{index[0], axis + 2});
      const Expr centre = offset(0, "y_scale", "x_scale") * size + b_.load(anchors, Index{index[0], axis});
      return centre + exp(offset(2, "h_scale", "w_scale")) * size * select(less(index[1], 2), -0.5, 0.5);
    });
  }

  /// [anchors, classes], without a first class for the background.
  [[nodiscard]] Value class_scores() const {
    const Value all = convert(b_, ranked_input(b_, call_, 1, 3), DType::Float32);
    const Dim listed = b_.shape(all)[2];
    const Dim classes = count_option("num_classes");
    b_.require(max(is_equal(listed, classes), is_equal(listed, classes + 1)), "there are scores for {} classes, not {}",
               {listed, classes});
    return slice(b_, reshape(b_, all, {b_.shape(boxes_)[0], listed}), 1, listed - classes, classes);
  }

  /// The rows (0, class, anchor) that survive, from scores [classes, anchors].
  [[nodiscard]] Value suppress(Value scores, std::int64_t most) const {
    const auto limit = [&](double value) { return filled(b_, {}, number(DType::Float32, value)); };
    // A score that equals the threshold passes.
    const float threshold = std::nextafter(static_cast<float>(real_option("nms_score_threshold")), -INFINITY);
    return suppress_boxes(b_, reshape(b_, boxes_, inserted(b_.shape(boxes_), 0, 1)),
                          reshape(b_, scores, inserted(b_.shape(scores), 0, 1)),
                          {.most_boxes = limit(static_cast<double>(most)),
                           .most_overlap = limit(real_option("nms_iou_threshold")),
                           .least_score = limit(threshold)});
  }

  [[nodiscard]] Value column(Value rows, int which, const Dim& count) const {
    return b_.map({count}, [&](const Index& index) { return b_.load(rows, Index{index[0], which}); });
  }

  /// Anchors compete by their best score, and each survivor reports its best few classes.
  [[nodiscard]] Detections for_best_class(std::int64_t classes_each) const {
    const Value kept = suppress(move_axis(b_, reduce_axes(b_, Op::Max, scores_, {1}, true), 1, 0), most_);
    const Dim count = min(b_.shape(kept)[0], most_);
    const Value anchors = column(kept, 2, count);
    const Dim reported = min(Dim(classes_each), b_.shape(scores_)[1]);
    const auto [scores, classes] = top_k(b_, take(b_, scores_, anchors, 0), 1, reported);
    const auto in_rows = [&](Value value) {
      return reshape(b_, pad(b_, value, {0, 0}, {0, classes_each - reported}), {count * classes_each});
    };
    return {in_rows(expand(b_, reshape(b_, anchors, {count, 1}), {count, reported})), in_rows(classes), in_rows(scores),
            count};
  }

  /// Each class is suppressed by itself, and the best of all the survivors are reported.
  [[nodiscard]] Detections for_each_class(std::int64_t most_in_class) const {
    const Value kept = suppress(move_axis(b_, scores_, 1, 0), most_in_class);
    const Dim survivors = b_.shape(kept)[0];
    const Value scores = b_.map({survivors}, [&](const Index& index) {
      return b_.load(scores_, std::vector{b_.load(kept, Index{index[0], 2}), b_.load(kept, Index{index[0], 1})});
    });
    const Dim count = min(survivors, most_);
    const TopK best = top_k(b_, scores, 0, count);
    const Value rows = take(b_, kept, best.positions, 0);
    return {column(rows, 2, count), column(rows, 1, count), best.values, count};
  }

  Builder& b_;
  const Call& call_;
  std::int64_t most_;
  Value boxes_;
  Value scores_;
};

Results lower_post_process(Builder& b, const Call& call) { return PostProcess(b, call).lower(); }

}  // namespace

Rows detection_operators() { return {{"TFLite_Detection_PostProcess", lower_post_process}}; }

}  // namespace webkiln::tflite
