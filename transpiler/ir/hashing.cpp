#include "transpiler/ir/hashing.h"

namespace webkiln {

std::uint32_t finish_hash(std::uint64_t folded) { return static_cast<std::uint32_t>(mix(folded, 0) >> 32U); }

}  // namespace webkiln
