#include "codegen/custom/cpp_operator.h"

#include <array>
#include "codegen/kernel.h"
#include "transpiler/support/error.h"
#include "transpiler/support/hash.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

std::string element_type(DType type) {
  if (is_float(type)) return type == DType::Float32 ? "float" : "double";
  return type == DType::Bool ? "bool" : text("std::{}_t", name_of(type));
}

/// How an attribute reaches C++: it crosses as a typed array, and is a member of `Attributes`.
struct AttributeForm {
  std::string_view array;
  std::string_view member;
  std::string_view reader;
};

/// By the alternatives of CustomAttribute. A list of strings is for JavaScript alone.
constexpr std::array<AttributeForm, 5> kAttributeForms = {{
    {"Int32Array", "int", "tensor<const int>()[0]"},
    {"Float32Array", "float", "tensor<const float>()[0]"},
    {"Uint8Array", "std::string_view", "string()"},
    {"Int32Array", "webkiln::Tensor<const int>", "tensor<const int>()"},
    {"Float32Array", "webkiln::Tensor<const float>", "tensor<const float>()"},
}};

std::vector<std::pair<std::string, AttributeForm>> attribute_forms(const CustomCall& call) {
  std::vector<std::pair<std::string, AttributeForm>> forms;
  for (const auto& [name, value] : call.attributes) {
    if (is_identifier(name) && value.index() < kAttributeForms.size())
      forms.emplace_back(name, kAttributeForms[value.index()]);
  }
  return forms;
}

}  // namespace

std::string cpp_operator_source(const CustomCall& call, const std::vector<DType>& types) {
  const auto members = [&](const std::vector<std::string>& names, std::size_t first, const char* qualifier) {
    std::string lines;
    for (std::size_t i = 0; i < names.size(); ++i) {
      const std::string element = qualifier + element_type(types[first + i]);
      lines += text("webkiln::Tensor<{0}> {1} = webkiln_meta.tensor<{0}>();\n", element, names[i]);
    }
    return lines;
  };
  std::string attributes;
  for (const auto& [name, form] : attribute_forms(call)) {
    attributes += text("{} {} = webkiln_meta.{};\n", form.member, name, form.reader);
  }
  const KernelFile& kernel = *call.kernel(Language::Cpp);
  const std::string quoted_path = replace_all(replace_all(kernel.path, "\\", "\\\\"), "\"", "\\\"");
  return fill_template("templates/custom/operator.cpp",
                       {{"inputs", members(call.definition->inputs, 0, "const ")},
                        {"outputs", members(call.definition->outputs, call.definition->inputs.size(), "")},
                        {"attributes", attributes},
                        {"kernel", text("#line 1 \"{}\"\n{}", quoted_path, kernel.text)}});
}

std::string build_cpp_operator(const CustomCall& call, const std::string& source, const Tools& tools) {
  const KernelFile& kernel = *call.kernel(Language::Cpp);
  if (!tools.build_operator)
    fail(Fault::Tool, "the kernel {} needs a C++ compiler, and there is none here", kernel.path);
  std::string attributes;
  for (const auto& [name, form] : attribute_forms(call)) attributes += text("[\"{}\", {}],\n", name, form.array);
  const std::string binary = base64(tools.build_operator(kernel, source));
  return fill_template("templates/custom/operator.js", {{"binary", binary}, {"attributes", attributes}});
}

}  // namespace webkiln
