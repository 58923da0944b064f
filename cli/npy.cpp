#include "cli/npy.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "transpiler/ir/graph.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

namespace {

using TypeCode = std::pair<std::string_view, DType>;
constexpr std::array<TypeCode, 12> kTypeCodes{{{"b1", DType::Bool},
                                               {"i1", DType::Int8},
                                               {"u1", DType::UInt8},
                                               {"i2", DType::Int16},
                                               {"u2", DType::UInt16},
                                               {"i4", DType::Int32},
                                               {"u4", DType::UInt32},
                                               {"i8", DType::Int64},
                                               {"u8", DType::UInt64},
                                               {"f2", DType::Float16},
                                               {"f4", DType::Float32},
                                               {"f8", DType::Float64}}};

struct Header {
  DType dtype = DType::Float32;
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<std::int64_t> shape;
};

[[noreturn]] void reject(std::string_view reason) { fail(Fault::Usage, "not a usable .npy file: {}", reason); }

std::string_view take(std::string_view& contents, std::size_t count) {
  if (contents.size() < count) reject("it is truncated inside its header");
  const std::string_view taken = contents.substr(0, count);
  contents.remove_prefix(count);
  return taken;
}

std::string_view skip(std::string_view rest, std::string_view characters) {
  return rest.substr(std::min(rest.find_first_not_of(characters), rest.size()));
}

/// The header is a Python dictionary. This gives its text from the value of `key` on.
std::string_view value_of(std::string_view dictionary, std::string_view key) {
  const std::size_t at = dictionary.find(key);
  if (at == std::string_view::npos) reject(text("its header has no '{}'", key));
  return skip(dictionary.substr(at + key.size()), "'\": ");
}

std::vector<std::int64_t> parse_tuple(std::string_view rest) {
  if (!rest.starts_with('(')) reject("its shape is not a tuple");
  std::vector<std::int64_t> shape;
  // Python 2 wrote an L after each number.
  for (rest = skip(rest, "( "); !rest.starts_with(')'); rest = skip(rest, "L, ")) {
    std::int64_t extent = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), extent);
    if (error != std::errc() || extent < 0) reject("its shape is not a tuple of sizes");
    if (shape.size() == kMaxRank) reject(text("it has more than {} axes", kMaxRank));
    shape.push_back(extent);
    rest.remove_prefix(end - rest.data());
  }
  return shape;
}

/// Leaves `contents` at the first element.
Header take_header(std::string_view& contents) {
  if (contents.starts_with("PK")) reject("it is an .npz archive; save each array with numpy.save");
  if (!contents.starts_with(kNpyMagic)) reject(contents.empty() ? "it is empty" : "it lacks NumPy's signature");
  const int version = static_cast<unsigned char>(take(contents, kNpyMagic.size() + 2)[kNpyMagic.size()]);
  if (version < 1 || version > 3) reject(text("its format is version {}, and 1 to 3 are known", version));
  std::uint32_t length = 0;
  const std::string_view length_bytes = take(contents, version == 1 ? 2 : 4);
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  const std::string_view dictionary = take(contents, length);

  std::string_view type = value_of(dictionary, "descr");
  type = type.substr(0, type.find_first_of("'\""));
  const auto known = std::ranges::find(kTypeCodes, skip(type, "<>|="), &TypeCode::first);
  if (known == kTypeCodes.end()) {
    reject(text("its elements ({}) are not plain integers, floats or booleans", comment_safe(skip(type, "<>|="))));
  }
  return {.dtype = known->second,
          .big_endian = type.starts_with('>'),
          .fortran_order = value_of(dictionary, "fortran_order").starts_with("True"),
          .shape = parse_tuple(value_of(dictionary, "shape"))};
}

/// Checked before anything is allocated, since a tiny file may declare a huge array.
void require_length(const Header& header, std::size_t length) {
  double nonzero_bytes = bit_width(header.dtype) / 8.0;
  for (const std::int64_t extent : header.shape)
    nonzero_bytes *= static_cast<double>(std::max<std::int64_t>(extent, 1));
  if (nonzero_bytes > 0x1p53) reject("its shape is too large for any machine");
  const double needed = std::ranges::count(header.shape, 0) > 0 ? 0 : nonzero_bytes;
  if (needed > static_cast<double>(length)) {
    reject(text("it is truncated: its shape needs {:.0f} bytes of data, and it has {}", needed, length));
  }
}

/// Where the element at a row-major position lies when the first axis varies fastest.
std::int64_t column_major_position(std::int64_t position, const std::vector<std::int64_t>& shape) {
  std::int64_t mirrored = 0;
  for (auto extent = shape.rbegin(); extent != shape.rend(); ++extent) {
    mirrored = mirrored * *extent + position % *extent;
    position /= *extent;
  }
  return mirrored;
}

/// All of a file but its elements.
std::string npy_head(std::string_view type, const std::vector<std::int64_t>& shape) {
  constexpr std::size_t kAlignment = 64;
  constexpr std::size_t kPreamble = kNpyMagic.size() + 4;
  std::string extents;
  for (const std::int64_t extent : shape) extents += text("{},", extent);
  std::string header = text("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", type, extents);
  header.append(kAlignment - 1 - (kPreamble + header.size()) % kAlignment, ' ') += '\n';

  std::string file(kNpyMagic);
  file += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  return file + header;
}

}  // namespace

Tensor parse_npy(std::string_view contents) {
  const Header header = take_header(contents);
  require_length(header, contents.size());
  Tensor tensor(header.dtype, header.shape);
  const std::int64_t width = byte_size(header.dtype, 1);
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    const auto element = tensor.bytes().subspan(i * width, width);
    const std::int64_t source = header.fortran_order ? column_major_position(i, header.shape) : i;
    std::memcpy(element.data(), &contents[source * width], width);
    if (header.big_endian) std::ranges::reverse(element);
    if (header.dtype == DType::Bool && element[0] != std::byte{0}) element[0] = std::byte{1};
  }
  return tensor;
}

std::string to_npy(const Tensor& tensor) {
  const auto known = std::ranges::find(kTypeCodes, tensor.dtype(), &TypeCode::second);
  expect(known != kTypeCodes.end(), "NumPy has no such type");
  return npy_head(text("{}{}", bit_width(tensor.dtype()) == 8 ? '|' : '<', known->first), tensor.shape())
      .append(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
}

}  // namespace webkiln
