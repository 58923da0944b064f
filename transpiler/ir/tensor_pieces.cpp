#include "transpiler/ir/tensor_pieces.h"

#include <algorithm>
#include <utility>

#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// Most weights are then one piece, for which a transposed source is read straight through.
constexpr std::int64_t kPieceElements = 8 << 20;

}  // namespace

Tensor tensor_from(DType dtype, std::vector<std::int64_t> shape, Tensor::Recipe recipe) {
  const Tensor tensor = Tensor::deferred(dtype, std::move(shape), std::move(recipe));
  return tensor.byte_count() < kSmallestDeferred ? tensor.loaded() : tensor;
}

void copy_elements(const Tensor& from, std::int64_t first, std::int64_t count, Tensor& to, std::int64_t to_first) {
  const DType type = from.dtype();
  if (bit_width(type) >= 8 || (first | count | to_first) % 2 == 0) {
    from.read(byte_size(type, first), to.bytes().subspan(byte_size(type, to_first), byte_size(type, count)));
    return;
  }
  const Tensor whole_bytes(type, {first % 2 + count});
  from.read(first / 2, whole_bytes.bytes());
  for (std::int64_t i = 0; i < count; ++i) to.set_integer(to_first + i, whole_bytes.integer_at(first % 2 + i));
}

Tensor piece_of(const Tensor& tensor, std::int64_t first, std::int64_t count) {
  if (count == tensor.size()) return tensor.loaded().reshaped({count});
  Tensor piece(tensor.dtype(), {count});
  copy_elements(tensor, first, count, piece, 0);
  return piece;
}

void for_each_piece(const Tensor& tensor, const std::function<void(const Tensor&, std::int64_t)>& visit,
                    std::int64_t unit) {
  const std::int64_t length = std::max(kPieceElements / unit, std::int64_t{1}) * unit;
  for (std::int64_t first = 0; first < tensor.size(); first += length) {
    visit(piece_of(tensor, first, std::min(length, tensor.size() - first)), first);
  }
}

bool all_elements(const Tensor& tensor, bool (*holds)(double)) {
  // The first piece is small, since many questions are settled there.
  constexpr std::int64_t kFirstPiece = 1 << 10;
  for (std::int64_t first = 0; first < tensor.size();) {
    const Tensor piece =
        piece_of(tensor, first, std::min(first == 0 ? kFirstPiece : kPieceElements, tensor.size() - first));
    if (piece.dtype() == DType::Float32) {
      if (!std::ranges::all_of(piece.elements<float>(), holds)) return false;
    } else {
      for (std::int64_t i = 0; i < piece.size(); ++i) {
        if (!holds(piece.float_at(i))) return false;
      }
    }
    first += piece.size();
  }
  return true;
}

Tensor reinterpreted(const Tensor& tensor, DType dtype, std::vector<std::int64_t> shape) {
  if (dtype == tensor.dtype()) return tensor.reshaped(std::move(shape));
  return tensor_from(dtype, std::move(shape),
                     [tensor](std::int64_t offset, std::span<std::byte> into) { tensor.read(offset, into); });
}

bool has_same_bytes(const Tensor& a, const Tensor& b) {
  if (a.byte_count() != b.byte_count()) return false;
  // As the wider type, of which neither can have too many elements.
  if (bit_width(a.dtype()) < bit_width(b.dtype())) return has_same_bytes(b, a);
  if (a.dtype() == b.dtype() && a.size() != b.size())
    return has_same_bytes(reinterpreted(a, DType::UInt8, {a.byte_count()}), b);
  return a == reinterpreted(b, a.dtype(), a.shape());
}

std::string sample_of(const Tensor& tensor) {
  constexpr std::int64_t kSampled = 4096;
  std::string sample(std::min(kSampled, tensor.byte_count()), '\0');
  tensor.read(0, std::as_writable_bytes(std::span(sample)));
  return text("{} ", tensor.byte_count()) + sample;
}

}  // namespace webkiln
