#include "host/kernel_compiler.h"

#include <tuple>

#include "host/files.h"
#include "host/process.h"
#include "transpiler/support/error.h"
#include "transpiler/support/hash.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

std::string find_native_tool(std::string_view name) {
  if (const auto path = find_program(name)) return *path;
  fail(Fault::Tool,
       "the native backend needs Clang and LLD, and {} is not on PATH\n"
       "  install them with `conda install -c conda-forge clangxx lld`, or leave native out",
       name);
}

void run_all(const std::vector<Command>& commands) {
  const std::vector<Outcome> outcomes = run_processes(commands);
  for (std::size_t i = 0; i < commands.size(); ++i) {
    if (outcomes[i].status != 0) {
      fail(Fault::Tool, "{} failed with status {}:\n{}", commands[i].program, outcomes[i].status,
           outcomes[i].output.substr(0, 4000));
    }
  }
}

/// Copies a new object into the cache. A cache that cannot be written only costs time.
void keep(const std::string& object, const std::string& cached) {
  try {
    make_folder(folder_of(cached));
    const TemporaryFolder staging(path_in(folder_of(cached), ".new-"));
    write_file(staging.path("object"), read_file(object));
    std::ignore = os::rename(staging.path("object"), cached);
  } catch (const Error&) {
    return;
  }
}

}  // namespace

std::vector<std::string> build_kernels(const KernelBuild& build) {
  const std::string clang = find_native_tool("clang++");
  const std::string linker = find_native_tool("ld.lld");
  const std::vector<Variant>& variants = build.variants;
  const TemporaryFolder work;
  const std::string cache = cache_folder().value_or(work.path());
  std::string library_text;
  for (const GeneratedFile& file : build.files) {
    write_file(work.path(file.name), file.contents);
    library_text += file.contents;
  }
  write_file(work.path("kernels.cpp"), build.source);

  std::vector<Command> compiles;
  std::vector<Command> links;
  std::vector<std::pair<std::string, std::string>> new_objects;
  const auto binary = [&](std::size_t variant) { return work.path(text("{}.binary", variant)); };
  for (std::size_t variant = 0; variant < variants.size(); ++variant) {
    const Command compiler{clang, variants[variant].compile};
    const auto compile = [&](const std::string& name) {
      const std::string object = work.path(text("{}.{}.o", name, variant));
      compiles.push_back(compiler.with({"-c", work.path(name), "-o", object}));
      return object;
    };
    const std::string identity = canonical_path(compiler.program) + library_text + join(compiler.arguments, " ");
    Command link = Command{linker, variants[variant].link}.with({"-o", binary(variant), compile("kernels.cpp")});
    for (const std::string& name : build.library) {
      const std::string cached = text("{}/objects/{}.o", cache, content_hash(identity + name));
      link.arguments.push_back(exists(cached) ? cached : new_objects.emplace_back(compile(name), cached).first);
    }
    links.push_back(std::move(link));
  }
  run_all(compiles);
  for (const auto& [object, cached] : new_objects) keep(object, cached);
  run_all(links);

  std::vector<std::string> binaries;
  binaries.reserve(variants.size());
  for (std::size_t variant = 0; variant < variants.size(); ++variant) binaries.push_back(read_file(binary(variant)));
  return binaries;
}

}  // namespace webkiln
