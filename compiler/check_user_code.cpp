#include "compiler/check_user_code.h"

#include <set>

#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// A line that the file lacks is one of the code around it, which then disagrees with what the file defines.
[[noreturn]] void report(const KernelFile& file, int line, std::string_view message) {
  std::string_view rest = file.text;
  for (int skipped = 1; skipped < line && !rest.empty(); ++skipped) {
    rest.remove_prefix(std::min(rest.find('\n'), rest.size() - 1) + 1);
  }
  if (line < 1 || rest.empty()) {
    fail(Fault::Model, "{}: {}\n  check that the kernel is complete, and its functions' names and types", file.path,
         message);
  }
  constexpr std::size_t kLongestShown = 200;
  fail(Fault::Model, "{}:{}: {}\n  {}", file.path, line, message,
       rest.substr(0, std::min(rest.find('\n'), kLongestShown)));
}

}  // namespace

void check_user_code(const Artifacts& artifacts, const Tools& tools) {
  std::vector<const UserCode*> distinct;
  std::set<std::string_view> seen;
  for (const UserCode& code : artifacts.user_code) {
    if (seen.insert(code.whole).second) distinct.push_back(&code);
  }
  if (distinct.empty()) return;
  const std::vector<std::optional<Mistake>> mistakes = tools.find_mistakes(distinct);
  for (std::size_t i = 0; i < mistakes.size(); ++i) {
    if (const std::optional<Mistake>& mistake = mistakes[i]) report(distinct[i]->file, mistake->line, mistake->message);
  }
}

}  // namespace webkiln
