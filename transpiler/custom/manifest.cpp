#include "transpiler/custom/manifest.h"

#include <algorithm>

#include "transpiler/custom/located_json.h"
#include "transpiler/import/text_file.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

using Json = LocatedJson::Json;

/// WebGPU's default limit.
constexpr int kLargestWorkgroup = 256;

/// Reads one element of "ops".
class EntryReader {
 public:
  EntryReader(const LocatedJson& file, const Json& json, const Reader& reader, std::string folder)
      : file_(file), json_(json), reader_(reader), folder_(std::move(folder)) {}

  ManifestEntry read() {
    file_.require_object(json_, "an operator",
                         {"domain", "name", "inputs", "outputs", "attributes", "expression", "kernels", "workgroups"});
    entry_.place = file_.place(json_);
    definition_.name = file_.string(file_.member(json_, "name"), "\"name\"");
    if (json_.contains("domain")) entry_.domain = file_.string(json_["domain"], "\"domain\"");
    for (const Json& input : file_.list(file_.member(json_, "inputs"), "\"inputs\"")) {
      definition_.inputs.push_back(new_name(input, "an input"));
    }
    if (json_.contains("attributes")) read_attributes(json_["attributes"]);
    for (const Json& output : file_.list(file_.member(json_, "outputs"), "\"outputs\"")) read_output(output);
    if (entry_.outputs.empty()) file_.complain(json_["outputs"], "an operator needs an output");

    if (json_.contains("expression") == json_.contains("kernels")) {
      file_.complain(json_, text(R"({} needs "expression" or "kernels", and not both)", definition_.name));
    }
    if (json_.contains("expression")) read_expression(json_["expression"]);
    if (json_.contains("kernels")) read_kernels(json_["kernels"]);
    if (json_.contains("workgroups")) read_workgroups(json_["workgroups"]);
    entry_.definition = std::make_shared<const CustomOperator>(std::move(definition_));
    return std::move(entry_);
  }

 private:
  void claim(const Json& at, const std::string& name) {
    if (!is_identifier(name)) {
      file_.complain(at, text("\"{}\" cannot be a name: use a letter, then letters, digits and _", name));
    }
    if (!names_.insert(name).second) file_.complain(at, text("the operator has two things named \"{}\"", name));
  }

  std::string new_name(const Json& json, std::string_view what) {
    const std::string name = file_.string(json, what);
    claim(json, name);
    return name;
  }

  [[nodiscard]] CustomAttribute default_of(const Json& value) const {
    const auto all = [&](bool (Json::*is_kind)() const noexcept) {
      return value.is_array() && std::ranges::all_of(value, is_kind);
    };
    if (value.is_boolean()) return std::int64_t{value.get<bool>() ? 1 : 0};
    if (value.is_number_integer()) return value.get<std::int64_t>();
    if (value.is_number()) return value.get<double>();
    if (value.is_string()) return value.get<std::string>();
    if (all(&Json::is_number_integer)) return value.get<std::vector<std::int64_t>>();
    if (all(&Json::is_number)) return value.get<std::vector<double>>();
    if (all(&Json::is_string)) return value.get<std::vector<std::string>>();
    file_.complain(value, "a default must be a number, a string, a list of either, or null for none");
  }

  void read_attributes(const Json& attributes) {
    if (!attributes.is_object()) file_.complain(attributes, R"("attributes" must be an object, as {"beta": 1.0} is)");
    for (const auto& [name, value] : attributes.items()) {
      claim(value, name);
      if (value.is_null()) {
        entry_.required.insert(name);
      } else {
        entry_.defaults.emplace(name, default_of(value));
      }
    }
  }

  /// Parses a formula and tries it out, so that a wrong name or call is reported even if no node uses the operator.
  [[nodiscard]] ManifestFormula formula(const Json& json, std::string_view what, bool reads_elements) const {
    ManifestFormula parsed(file_.place(json), json.is_number() ? json.dump() : file_.string(json, what));
    FormulaScope scope;
    for (const std::string& input : definition_.inputs) {
      if (reads_elements) {
        scope.numbers.emplace(input, 1);
      } else {
        scope.lists[input];
      }
    }
    for (const std::string& name : entry_.required) {
      scope.numbers.emplace(name, 1);
      scope.lists[name];
    }
    for (const auto& [name, value] : entry_.defaults) {
      const Json& spelled = json_["attributes"][name];
      if (spelled.is_array()) scope.lists[name];
      if (spelled.is_number() || spelled.is_boolean()) scope.numbers.emplace(name, 1);
    }
    std::ignore = parsed.evaluate(scope);
    return parsed;
  }

  [[nodiscard]] DType dtype(const Json& json) const {
    const std::string name = file_.string(json, "\"dtype\"");
    std::vector<std::string> names;
    for (int i = 0; i <= static_cast<int>(DType::Float16); ++i) {
      if (names.emplace_back(name_of(static_cast<DType>(i))) == name) return static_cast<DType>(i);
    }
    file_.complain(json, text("there is no dtype \"{}\"; there are {}", name, join(names, ", ")));
  }

