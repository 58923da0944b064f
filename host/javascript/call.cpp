#include "host/javascript/call.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "transpiler/support/error.h"

#ifdef __wasm__
#define IMPORTED(name) __attribute__((import_module("webkiln"), import_name(name)))
#else
#define IMPORTED(name)
#endif

extern "C" {
/// False if the call failed, in which case the reply is Node's name for the error.
IMPORTED("call") bool webkiln_call(const char* request, std::size_t length, const char* bytes, std::size_t count);
IMPORTED("replyLength") std::size_t webkiln_reply_length();
IMPORTED("takeReply") void webkiln_take_reply(char* into);
}

namespace webkiln::os {
namespace {

std::error_code error_named(std::string_view name) {
  using Named = std::pair<std::string_view, int>;
  static constexpr auto kErrors = std::to_array<Named>({
      {"EACCES", EACCES},
      {"EBUSY", EBUSY},
      {"EDQUOT", EDQUOT},
      {"EEXIST", EEXIST},
      {"EFBIG", EFBIG},
      {"EINVAL", EINVAL},
      {"EISDIR", EISDIR},
      {"ELOOP", ELOOP},
      {"EMFILE", EMFILE},
      {"ENAMETOOLONG", ENAMETOOLONG},
      {"ENOENT", ENOENT},
      {"ENOSPC", ENOSPC},
      {"ENOTDIR", ENOTDIR},
      {"ENOTEMPTY", ENOTEMPTY},
      {"EPERM", EPERM},
      {"EROFS", EROFS},
  });
  const auto found = std::ranges::find(kErrors, name, &Named::first);
  return {found == kErrors.end() ? EIO : found->second, std::generic_category()};
}

}  // namespace

nlohmann::json Reply::json() const {
  if (error) fail(Fault::Tool, "the system failed: {}", error.message());
  return nlohmann::json::parse(text);
}

Reply call(const nlohmann::json& request, std::string_view bytes) {
  const std::string words = request.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  const bool is_done = webkiln_call(words.data(), words.size(), bytes.data(), bytes.size());
  std::string reply(webkiln_reply_length(), '\0');
  webkiln_take_reply(reply.data());
  return is_done ? Reply{.text = std::move(reply)} : Reply{.error = error_named(reply)};
}

}  // namespace webkiln::os
