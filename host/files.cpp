#include "host/files.h"

#include <cerrno>
#include <vector>

#include "transpiler/support/error.h"

namespace webkiln {
namespace {

std::string temporary_root() {
  const auto folder = os::temporary_root();
  if (!folder) fail(Fault::Tool, "there is no folder for temporary files\n  set TMPDIR to one");
  return *folder;
}

}  // namespace

void fail_on_path(std::string_view action, const std::string& path, std::error_code error) {
  const int number = error.value();
  const bool machine = number == ENOSPC || number == EDQUOT || number == EFBIG || number == EIO;
  fail(machine ? Fault::Tool : Fault::Usage, "cannot {} {}: {}", action, path, error.message());
}

std::string read_file(const std::string& path) {
  std::string contents;
  if (const auto error = os::read(path, contents)) fail_on_path("read", path, error);
  return contents;
}

void write_file(const std::string& path, std::string_view contents) {
  if (const auto error = os::write(path, contents)) fail_on_path("write", path, error);
}

void make_folder(const std::string& path) {
  if (const auto error = os::make_folder(path)) fail_on_path("create the folder", path, error);
}

std::string make_new_folder(const std::string& prefix) {
  std::string path = prefix;
  if (const auto error = os::make_new_folder(path)) fail_on_path("create a folder in", folder_of(prefix), error);
  return path;
}

std::set<std::string> names_in(const std::string& folder) {
  std::vector<std::string> names;
  if (const auto error = os::list(folder, names)) fail_on_path("list", folder, error);
  return {names.begin(), names.end()};
}

std::string canonical_path(const std::string& path) {
  std::string known = path;
  std::string rest;
  std::optional<std::string> real;
  while (!(real = os::real_path(known.empty() ? "." : known))) {
    if (folder_of(known) == known) fail(Fault::Usage, "cannot reach {}: no such drive or folder", path);
    rest = path_in(file_name(known), rest);
    known = folder_of(known);
  }
  const std::string whole = normal_path(path_in(*real, rest));
  return file_name(whole).empty() ? folder_of(whole) : whole;
}

TemporaryFolder::TemporaryFolder() : TemporaryFolder(path_in(temporary_root(), "webkiln-")) {}

std::optional<std::string> cache_folder() {
  if (const auto chosen = os::environment_variable("WEBKILN_CACHE"); !chosen.empty()) return os::portable_path(chosen);
  const auto caches = os::cache_root();
  return caches ? std::optional(path_in(*caches, "webkiln")) : std::nullopt;
}

}  // namespace webkiln
