#include "codegen/webgpu/shader.h"

#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

Shader::Shader(const Graph& graph, Value output, Access access)
    : access_(access), writer_(graph, output), printer_(dialect_, writer_) {}

void Shader::function(const std::string& signature, const std::function<void()>& body) {
  printer_.block("fn " + signature, body);
  declare(printer_.take());
}

void Shader::reader(const std::string& name, const Shape& extents, const std::function<Expr(const Index&)>& element) {
  const std::string parameters = replace_all(unrolled(static_cast<int>(extents.size()), "at#: i32,"), "\n", " ");
  function(text("{}({}) -> vec4f", name, parameters.substr(0, parameters.size() - 2)), [&] {
    Index at;
    for (const Dim& extent : extents) at.push_back(printer_.variable(text("at{}", at.size()), extent));
    printer_.line(text("return {};", printer_.vector(element(at))));
  });
}

void Shader::store(const Expr& offset, const Expr& value) {
  const ValueInfo& output = graph()[writer_.output()];
  const Expr word = cast(word_type(output), value);
  std::string name = access_.stores_quads ? printer_.vector(word) : printer_.scalar(word);
  if (output.dtype == DType::Float16) {
    expect(access_.stores_quads, "a shader stores float16s one by one");
    name = text("to_halves({})", name);
  }
  printer_.line(text("result[{}{}] = {};", printer_.scalar(offset), access_.stores_quads ? " >> 2" : "", name));
}

void Shader::store_quad(const Dim& row_offset, const Dim& quad, const Dim& columns) {
  if (access_.stores_quads) {
    store(row_offset + quad * 4, printer_.local("values", {DType::Float32, true}));
    return;
  }
  printer_.block(text("for (var lane = 0; lane < {}; lane++)", printer_.scalar(min(columns - quad * 4, 4))), [&] {
    store(row_offset + quad * 4 + printer_.variable("lane", 4), printer_.local("values[lane]", {}));
  });
}

Launch Shader::finish(const std::string& kind, const std::string& body, int threads, const Dim& groups,
                      const Dim& cost) {
  const std::string code = declarations_ + body;
  const std::string operands = declare_bindings(writer_, access_, code);
  const std::string source = fill_template("templates/webgpu/shader.wgsl", {{"operands", operands},
                                                                            {"helpers", wgsl_helpers(operands + code)},
                                                                            {"declarations", declarations_},
                                                                            {"threads", std::to_string(threads)},
                                                                            {"groups", number(groups)},
                                                                            {"body", body}});
  // runtime/src/webgpu/kernels.ts looks for this line.
  Launch launch = writer_.finish(kind, (uses_halves_ ? "alias half = f32;\n" : "") + source, groups, cost);
  for (Value& input : launch.inputs) {
    if (const auto bound = bound_.find(input); bound != bound_.end()) input = bound->second;
  }
  return launch;
}

Dim matrix_row(const Matrices& matrices, const Dim& batch, const Dim& row) {
  return at_indices(matrices.offset, {batch})->dim + row * matrices.row_stride;
}

std::string unrolled(int count, std::string_view pattern, char mark) {
  if (pattern.ends_with('\n')) pattern.remove_suffix(1);
  std::string lines;
  for (int i = 0; i < count; ++i) lines += replace_all(std::string(pattern), {&mark, 1}, std::to_string(i)) + "\n";
  return lines;
}

std::string braced(const std::string& header, const std::string& lines) {
  const std::string inner = replace_all(lines.substr(0, lines.size() - 1), "\n", "\n  ");
  return text("{}{}{{\n  {}\n}}\n", header, header.empty() ? "" : " ", inner);
}

Expr zero_past(const Dim& position, const Dim& extent, const Expr& element) {
  return branch(less(position, extent), element, 0.0);
}

}  // namespace webkiln
