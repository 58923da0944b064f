#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/artifacts.h"

namespace webkiln {

/// A file's contents as views of memory that lives elsewhere, so that weights are never copied to be written.
using Pieces = std::vector<std::span<const std::byte>>;

/// A file of a bundle, yet to be written.
struct PackageFile {
  std::string name;
  Pieces pieces;
};

Pieces pieces_of(std::string_view contents);
std::int64_t size_of(const Pieces& pieces);

/// The length of the HASH in a file's name.
inline constexpr std::size_t kNameDigits = 16;

/// Turns "wasm.json" into "wasm.HASH.json", so that a cache never pairs files of different builds.
PackageFile named_by_content(std::string_view name, Pieces pieces);

/// The weights, end to end, in files that download in parallel and fit every common host's limit of 25 MiB.
std::vector<PackageFile> weight_shards(const Artifacts& artifacts);

}  // namespace webkiln
