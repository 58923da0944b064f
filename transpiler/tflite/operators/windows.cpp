#include "transpiler/tflite/operators/windows.h"

#include "transpiler/builder/movement.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/windows.h"

namespace webkiln::tflite {

Value image_input(Builder& b, const Call& call, std::size_t position, int rank) {
  return move_axis(b, ranked_input(b, call, position, rank, Elements::Floats), rank - 1, 1);
}

Value channels_last(Builder& b, Value image) { return move_axis(b, image, 1, b.rank(image) - 1); }

Slides slides_of(Builder& b, const Call& call, const Shape& extents, const Shape& sizes) {
  Sliding sliding{.padding = call.flag("is_valid_padding") ? Padding::Explicit : Padding::SameMoreAfter};
  for (const char axis : std::string_view("zyx").substr(3 - sizes.size())) {
    sliding.strides.push_back(call.integer(text("stride_{}", axis)));
    sliding.dilations.push_back(call.integer(text("dilation_{}", axis), 1));
  }
  return slides_over(b, sliding, extents, sizes);
}

}  // namespace webkiln::tflite
