#include "host/operator_compiler.h"

#include "host/files.h"
#include "host/process.h"
#include "transpiler/support/embedded.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

std::optional<std::string> find_eigen(const std::string& compiler) {
  const std::vector<std::string> folders{os::environment_variable("EIGEN3_INCLUDE_DIR"),
                                         path_in(folder_of(compiler), "../include/eigen3"), "/usr/include/eigen3",
                                         "/usr/local/include/eigen3", "/opt/homebrew/include/eigen3"};
  for (const std::string& folder : folders) {
    if (!folder.empty() && exists(path_in(folder, "Eigen/Core"))) return folder;
  }
  return std::nullopt;
}

/// The compiler's own words, which give the user's file and line, without em++'s account of the command.
[[noreturn]] void report(const KernelFile& kernel, const Outcome& outcome, const std::string& work) {
  constexpr std::size_t kLongest = 6000;
  std::string said = outcome.output.substr(0, std::min(outcome.output.find("em++: error"), kLongest));
  said = replace_all(said.substr(0, said.find_last_not_of('\n') + 1), work + "/", "");
  if (said.find("error") == std::string::npos) fail(Fault::Tool, "em++ failed on {}:\n{}", kernel.path, outcome.output);
  if (said.find("'Eigen/") != std::string::npos) {
    said += "\ninstall Eigen with `conda install -c conda-forge eigen`, or name its folder in EIGEN3_INCLUDE_DIR";
  }
  fail(Fault::Model, "the kernel {} does not compile:\n{}", kernel.path, said);
}

}  // namespace

std::string build_operator(const KernelFile& kernel, const std::string& source) {
  const auto compiler = find_program("em++");
  if (!compiler) {
    fail(Fault::Tool,
         "the kernel {} needs Emscripten, and em++ is not on PATH\n"
         "  install it with `conda install -c conda-forge emscripten`",
         kernel.path);
  }
  const TemporaryFolder work;
  make_folder(work.path("webkiln"));
  for (const char* header : {"webkiln/kernel.h", "webkiln/eigen.h"}) {
    write_file(work.path(header), embedded_file(text("templates/custom/{}", header)));
  }
  write_file(work.path("operator.cpp"), source);

  Command compile{*compiler,
                  {"-std=c++20", "-O2", "-DNDEBUG", "-msimd128", "-msse2", "-fno-exceptions", "-fno-color-diagnostics",
                   "-I", work.path(), "-iquote", canonical_path(folder_of(kernel.path)), "-c",
                   work.path("operator.cpp"), "-o", work.path("operator.o")}};
  if (const auto eigen = find_eigen(*compiler)) compile.arguments.push_back("-isystem" + *eigen);
  // Assertions pick the C library that conda's Emscripten comes with; any other takes a minute to build.
  const Command link{
      *compiler,
      {"-O1", "--no-entry", "-sSTANDALONE_WASM", "-sALLOW_MEMORY_GROWTH", "-sINITIAL_HEAP=0", "-sSTACK_SIZE=1MB",
       "-sASSERTIONS=1", "-sSTACK_OVERFLOW_CHECK=0", "-Wl,--strip-all",
       "-sEXPORTED_FUNCTIONS=_malloc,_free,_webkiln_run", work.path("operator.o"), "-o", work.path("operator.wasm")}};
  for (const Command& command : {compile, link}) {
    if (const Outcome outcome = run_process(command); outcome.status != 0) report(kernel, outcome, work.path());
  }
  return read_file(work.path("operator.wasm"));
}

}  // namespace webkiln
