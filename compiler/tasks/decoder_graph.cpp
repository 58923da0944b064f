#include "compiler/tasks/decoder_graph.h"

#include <algorithm>

#include "compiler/state_pairs.h"
#include "compiler/tasks/whole_cache.h"
#include "passes/state/keep_last_position.h"
#include "passes/state/require_full_mask.h"
#include "transpiler/onnx/import.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

using Pins = std::vector<std::int64_t>;
constexpr std::int64_t kOpen = -1;

/// The inputs that the tasks fill at run time, with their shapes for one sequence.
std::optional<Pins> pins_of_filled(const std::string& name) {
  if (name == "input_ids" || name == "attention_mask" || name == "position_ids") return Pins{1, kOpen};
  if (name == "encoder_input_ids" || name == "encoder_attention_mask") return Pins{1, kOpen};
  if (name == "cache_position") return Pins{kOpen};
  if (name == "use_cache_branch") return Pins{1};
  return std::nullopt;
}

bool is_cache(const Declaration& input) { return input.name.starts_with("past") && input.shape; }

/// A cache is [batch, heads, length, head size], and onnxruntime-genai's builder leaves the last open.
Pins pins_of_cache(const Declaration& cache, const DecoderUse& use, const ImportOptions& options) {
  const std::vector<DeclaredExtent>& shape = *cache.shape;
  Pins pins(shape.size(), kOpen);
  if (shape.size() != 4) return pins;
  if (!shape[0].value) pins[0] = 1;
  if (!shape[3].value && !options.dims.contains(shape[3].name)) pins[3] = use.head_size.value_or(kOpen);
  return pins;
}

/// What the user has pinned stays.
ImportOptions for_one_sequence(const std::string& path, const ModelGraph& graph, const DecoderUse& use,
                               ImportOptions options) {
  for (const Declaration& input : graph.inputs) {
    if (options.constants.contains(input.name) || use.own_ports.contains(input.name)) continue;
    if (input.name == "num_logits_to_keep" || input.name == "logits_to_keep") {
      options.constants.emplace(input.name, Tensor::of_integers(DType::Int64, {}, {1}));
      continue;
    }
    const auto pins = is_cache(input) ? pins_of_cache(input, use, options) : pins_of_filled(input.name);
    if (!pins || (input.shape && input.shape->size() != pins->size())) {
      fail(Fault::Model,
           "{} takes the input \"{}\", which {}() cannot fill\n  if it never changes, give it with --const", path,
           input.name, use.method);
    }
    options.shapes.emplace(input.name, *pins);
  }
  return options;
}

std::size_t position_of(const std::vector<Port>& ports, std::string_view name) {
  return std::ranges::find(ports, name, &Port::name) - ports.begin();
}

/// Leaves the outputs that are kept as state, and the last position's logits.
void trim_outputs(const std::string& path, Graph& graph, const std::vector<StatePair>& states, const DecoderUse& use) {
  for (std::size_t i = graph.outputs.size(); i-- > 0;) {
    const std::string& name = graph.outputs[i].name;
    if (name == "logits" || use.own_ports.contains(name) || std::ranges::count(states, name, &StatePair::output) > 0)
      continue;
    graph.outputs.erase(graph.outputs.begin() + static_cast<std::ptrdiff_t>(i));
    graph.body.results.erase(graph.body.results.begin() + static_cast<std::ptrdiff_t>(i));
  }
  const std::size_t output = position_of(graph.outputs, "logits");
  const ValueInfo& logits = graph[graph.body.results[output]];
  if (logits.shape.size() != 3 || logits.dtype != DType::Float32) {
    fail(Fault::Model, "the logits of {} are {}{}, and not floats of the shape [batch, length, vocabulary]", path,
         name_of(logits.dtype), to_string(logits.shape));
  }
  keep_last_position(graph, output, 1);
}

/// The number of tokens that a run takes. There must be a last one.
Dim require_tokens(Graph& graph, const DecoderUse& use) {
  Dim length = graph[graph.body.parameters[position_of(graph.inputs, "input_ids")]].shape[1];
  if (!length.is_constant()) {
    const Check check{is_less(0, length), "input_ids must hold at least one token", {}};
    graph.body.nodes.insert(graph.body.nodes.begin(), {check, {}, {}, {{.name = "input_ids", .op_type = "Input"}}});
  } else if (length != 1) {
    fail(Fault::Usage, "input_ids holds exactly {} tokens, but {}() needs to pass them singly", length.constant(),
         use.method);
  }
  return length;
}

std::vector<StatePair> cache_pairs(const std::string& path, const Graph& graph, const DecoderUse& use) {
  std::vector<StatePair> pairs = pairs_by_name(graph);
  for (const Port& input : graph.inputs) {
    if (use.own_ports.contains(input.name)) continue;
    if (pins_of_filled(input.name) || std::ranges::count(pairs, input.name, &StatePair::input) > 0) continue;
    fail(Fault::Model, "{} takes the cache \"{}\", but has no output of that name with \"present\" in it", path,
         input.name);
  }
  return pairs;
}

}  // namespace

void require_decoder(const std::string& path, const ModelGraph& graph) {
  if (std::ranges::count(graph.inputs, "input_ids", &Declaration::name) == 0 ||
      std::ranges::count(graph.outputs, "logits", &Declaration::name) == 0) {
    fail(Fault::Model, "{} cannot generate text, which takes an input \"input_ids\" and an output \"logits\"", path);
  }
  if (std::ranges::none_of(graph.inputs, is_cache)) {
    fail(Fault::Model,
         "{} has no cache: no input is named like past_key_values.0.key\n"
         "  export it with one, as with optimum-cli export onnx --task text-generation-with-past",
         path);
  }
}

DecoderGraph import_decoder(const std::string& path, OnnxModel source, const DecoderUse& use,
                            const ImportOptions& options) {
  const ImportOptions pinned = for_one_sequence(path, source.model.graph, use, options);
  const std::optional<std::string> whole_cache = append_to_whole_caches(source.model.graph, options);
  Graph graph = import_onnx(std::move(source), pinned);
  if (whole_cache) require_whole_mask(graph, *whole_cache);
  std::vector<StatePair> states = cache_pairs(path, graph, use);
  trim_outputs(path, graph, states, use);
  for (std::size_t input = 0; input < graph.inputs.size(); ++input) {
    if (graph.inputs[input].name.ends_with("attention_mask") && pins_of_filled(graph.inputs[input].name))
      require_full_mask(graph, input);
  }
  // Optimum traced the graphs of these two names on one new token, and they may leave out the causal mask.
  const bool takes_one = require_tokens(graph, use) == 1 || file_name(path).starts_with("decoder_with_past_model");
  const bool is_merged = position_of(graph.inputs, "use_cache_branch") < graph.inputs.size();
  return {.graph = std::move(graph),
          .states = std::move(states),
          .feeding = takes_one   ? "singly"
                     : is_merged ? "singlyAfterFirst"
                                 : "inPieces"};
}

}  // namespace webkiln
