#include "cli/findings.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/output.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

namespace {

std::size_t failure_count(const std::vector<Finding>& findings) {
  return std::ranges::count(findings, false, &Finding::passed);
}

std::vector<std::string> lines_of(const Finding& finding) {
  std::vector<std::string> lines = finding.details;
  if (finding.location) lines.push_back(finding.location->explanation);
  return lines;
}

Json to_json(const Finding& finding) {
  Json json{{"backend", finding.backend},
            {"name", finding.name},
            {"passed", finding.passed},
            {"message", join(lines_of(finding), "\n")}};
  if (finding.largest_error) json["largestError"] = *finding.largest_error;
  if (finding.location && finding.location->node) json["node"] = *finding.location->node;
  return json;
}

std::string escape_xml(const std::string& raw) {
  std::string escaped;
  // A trip through JSON replaces whatever is not UTF-8.
  for (const char c : Json::parse(in_quotes(raw)).get<std::string>()) {
    if (std::string_view("<>&\"'\n").find(c) != std::string_view::npos) {
      escaped += text("&#{};", static_cast<int>(c));
    } else {
      escaped += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return escaped;
}

}  // namespace

bool all_passed(const std::vector<Finding>& findings) { return failure_count(findings) == 0; }

void print_findings(const std::vector<Finding>& findings, Format format) {
  if (format == Format::Json) {
    Json results = Json::array();
    for (const Finding& finding : findings) results.push_back(to_json(finding));
    print_json({{"passed", all_passed(findings)}, {"results", results}});
    return;
  }
  for (const Finding& finding : findings) {
    const std::string_view separator = finding.passed ? ": " : "\n        ";
    print_line(text("{}  {:6}  {}{}{}", finding.passed ? "ok  " : "FAIL", finding.backend, finding.name, separator,
                    join(lines_of(finding), separator)));
  }
  print_line(all_passed(findings)
                 ? text("{} passed", counted(findings.size(), "check"))
                 : text("{} of {} failed", failure_count(findings), counted(findings.size(), "check")));
}

std::string to_junit(const std::vector<Finding>& findings, const std::string& suite) {
  const std::string counts = text(R"(tests="{}" failures="{}")", findings.size(), failure_count(findings));
  std::string xml =
      text("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite name=\"{1}\" {0}>\n", counts,
           escape_xml(suite));
  for (const Finding& finding : findings) {
    xml += text(R"(    <testcase classname="{}" name="{}")", finding.backend, escape_xml(finding.name));
    const std::string message = escape_xml(join(lines_of(finding), "\n"));
    xml += finding.passed ? "/>\n" : text("><failure message=\"{0}\">{0}</failure></testcase>\n", message);
  }
  return xml + "  </testsuite>\n</testsuites>\n";
}

}  // namespace webkiln
