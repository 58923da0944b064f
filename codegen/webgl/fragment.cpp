#include "codegen/webgl/fragment.h"

#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// `meta` starts with the number of texels and the output's shift.
constexpr int kFirstInputShift = 2;
/// As in runtime/src/webgl/texture.ts.
constexpr std::size_t kMostFlatWeightBytes = std::size_t{64} << 20U;

constexpr std::string_view kFlatSampler = "usampler2D";
constexpr std::string_view kLayeredSampler = "highp usampler2DArray";

bool is_layered(const ValueInfo& value) {
  return value.constant && value.constant->byte_count() > kMostFlatWeightBytes;
}

std::string readers_of(std::string_view sampler) {
  return fill_template("templates/webgl/readers.glsl", {{"sampler", std::string(sampler)}});
}

std::string meta_word(int position) { return text("meta[{}].{}", position / 4, "xyzw"[position % 4]); }

}  // namespace

std::string fragment_meta_slot(int slot, int operand_count) {
  return meta_word(kFirstInputShift + operand_count - 1 + slot);
}

Fragment::Fragment(const Graph& graph, Value output)
    : writer_(graph, output),
      main_(kGlslFeatures, writer_),
      count_(element_count(graph[output].shape)),
      texel_(main_.index_argument("texel", ceil_div(count_, kTexelLanes))) {}

void Fragment::store_vector(const Expr& elements) {
  main_.store(main_.output(elements.type()), code::literal(0), main_.vector(elements));
}

void Fragment::store_each(const std::function<Expr(const Dim&)>& element) {
  const Dim first = texel_ * kTexelLanes;
  main_.loop(code::literal(0), main_.scalar(min(count_ - first, kTexelLanes)), kTexelLanes, [&](const Dim& lane) {
    const code::Formula value = main_.scalar(element(main_.opaque(first + lane, count_)));
    main_.store(main_.output(value.type.element), main_.scalar(lane), value);
  });
}

Launch Fragment::finish(KernelKind kind, const Dim& cost, const std::string& definitions) {
  const int input_count = static_cast<int>(writer_.inputs().size());
  std::string inputs;
  bool has_layers = false;
  for (int i = 0; i < input_count; ++i) {
    const bool layered = is_layered(writer_.graph()[writer_.inputs()[i]]);
    has_layers = has_layers || layered;
    inputs += text("uniform {0} input{1};\n#define input{1}_shift {2}\n", layered ? kLayeredSampler : kFlatSampler, i,
                   meta_word(kFirstInputShift + i));
  }
  std::string readers = readers_of(kFlatSampler);
  if (has_layers) readers += fill_template("templates/webgl/layers.glsl", {{"readers", readers_of(kLayeredSampler)}});
  std::string source = fill_template("templates/webgl/kernel.glsl",
                                     {{"parameters_start", std::to_string(kFirstInputShift + input_count)},
                                      {"inputs", inputs},
                                      {"readers", readers},
                                      {"definitions", definitions},
                                      {"body", GlslPrinter().print(main_.finish("main").body)}});
  return writer_.finish({.kind = kind, .source = std::move(source)}, ceil_div(count_, kTexelLanes), cost);
}

}  // namespace webkiln
