// The description of a bundle that `inspect`, `check` and `bench` read.

#include "codegen/bundle/report.h"

#include "tests/fuzz/harness.h"

void webkiln::fuzz(std::string_view input) {
  MemoryReader reader = holding(std::string(kReportName), input);
  reader.add("package.json", R"({"webkiln": {"format": 1}, "files": []})");
  read_report(reader, "/");
}
