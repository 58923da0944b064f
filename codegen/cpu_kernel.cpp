#include "codegen/cpu_kernel.h"

#include "codegen/legalize.h"
#include "codegen/statements/verify.h"

namespace webkiln {

CpuKernel::CpuKernel(const code::Features& features, const Graph& graph, Value output)
    : writer_(graph, output),
      entry_(features, writer_),
      begin_(entry_.argument("begin", code::kInt)),
      end_(entry_.argument("end", code::kInt)) {}

Expr CpuKernel::legal(const Expr& expr) const { return legalize(graph(), expr, IntegerWidth::UpTo64); }

code::Formula CpuKernel::callback(const std::string& name, const code::BuildFunction& build) {
  callbacks_.push_back(code::build_function(entry_.features(), writer_, name, build));
  return {code::kCallback, code::Callback{name}};
}

Launch CpuKernel::finish(KernelKind kind, Print print, const Dim& work, const Dim& cost) {
  const auto body = std::make_shared<code::KernelBody>();
  for (const Value input : writer_.inputs()) body->inputs.push_back(graph()[input].dtype);
  body->output = graph()[writer_.output()].dtype;
  body->written = writer_.written();
  body->parameter_count = static_cast<int>(writer_.parameters().size());
  body->callbacks = std::move(callbacks_);
  body->entry = entry_.finish(std::string(name_of(kind)));
  code::verify_references(*body);
  return writer_.finish({.kind = kind, .source = print(*body), .body = body}, work, cost);
}

}  // namespace webkiln
