#include "codegen/webgpu/bindings.h"

#include "codegen/webgpu/wgsl_printer.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// As in runtime/src/webgpu/layout.ts.
constexpr std::size_t kPieceBytes = std::size_t{128} << 20U;

/// The elements of the array that a value is bound as.
struct Unit {
  Unit(const ValueInfo& value, bool by_quad)
      : is_halves(value.dtype == DType::Float16),
        is_quad(by_quad || is_halves),
        type(is_halves ? "vec2u" : wgsl_type({word_type(value), is_quad ? 4 : 1})),
        bytes(is_halves ? 8 : (is_quad ? 16 : 4)) {}

  bool is_halves;
  bool is_quad;
  std::string type;
  std::size_t bytes;
};

std::string piece_name(const std::string& name, std::size_t piece) {
  return piece == 0 ? name : text("{}_{}", name, piece);
}

/// Reads the unit that holds element `at`. Reading every piece spares a branch, after which loads would not overlap.
std::string read_unit(const std::string& name, const Unit& unit, std::size_t pieces, bool reads_ahead) {
  const std::string index = unit.is_quad ? "u32(at) >> 2" : "u32(at)";
  const auto read = [&](std::size_t piece, const std::string& position) {
    // WGSL allows a read that is out of range to end the thread.
    const bool is_clamped = reads_ahead || pieces > 1;
    return is_clamped ? text("{0}[min({1}, arrayLength(&{0}) - 1)]", piece_name(name, piece), position)
                      : text("{}[{}]", name, position);
  };
  std::string found = read(0, index);
  for (std::size_t piece = 1; piece < pieces; ++piece) {
    const std::size_t first = piece * kPieceBytes / unit.bytes;
    found = text("select({}, {}, ({}) >= {})", found, read(piece, text("({}) - {}", index, first)), index, first);
  }
  return unit.is_halves ? text("from_halves({})", found) : found;
}

std::size_t binding_count(const ValueInfo& value) {
  const std::size_t bytes = value.constant ? value.constant->byte_count() : 0;
  return bytes <= kPieceBytes ? 1 : (bytes - 1) / kPieceBytes + 1;
}

}  // namespace

std::size_t input_bindings(const Graph& graph, const Node& node) { return input_bindings(graph, std::vector{&node}); }

std::size_t input_bindings(const Graph& graph, const std::vector<const Node*>& nodes) {
  std::set<Value> sources;
  for (const Node* node : nodes) {
    for (const Value source : values_read(*node)) sources.insert(source);
  }
  for (const Node* node : nodes) {
    for (const Value output : node->outputs) sources.erase(output);
  }
  std::size_t count = 0;
  for (const Value source : sources) count += binding_count(graph[source]);
  return count;
}

std::string declare_bindings(const KernelWriter& writer, const Access& access, const Reads& reads) {
  std::string lines;
  const auto add_accessors = [&](int position, const ValueInfo& value, const Unit& unit) {
    const std::string name = code::buffer_name({position});
    for (const bool is_vector : {true, false}) {
      if (!(is_vector ? reads.quads : reads.words).contains(position)) continue;
      lines += text("fn {}_{}(at: i32) -> {} {{ return {}{}; }}\n", name, is_vector ? "quad" : "word",
                    wgsl_type({word_type(value), is_vector ? 4 : 1}),
                    read_unit(name, unit, binding_count(value), access.reads_ahead),
                    unit.is_quad && !is_vector ? "[at & 3]" : "");
    }
  };
  int binding = 0;
  for (int i = 0; i < std::ssize(writer.inputs()); ++i) {
    const ValueInfo& input = writer.graph()[writer.inputs()[i]];
    const std::string name = code::buffer_name({i});
    const bool is_written = writer.written().contains(i);
    const Unit unit(input, is_written ? access.stores_quads : reads.quads.contains(i));
    for (std::size_t piece = 0; piece < binding_count(input); ++piece) {
      lines += text("@group(0) @binding({}) var<storage{}> {}: array<{}>;\n", ++binding,
                    is_written ? ", read_write" : "", piece_name(name, piece), unit.type);
    }
    add_accessors(i, input, unit);
  }
  expect(std::cmp_less_equal(binding, kMostKernelInputs), "a shader binds more buffers than WebGPU promises");
  const ValueInfo& output = writer.graph()[writer.output()];
  const Unit unit(output, access.stores_quads);
  lines += text("@group(0) @binding({}) var<storage, read_write> result: array<{}>;\n", binding + 1, unit.type);
  add_accessors(code::Buffer::kOutput, output, unit);
  return lines;
}

}  // namespace webkiln
