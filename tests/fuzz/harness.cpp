#include "tests/fuzz/harness.h"

#include "transpiler/support/error.h"

namespace webkiln {

MemoryReader holding(const std::string& name, std::string_view contents) {
  MemoryReader reader;
  reader.add(name, std::string(contents));
  return reader;
}

FilePair::FilePair(std::string_view input) : json(input.substr(0, input.find('\0'))) {
  if (json.size() < input.size()) companion = input.substr(json.size() + 1);
}

}  // namespace webkiln

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    webkiln::fuzz({reinterpret_cast<const char*>(data), size});
  } catch (const webkiln::Error& error) {
    if (error.fault() == webkiln::Fault::Internal) throw;
  }
  return 0;
}
