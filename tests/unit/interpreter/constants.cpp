// A deferred constant gives the right bytes however it is read, and reads little of its sources.

#include "transpiler/interpreter/constants.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <random>

#include "transpiler/ir/tensor_pieces.h"

namespace webkiln {
namespace {

using Extents = std::vector<std::int64_t>;

/// Fits in four bits, and has no short period.
std::int64_t element_at(std::int64_t position) { return position * position % 1009 % 16; }

struct Source {
  Source(DType dtype, const Extents& shape) {
    Tensor data(dtype, shape);
    for (std::int64_t i = 0; i < data.size(); ++i) data.set_integer(i, element_at(i));
    value = graph.new_constant(Tensor::deferred(dtype, shape, [this, data](std::int64_t at, std::span<std::byte> into) {
      bytes_read += std::ssize(into);
      data.read(at, into);
    }));
  }

  Graph graph;
  Value value;
  std::int64_t bytes_read = 0;
};

void check_reads(const Tensor& deferred, const std::function<std::int64_t(std::int64_t)>& wanted) {
  REQUIRE(deferred.is_deferred());
  Tensor expected(deferred.dtype(), deferred.shape());
  for (std::int64_t i = 0; i < expected.size(); ++i) expected.set_integer(i, wanted(i));
  CHECK(deferred.loaded() == expected);

  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  for (int turn = 0; turn < 60; ++turn) {
    const std::int64_t offset = random() % expected.byte_count();
    std::vector<std::byte> bytes(
        std::min<std::int64_t>(1 + random() % (1 << turn % 18), expected.byte_count() - offset));
    deferred.read(offset, bytes);
    REQUIRE(std::ranges::equal(bytes, expected.bytes().subspan(offset, bytes.size())));
  }
}

TEST_CASE("any part of a transposed, padded weight") {
  const DType dtype = GENERATE(DType::Float32, DType::Float16, DType::UInt8, DType::UInt4);
  Source source(dtype, {3, 131, 101});
  const Extents shape{3, 13, 131, 8};
  const Index at = axes_of(shape_of(shape));
  const Dim column = at[1] * 8 + at[3];
  const Expr element = source.graph.load(source.value, Index{at[0], at[2], column});
  const Expr body = branch(less(column, 101), element, integer_constant(element.type(), 0));
  check_reads(deferred_constant(source.graph, body, shape, dtype), [](std::int64_t i) {
    const std::int64_t wanted_column = i / (131 * 8) % 13 * 8 + i % 8;
    return wanted_column < 101 ? element_at((i / (13 * 131 * 8) * 131 + i / 8 % 131) * 101 + wanted_column) : 0;
  });
  CHECK(source.graph[source.value].constant->is_deferred());
}

TEST_CASE("any part of a reshape, a reversal and a look-up by data") {
  const DType dtype = GENERATE(DType::Int32, DType::UInt4);
  Source source(dtype, {181, 199});
  const Extents shape{199, 181};
  const Dim flat = flatten(axes_of(shape_of(shape)), shape_of(shape));
  const auto read = [&](const Expr& offset) { return source.graph.load_flat(source.value, offset); };
  const auto deferred = [&](const Expr& body) { return deferred_constant(source.graph, body, shape, dtype); };
  check_reads(deferred(read(flat)), element_at);
  check_reads(deferred(read(181 * 199 - 1 - flat)), [](std::int64_t i) { return element_at(181 * 199 - 1 - i); });
  check_reads(deferred(read(cast(DType::Int32, read(flat)) * 2000)),
              [](std::int64_t i) { return element_at(element_at(i) * 2000); });
}

TEST_CASE("a few columns need only those columns of a wide source") {
  Source source(DType::Float32, {16, 20000});
  const Index at = axes_of({20000, 16});
  const Tensor transposed = deferred_constant(source.graph, source.graph.load(source.value, Index{at[1], at[0]}),
                                              {20000, 16}, DType::Float32);
  CHECK(source.bytes_read == 0);
  CHECK(piece_of(transposed, 5000 * 16, 100 * 16).integer_at(17) == element_at(20000 + 5001));
  CHECK(source.bytes_read == 100 * 16 * 4);
}

}  // namespace
}  // namespace webkiln
