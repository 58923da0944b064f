#include "compiler/interpret.h"

#include <nlohmann/json.hpp>

#include "cli/build.h"
#include "cli/commands/commands.h"
#include "cli/model_source.h"
#include "cli/npy.h"
#include "cli/output.h"
#include "cli/tensor_files.h"
#include "host/files.h"
#include "transpiler/support/error.h"

namespace webkiln {

void interpret_command(const InterpretArguments& arguments, Format format) {
  ModelOptions model = model_options(arguments.model);
  const std::unique_ptr<Reader> reader = open_source(model);
  const Interpretation result = interpret_model(*reader, model, read_tensors("--input", arguments.inputs));
  make_folder(arguments.folder);
  Json outputs = Json::array();
  std::vector<std::vector<std::string>> rows;
  for (const auto& [name, data, strings] : result.outputs) {
    const std::string file = path_in(arguments.folder, text("output_{}.npy", rows.size()));
    write_file(file, to_npy(data));
    const PortReport port{
        .name = name, .dtype = data.dtype(), .shape = {data.shape().begin(), data.shape().end()}, .strings = strings};
    outputs.emplace_back(port)["file"] = file;
    rows.push_back({name, describe_type(port), file});
  }
  if (format == Format::Json) {
    print_json({{"nodes", result.nodes}, {"outputs", outputs}});
  } else {
    print_line(text("Ran {} in the reference interpreter", counted(result.nodes.size(), "node")));
    print_table(rows, "lll");
  }
}

}  // namespace webkiln
