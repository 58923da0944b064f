#include "host/disk_reader.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <chrono>
#include <filesystem>

#include "host/files.h"

namespace webkiln {
namespace {

namespace fs = std::filesystem;

TEST_CASE("a file that is exported again during a compile is refused, not mixed with the earlier one") {
  const TemporaryFolder folder;
  const fs::path path = folder.path("weights.bin");
  write_file(path, "earlier");
  fs::last_write_time(path, fs::last_write_time(path) - std::chrono::seconds(5));
  const FileRef file = DiskReader().open(path);
  CHECK(file->part(2, 3) == "rli");

  SECTION("rewritten") { write_file(path, "another"); }
  SECTION("removed") { fs::remove(path); }
  CHECK_THROWS_WITH(file->part(2, 3),
                    Catch::Matchers::ContainsSubstring("weights.bin changed while it was being read"));
}

}  // namespace
}  // namespace webkiln
