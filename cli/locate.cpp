#include "cli/locate.h"

#include <algorithm>
#include <map>

#include "cli/build.h"
#include "cli/compare.h"
#include "cli/driver.h"
#include "cli/output.h"
#include "cli/tolerance.h"
#include "host/disk_reader.h"
#include "host/files.h"
#include "transpiler/interpreter/interpreter.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

namespace fs = std::filesystem;

namespace {

std::string find_model(const CheckArguments& arguments) {
  if (!arguments.model.path.empty()) return arguments.model.path;
  const fs::path data = fs::canonical(arguments.data);
  for (const fs::path& folder : {data, data.parent_path(), fs::canonical(arguments.target.bundle).parent_path()}) {
    std::vector<std::string> models;
    for (const auto& entry : fs::directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
      if (entry.path().extension() == ".onnx" || entry.path().extension() == ".onnxtxt")
        models.push_back(entry.path().string());
    }
    if (fs::exists(folder / "model.onnx")) return (folder / "model.onnx").string();
    if (models.size() == 1) return models.front();
  }
  fail(Fault::Usage, "it needs the model; give it with --model FILE");
}

/// The model as the bundle has it: cut at the same outputs, and with the same extents pinned.
Graph load_like_bundle(const CheckArguments& arguments, const Report& report) {
  ModelArguments model = arguments.model;
  model.path = find_model(arguments);
  for (const PortReport& port : report.outputs) model.outputs.push_back(port.name);
  for (const PortReport& port : report.inputs) {
    std::vector<std::string> extents;
    for (const auto& extent : port.shape) extents.push_back(extent.index() == 0 ? std::to_string(get<0>(extent)) : "?");
    model.shapes.push_back(text("{}=[{}]", port.name, join(extents, ",")));
  }
  for (const auto& [name, value] : report.provenance.typical) model.typical.push_back(text("{}={}", name, value));
  return load_model(DiskReader(), model_options(model));
}

/// The first `count` nodes, giving every value of theirs that is needed later.
Graph cut_after(Graph graph, std::size_t count) {
  std::set<int> needed;
  for (const Value value : graph.body.results) needed.insert(value.id);
  for (; graph.body.nodes.size() > count; graph.body.nodes.pop_back()) {
    for (const Value value : values_read(graph.body.nodes.back())) needed.insert(value.id);
  }
  graph.body.results.clear();
  graph.outputs.clear();
  for (const Node& node : graph.body.nodes) {
    for (const Value value : node.outputs) {
      if (!needed.contains(value.id)) continue;
      graph.body.results.push_back(value);
      graph.outputs.push_back({.name = text("value {}", value.id), .dtype = graph[value].dtype});
    }
  }
  return graph;
}

/// The node counts at which one node of the model ends. Values inside a lowering mean nothing to the user.
std::vector<std::size_t> cut_points(const std::vector<Node>& nodes) {
  std::vector<std::size_t> points;
  for (std::size_t count = 1; count <= nodes.size(); ++count) {
    if (count == nodes.size() || nodes[count].origins != nodes[count - 1].origins) points.push_back(count);
  }
  return points;
}

class Prober {
 public:
  Prober(const CheckArguments& arguments, const Report& report, const BackendReport& backend, const DataSet& set)
      : graph_(load_like_bundle(arguments, report)),
        task_(task_for(arguments.target, backend)),
        tolerance_(arguments.tolerance),
        float_bits_(report.provenance.float_bits),
        build_{.backends = {std::string(name_of(backend.artifacts.backend))},
               .weights = report.provenance.weight_storage,
               .precision = report.provenance.precision,
               .skipped_passes = {report.provenance.skipped_passes.begin(), report.provenance.skipped_passes.end()}} {
    task_.input_sets = {set.inputs};
    for (const Port& port : graph_.inputs) {
      const auto found = std::ranges::find(set.inputs, port.name, &NamedTensor::name);
      if (found == set.inputs.end()) {
        fail(Fault::Usage,
             "the bundle lacks the model's input {}; repeat compile's --const, or compile without --state",
             in_quotes(port.name));
      }
      inputs_.push_back(found->data);
    }
  }

  [[nodiscard]] const Graph& graph() const { return graph_; }

  /// How the outputs of `graph` differ from the interpreter's; empty if they do not.
  [[nodiscard]] std::string mismatch(const Graph& graph, const std::vector<NamedTensor>& outputs) const {
    const std::vector<Tensor> expected = interpret(graph, inputs_);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      Tolerance tolerance = tolerance_for(expected[i], tolerance_, float_bits_);
      // The user's tolerance suits the outputs. An inner value may be far larger, and its rounding with it.
      const bool inner = std::ranges::count(graph_.body.results, graph.body.results[i].id, &Value::id) == 0;
      if (inner) tolerance.absolute += std::min(tolerance.relative, 1e-4) * largest_magnitude(expected[i]);
      const Comparison comparison = compare(outputs.at(i).data, expected[i], tolerance);
      if (!comparison.mismatch.empty()) return comparison.mismatch;
    }
    return "";
  }

  /// Compiles and runs the first `count` nodes.
  [[nodiscard]] std::string probe(std::size_t count) const {
    const Graph part = cut_after(graph_, count);
    if (part.outputs.empty()) return "";
    const TemporaryFolder work;
    Task task = task_;
    task.bundle = work.path() / "cut";
    Destination destination(task.bundle);
    compile_graph(part, bundle_options(build_), machine_tools(), destination.sink());
    destination.install();
    const Run run = perform({task}).front().runs.front();
    return run.error.empty() ? mismatch(part, run.outputs) : run.error;
  }

 private:
  Graph graph_;
  Task task_;
  ToleranceArguments tolerance_;
  int float_bits_;
  BuildArguments build_;
  std::vector<Tensor> inputs_;
};

Location bisect(const Prober& prober, const std::vector<NamedTensor>& outputs) {
  if (prober.mismatch(prober.graph(), outputs).empty()) {
    return {.explanation =
                "the backend agrees with the reference interpreter, so no kernel is at fault: either the data is not "
                "this model's, or an operator is imported with the wrong meaning"};
  }
  const std::vector<Node>& nodes = prober.graph().body.nodes;
  const std::vector<std::size_t> points = cut_points(nodes);
  std::string mismatch = prober.probe(nodes.size());
  if (mismatch.empty()) {
    return {.explanation = "a fresh compile agrees with the reference interpreter: the bundle is of another model"};
  }
  std::size_t low = 0;
  std::size_t high = points.size() - 1;
  while (low < high) {
    const std::size_t middle = (low + high) / 2;
    if (std::string found = prober.probe(points[middle]); found.empty()) {
      low = middle + 1;
    } else {
      high = middle;
      mismatch = std::move(found);
    }
  }
  const std::vector<Origin>& origins = nodes[points[high] - 1].origins;
  return {.node = origins.empty() ? std::nullopt : std::optional(origins.front()),
          .explanation = text("the first node to part from the reference interpreter is {}: {}",
                              describe_origins(origins), mismatch)};
}

}  // namespace

Location locate(const CheckArguments& arguments, const Report& report, const BackendReport& backend, const DataSet& set,
                const std::vector<NamedTensor>& outputs) {
  try {
    return bisect(Prober(arguments, report, backend, set), outputs);
  } catch (const Error& error) {
    // The check has failed already, and that verdict should reach the user.
    return {.explanation = text("--locate could not run: {}", error.what())};
  }
}

}  // namespace webkiln