  void read_output(const Json& output) {
    file_.require_object(output, "an output", {"name", "like", "dtype", "shape"});
    definition_.outputs.push_back(new_name(file_.member(output, "name"), "\"name\""));
    OutputRule& rule = entry_.outputs.emplace_back();
    if (output.contains("like")) {
      const std::string input = file_.string(output["like"], "\"like\"");
      rule.like = std::ranges::find(definition_.inputs, input) - definition_.inputs.begin();
      if (rule.like == definition_.inputs.size()) {
        file_.complain(output["like"], text(R"("like" names "{}", which is not among the inputs: {})", input,
                                            join(definition_.inputs, ", ")));
      }
    }
    if (output.contains("dtype")) rule.dtype = dtype(output["dtype"]);
    if (output.contains("shape")) {
      std::vector<ManifestFormula>& shape = rule.shape.emplace();
      for (const Json& extent : file_.list(output["shape"], "\"shape\""))
        shape.push_back(formula(extent, "an extent", false));
    }
    if (!rule.like && !(rule.dtype && (rule.shape || json_.contains("expression")))) {
      file_.complain(output, R"(an output needs "like", or a "dtype" and a "shape")");
    }
  }

  void read_expression(const Json& expression) {
    if (entry_.outputs.size() != 1) file_.complain(expression, "an expression gives one output; use kernels for more");
    entry_.expression = formula(expression, "\"expression\"", true);
  }

  void read_kernels(const Json& kernels) {
    file_.require_object(kernels, "\"kernels\"", {"js", "wasm", "webgpu", "webgl"});
    for (const auto& [backend, language] : {std::pair("js", Language::JavaScript), std::pair("wasm", Language::Cpp),
                                            std::pair("webgpu", Language::Wgsl), std::pair("webgl", Language::Glsl)}) {
      if (!kernels.contains(backend)) continue;
      // A manifest written on Windows works elsewhere.
      const std::string path =
          path_in(folder_, replace_all(file_.string(kernels[backend], "a kernel's path"), "\\", "/"));
      try {
        definition_.kernels[language] = {.path = path, .text = read_source(*reader_.open(path))};
      } catch (const Error& error) {
        fail(error.fault(), "{}: {}", file_.place(kernels[backend]), error.what());
      }
    }
    if (definition_.kernels.empty()) file_.complain(kernels, "\"kernels\" needs one of js, wasm, webgpu and webgl");
  }

  void read_workgroups(const Json& workgroups) {
    file_.require_object(workgroups, "\"workgroups\"", {"count", "size"});
    if (!definition_.kernels.contains(Language::Wgsl))
      file_.complain(workgroups, "only a webgpu kernel has workgroups");
    const Json& size = file_.member(workgroups, "size");
    if (!size.is_number_integer() || size < 1 || size > kLargestWorkgroup) {
      file_.complain(size, text("a workgroup's size must be an integer from 1 to {}", kLargestWorkgroup));
    }
    entry_.workgroups = {.count = formula(file_.member(workgroups, "count"), "\"count\"", false), .size = size};
  }

  const LocatedJson& file_;
  const Json& json_;
  const Reader& reader_;
  std::string folder_;
  ManifestEntry entry_;
  CustomOperator definition_;
  std::set<std::string> names_;
};

}  // namespace

ManifestFormula::ManifestFormula(std::string place, std::string source)
    : place_(std::move(place)), source_(std::move(source)) {
  try {
    formula_ = parse_formula(source_);
  } catch (const FormulaError& error) {
    complain(error);
  }
}

Expr ManifestFormula::evaluate(const FormulaScope& scope) const {
  try {
    return evaluate_formula(formula_, scope);
  } catch (const FormulaError& error) {
    complain(error);
  }
}

void ManifestFormula::complain(const FormulaError& error) const {
  fail(Fault::Model, "{}: {}\n  {}\n  {}^", place_, error.what(), replace_all(source_, "\n", " "),
       std::string(error.column(), ' '));
}

std::vector<ManifestEntry> read_manifest(const Reader& reader, const std::string& path) {
  const LocatedJson file(*reader.open(path));
  file.require_object(file.root(), "a manifest", {"ops"});
  std::vector<ManifestEntry> entries;
  std::map<std::pair<std::string, std::string>, std::string> places;
  for (const Json& json : file.list(file.member(file.root(), "ops"), "\"ops\"")) {
    const ManifestEntry& entry = entries.emplace_back(EntryReader(file, json, reader, folder_of(path)).read());
    const auto [first, is_new] = places.emplace(std::pair(entry.domain, entry.definition->name), entry.place);
    if (!is_new) file.complain(json, text("{} is already defined at {}", entry.definition->name, first->second));
  }
  return entries;
}

}  // namespace webkiln
