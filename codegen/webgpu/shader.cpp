#include "codegen/webgpu/shader.h"

#include "transpiler/support/error.h"

namespace webkiln {

using code::Formula;
using code::FunctionBuilder;

void Shader::note_reads(const code::Function& function) {
  for_each_formula(function.body, [&](const Formula& formula) {
    if (formula.as<code::Load>() == nullptr) return;
    (formula.type.is_vector() ? reads_.quads : reads_.words).insert(formula.operands[0].as<code::Buffer>()->position);
  });
}

std::string Shader::statements(const code::BuildFunction& build) {
  const code::Function part = build_function(kWgslFeatures, writer_, "main", build);
  note_reads(part);
  return printer_.print(part.body);
}

void Shader::declare(const code::Function& function) {
  note_reads(function);
  declare(printer_.print(function));
}

void Shader::function(const std::string& name, const code::BuildFunction& build) {
  declare(build_function(kWgslFeatures, writer_, name, build));
}

void Shader::reader(const std::string& name, const Shape& extents,
                    const std::function<Expr(const Index&, const Dim&)>& element) {
  function(name, [&](FunctionBuilder& f) {
    Index at;
    for (const Dim& extent : extents) at.push_back(f.index_argument(text("at{}", at.size()), extent));
    f.return_value(f.vector(element(at, f.lane())));
  });
}

void Shader::store(FunctionBuilder& f, const Expr& offset, const Expr& value) const {
  store(f, {writer_.output()}, offset, value);
}

void Shader::store(FunctionBuilder& f, const Destination& to, const Expr& offset, const Expr& value) const {
  const Expr word = cast(word_type(graph()[to.value]), value);
  const Formula stored = access_.stores_quads ? f.vector(word) : f.scalar(word);
  f.store(f.buffer(to.value, word.type()), f.scalar(offset + to.start), stored);
}

void Shader::store_quad(FunctionBuilder& f, const Formula& values, const Dim& row_offset, const Dim& quad,
                        const Dim& columns) const {
  if (access_.stores_quads) {
    store(f, row_offset + quad * 4, f.local(values));
    return;
  }
  f.closed_loop("lane", code::literal(0), f.scalar(min(columns - quad * 4, 4)), 1, 4, [&](const Dim& lane) {
    store(f, row_offset + quad * 4 + lane, f.local(lane_of(values, f.scalar(lane))));
  });
}

Launch Shader::finish_by_unit(KernelKind kind, const Dim& units, const Dim& cost,
                              const std::function<std::string()>& body) {
  constexpr int kThreads = 64;
  const std::string main =
      fill_template("templates/webgpu/units.wgsl",
                    {{"threads", std::to_string(kThreads)}, {"units", number(units)}, {"body", body()}});
  return finish(kind, main, kThreads, ceil_div(units, kThreads), cost);
}

Launch Shader::finish(KernelKind kind, const std::string& body, int threads, const Dim& groups, const Dim& cost) {
  const std::string operands = declare_bindings(writer_, access_, reads_);
  const std::string source =
      fill_template("templates/webgpu/shader.wgsl", {{"operands", operands},
                                                     {"helpers", wgsl_helpers(operands + declarations_ + body)},
                                                     {"declarations", declarations_},
                                                     {"threads", std::to_string(threads)},
                                                     {"groups", number(groups)},
                                                     {"body", body}});
  Launch launch = writer_.finish({.kind = kind, .source = source, .uses_half = uses_half_}, groups, cost);
  for (Value& input : launch.inputs) {
    if (const auto bound = bound_.find(input); bound != bound_.end()) input = bound->second;
  }
  return launch;
}

Dim matrix_row(const Matrices& matrices, const Dim& batch, const Dim& row) {
  return at_indices(matrices.offset, {batch})->dim + row * matrices.row_stride;
}

Expr zero_past(const Dim& position, const Dim& extent, const Expr& element) {
  return branch(less(position, extent), element, 0.0);
}

}  // namespace webkiln
