#include "host/system.h"

#include "host/javascript/call.h"

namespace webkiln::os {
namespace {

std::optional<std::string> optional_text(const Reply& reply) {
  if (reply.error || reply.json().is_null()) return std::nullopt;
  return reply.json().get<std::string>();
}

}  // namespace

std::string portable_path(const std::string& typed) { return call({"portablePath", typed}).json(); }

Status status(const std::string& path) {
  const Reply reply = call({"status", path});
  if (reply.error) return {};
  const nlohmann::json found = reply.json();
  if (found["kind"] != "file") return {found["kind"] == "folder" ? Status::Kind::Folder : Status::Kind::Other};
  return {.kind = Status::Kind::File, .size = found["size"], .version = found["version"]};
}

std::optional<std::string> real_path(const std::string& path) { return optional_text(call({"realPath", path})); }

bool is_own_folder(const std::string& path) {
  const Reply reply = call({"isOwnFolder", path});
  return !reply.error && reply.json() == true;
}

// Only a swap asks, to keep from replacing a file.
bool is_taken(const std::string& path) { return status(path).kind != Status::Kind::Missing; }

std::error_code list(const std::string& folder, std::vector<std::string>& names) {
  const Reply reply = call({"list", folder});
  if (!reply.error) reply.json().get_to(names);
  return reply.error;
}

std::error_code read_part(const std::string& path, std::int64_t offset, std::span<std::byte> into) {
  return call({"readPart", path, offset}, {reinterpret_cast<const char*>(into.data()), into.size()}).error;
}

std::error_code read(const std::string& path, std::string& contents) {
  Reply reply = call({"read", path});
  contents = std::move(reply.text);
  return reply.error;
}

std::error_code write(const std::string& path, std::string_view contents) {
  return call({"write", path}, contents).error;
}

std::error_code make_folder(const std::string& path) { return call({"makeFolder", path}).error; }

std::error_code make_new_folder(std::string& path) {
  const Reply reply = call({"makeNewFolder", path});
  if (!reply.error) path = reply.json();
  return reply.error;
}

std::error_code rename(const std::string& from, const std::string& to) { return call({"rename", from, to}).error; }

std::error_code remove(const std::string& path) { return call({"remove", path}).error; }

void remove_all(const std::string& path) { call({"removeAll", path}); }

// Node has no call that swaps two folders.
bool may_exchange(const std::string& /*folder*/) { return false; }
bool exchange(const std::string& /*a*/, const std::string& /*b*/) { return false; }
bool copy_access(const std::string& /*original*/, const std::string& /*copy*/) { return false; }

std::optional<std::string> temporary_root() { return optional_text(call({"temporaryRoot"})); }

std::optional<std::string> cache_root() { return optional_text(call({"cacheRoot"})); }

std::string environment_variable(const char* name) { return optional_text(call({"variable", name})).value_or(""); }

std::string linux_processor() { return call({"linuxProcessor"}).json(); }

void print(Stream stream, const std::string& words) { call({"print", stream == Stream::Errors, words}); }

void report_stage(std::string_view stage) { call({"reportStage", stage}); }

std::int64_t zlib_size(std::string_view contents) { return call({"zlibSize"}, contents).json(); }

std::string_view memory_advice() {
  return "the model needs more than the npm package can have, which is at most 4 GiB\n"
         "  compile it with webkiln's native program, which has no such limit";
}

}  // namespace webkiln::os
