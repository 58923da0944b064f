#pragma once

#include <cstdint>

namespace webkiln {

/// Two live nodes have equal identities exactly when they have the same structure. See intern_table.h.
///
/// The number depends on what the process has compiled before. So identities have no order, and the number serves
/// only to find a node in a hash table.
struct Identity {
  std::uint64_t number = 0;
  bool operator==(const Identity&) const = default;
};

}  // namespace webkiln
