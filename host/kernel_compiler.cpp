#include "host/kernel_compiler.h"

#include "host/files.h"
#include "host/process.h"
#include "transpiler/support/error.h"
#include "transpiler/support/hash.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

namespace fs = std::filesystem;

fs::path find_native_tool(std::string_view name) {
  if (const auto path = find_program(name)) return *path;
  fail(Fault::Tool,
       "the native backend needs Clang and LLD, and {} is not on PATH\n"
       "  install them with `conda install -c conda-forge clangxx lld`, or leave native out",
       name);
}

Command with_arguments(Command command, const std::vector<std::string>& more) {
  command.arguments.insert(command.arguments.end(), more.begin(), more.end());
  return command;
}

void run_all(const std::vector<Command>& commands) {
  const std::vector<Outcome> outcomes = run_processes(commands);
  for (std::size_t i = 0; i < commands.size(); ++i) {
    if (outcomes[i].status != 0) {
      fail(Fault::Tool, "{} failed with status {}:\n{}", commands[i].program.string(), outcomes[i].status,
           outcomes[i].output.substr(0, 4000));
    }
  }
}

/// Copies a new object into the cache. A cache that cannot be written only costs time.
void keep(const fs::path& object, const fs::path& cached) {
  try {
    make_folder(cached.parent_path());
    const TemporaryFolder staging(cached.parent_path() / ".new-");
    write_file(staging.path() / "object", read_file(object));
    std::error_code ignored;
    fs::rename(staging.path() / "object", cached, ignored);
  } catch (const Error&) {
    return;
  }
}

}  // namespace

std::vector<std::string> build_kernels(const KernelBuild& build) {
  const fs::path clang = find_native_tool("clang++");
  const fs::path linker = find_native_tool("ld.lld");
  const std::vector<Variant>& variants = build.variants;
  const TemporaryFolder work;
  std::string library_text;
  for (const GeneratedFile& file : build.files) {
    write_file(work.path() / file.name, file.contents);
    library_text += file.contents;
  }
  write_file(work.path() / "kernels.cpp", build.source);

  std::vector<Command> compiles;
  std::vector<Command> links;
  std::vector<std::pair<fs::path, fs::path>> new_objects;
  const auto binary = [&](std::size_t variant) { return work.path() / text("{}.binary", variant); };
  for (std::size_t variant = 0; variant < variants.size(); ++variant) {
    const Command compiler{clang, variants[variant].compile};
    const auto compile = [&](const std::string& name) {
      const fs::path object = work.path() / text("{}.{}.o", name, variant);
      compiles.push_back(with_arguments(compiler, {"-c", work.path() / name, "-o", object}));
      return object;
    };
    const std::string identity =
        fs::weakly_canonical(compiler.program).string() + library_text + join(compiler.arguments, " ");
    Command link = with_arguments({linker, variants[variant].link}, {"-o", binary(variant), compile("kernels.cpp")});
    for (const std::string& name : build.library) {
      const fs::path cached = cache_folder() / "objects" / (content_hash(identity + name) + ".o");
      std::error_code ignored;
      link.arguments.push_back(fs::exists(cached, ignored) ? cached
                                                           : new_objects.emplace_back(compile(name), cached).first);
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
