#include "codegen/cpp/compiler.h"

#include "codegen/cpp/library.h"
#include "transpiler/support/error.h"
#include "transpiler/support/files.h"
#include "transpiler/support/hash.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

namespace fs = std::filesystem;

Command with_arguments(Command command, const std::vector<std::string>& more) {
  command.arguments.insert(command.arguments.end(), more.begin(), more.end());
  return command;
}

Command with_kernel_flags(const Command& compile) {
  return with_arguments(compile, {"-std=c++20", "-O2", "-w", "-ffreestanding", "-nostdinc", "-fno-exceptions",
                                  "-fno-rtti", "-fno-math-errno", "-fwrapv", "-fvisibility=hidden",
                                  // The generated loops are already vectors, and unrolled where that pays.
                                  "-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops"});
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

std::vector<std::string> build_kernels(const std::string& source, const std::vector<std::string>& library,
                                       const std::vector<Variant>& variants) {
  const TemporaryFolder work;
  std::string library_text;
  for (const GeneratedFile& file : cpu_library()) {
    write_file(work.path() / file.name, file.contents);
    library_text += file.contents;
  }
  write_file(work.path() / "kernels.cpp", source);

  std::vector<Command> compiles;
  std::vector<Command> links;
  std::vector<std::pair<fs::path, fs::path>> new_objects;
  const auto binary = [&](std::size_t variant) { return work.path() / text("{}.binary", variant); };
  for (std::size_t variant = 0; variant < variants.size(); ++variant) {
    const Command compiler = with_kernel_flags(variants[variant].compile);
    const auto compile = [&](const std::string& name) {
      const fs::path object = work.path() / text("{}.{}.o", name, variant);
      compiles.push_back(with_arguments(compiler, {"-c", work.path() / name, "-o", object}));
      return object;
    };
    const std::string identity =
        fs::weakly_canonical(compiler.program).string() + library_text + join(compiler.arguments, " ");
    Command link = with_arguments(variants[variant].link, {"-o", binary(variant), compile("kernels.cpp")});
    for (const std::string& name : library) {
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
