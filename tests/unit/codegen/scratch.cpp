#include "templates/cpu/scratch.h"

#include <catch2/catch_test_macros.hpp>

#include "transpiler/ir/dim.h"

namespace webkiln {

namespace layout = cpu::scratch_layout;

TEST_CASE("the scratch memory reserved for symbolic sizes is what the library divides once they are known") {
  const Dim a = Dim::symbol(0, "a");
  const Dim b = Dim::symbol(1, "b");
  for (const int x : {1, 4, 29, 31, 200}) {
    for (const int y : {1, 7, 16, 513}) {
      CAPTURE(x, y);
      const auto bound = [&](const Dim& size) {
        return evaluate(size, [&](const Atom& s) { return s.id == 0 ? x : y; });
      };
      CHECK(bound(layout::Gemm<Dim>(a, b, {true, true, true}).size) ==
            layout::Gemm<int>(x, y, {true, true, true}).size);
      CHECK(bound(layout::IntegerGemm<Dim>(a, b, 2, 32).size) == layout::IntegerGemm<int>(x, y, 2, 32).size);
      CHECK(bound(layout::Winograd<Dim>(a, b, 36).size) == layout::Winograd<int>(x, y, 36).size);
      CHECK(bound(layout::Attention<Dim>(a, b, b, 16).size) == layout::Attention<int>(x, y, y, 16).size);
      CHECK(bound(layout::Depthwise<Dim>(a, b, 6, {3, 5, 2, 2, 1}).size) ==
            layout::Depthwise<int>(x, y, 6, {3, 5, 2, 2, 1}).size);
    }
  }
}

TEST_CASE("scratch memory has room for each of its parts") {
  // 10 patches of 27 floats lie 28 + 12 apart, and the 10 rows are then packed.
  CHECK(layout::Gemm<int>(10, 27, {.decodes = false, .gathers = true, .compacts = false}).size == 400 + 270);
  // 4 patches, 7 groups of k for 32 columns, and 3 tiles of 4 rows, each with its header.
  CHECK(layout::IntegerGemm<int>(10, 27, 2, 32).size == 160 + 7 * 2 * 32 + 3 * (12 + 7 * 2 * 4));
  CHECK(layout::Winograd<int>(5, 20, 16).size == 32 + 5 * 16 * (20 + 16) + 5 * (16 * 32 + 16));
  // A 3 x 3 window over 10 pixels reads 12, of 6 channels each. Five rows hold those and 4 more floats.
  CHECK(layout::Depthwise<int>(10, 6, 4, {3, 3, 1, 1, 1}).size == 5 * (72 + 4));
  CHECK(layout::Attention<int>(9, 5, 3, 4).size == 20 * (16 + 2 * 4) + 16 * 5 + 9 * 8 + 20 * 5);
}

}  // namespace webkiln
