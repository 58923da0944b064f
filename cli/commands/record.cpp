#include <nlohmann/json.hpp>

#include "cli/commands/commands.h"
#include "cli/npy.h"
#include "cli/option_values.h"
#include "cli/output.h"
#include "cli/tensor_files.h"
#include "host/disk_reader.h"
#include "host/files.h"
#include "host/process.h"
#include "transpiler/interpreter/conversion.h"
#include "transpiler/support/embedded.h"
#include "transpiler/support/error.h"
#include "transpiler/tfjs/import.h"

namespace webkiln {

namespace {

/// The script exits with the code of a Fault, unless Python itself failed.
Fault fault_of(int status) {
  if (status == static_cast<int>(Fault::Usage)) return Fault::Usage;
  return status == static_cast<int>(Fault::Model) ? Fault::Model : Fault::Tool;
}

std::string describe_made_up(const Json& input) {
  const auto port = input.get<PortReport>();
  return text("{}, {}, as {}", in_quotes(port.name), describe_type(port), input.at("values").get<std::string>());
}

/// Noise is a fair sample of a float, as the model's categories are of a string. An integer is more often a setting,
/// which the model may not take at any value.
bool is_fair(const PortReport& port) { return is_float(port.dtype) || !port.strings.empty(); }

void warn_of_made_up_integers(const Json& reply) {
  for (const Json& input : reply.at("madeUp")) {
    const auto port = input.get<PortReport>();
    if (is_fair(port)) continue;
    print_warning(text("made up the input {}\n  give its real value with --input {}={}", describe_made_up(input),
                       port.name, port.shape.empty() ? "NUMBER" : "FILE"));
  }
}

/// `Given` of request.py. Only the model knows whether the input takes numbers, or strings.
Json describe_given(const std::string& word, const std::string& copy) {
  try {
    const Tensor data = read_tensor(word);
    write_file(copy, to_npy(converted(data, compute_type(data.dtype()))));
    return {{"word", word}, {"numbers", copy}, {"problem", ""}};
  } catch (const Error& error) {
    if (error.fault() != Fault::Usage) throw;
    return {{"word", word}, {"numbers", ""}, {"problem", error.what()}};
  }
}

void print_reply(const Json& reply) {
  print_line(reply.contains("liteRt") ? "Ran on LiteRT " + reply.at("liteRt").get<std::string>()
                                      : "Ran on ONNX Runtime " + reply.at("onnxRuntime").get<std::string>());
  for (const Json& input : reply.at("madeUp")) {
    if (is_fair(input.get<PortReport>())) print_line("Made up the input " + describe_made_up(input));
  }
  if (const Json& state = reply.at("state"); !state.empty()) {
    print_line(text("Carried state between sets: {} to {}{}", in_quotes(state[0].at("output").get<std::string>()),
                    in_quotes(state[0].at("input").get<std::string>()),
                    state.size() > 1 ? ", and " + counted(state.size() - 1, "more pair") : ""));
  }
  for (const Json& set : reply.at("sets")) print_line("Recorded " + set.get<std::string>());
}

}  // namespace

void record_command(const RecordArguments& arguments, Format format) {
  if (!is_file(arguments.model)) fail(Fault::Usage, "there is no file {}", arguments.model);
  if (is_tfjs_model(DiskReader(), arguments.model)) {
    fail(Fault::Usage,
         "record runs ONNX Runtime, which cannot read the TensorFlow.js model {}\n"
         "  save TensorFlow.js's own tensors as input_N.npy and output_N.npy, which check also takes",
         arguments.model);
  }
  const auto python = find_program("python3");
  if (!python) fail(Fault::Tool, "record needs python3 on PATH, with the packages onnx and onnxruntime");

  const TemporaryFolder work;
  Json given = Json::object();
  for (const auto& [name, word] : parse_tensors("--input", arguments.inputs)) {
    given[name] = describe_given(word, work.path(text("{}.npy", given.size())));
  }
  const auto reply_file = work.path("reply.json");
  const bool is_tflite = is_tflite_model(DiskReader(), arguments.model);
  const std::string model = is_tflite ? work.path("model.tflite") : arguments.model;
  if (is_tflite) write_file(model, open_tflite(DiskReader(), arguments.model, arguments.tflite.member)->contents());
  const Json request{{"model", model},
                     {"is_tflite", is_tflite},
                     {"signature", arguments.tflite.signature},
                     {"folder", arguments.folder},
                     {"reply", reply_file},
                     {"sets", arguments.sets ? Json(*arguments.sets) : Json()},
                     {"states", arguments.states},
                     {"given", given},
                     {"shapes", parse_shapes(arguments.shapes)},
                     {"dims", parse_dims(arguments.dims)}};
  for (const char* name :
       {"__main__", "categories", "inputs", "litert", "recording", "reference", "request", "state"}) {
    write_file(work.path(text("{}.py", name)), embedded_file(text("templates/tools/record/{}.py", name)));
  }
  const Outcome outcome = run_process({.program = *python, .arguments = {work.path(), inert_json(request)}});
  if (outcome.status != 0) {
    fail(fault_of(outcome.status), "{}", outcome.output.substr(0, outcome.output.find_last_not_of('\n') + 1));
  }

  Json reply = Json::parse(read_file(reply_file));
  for (Json& set : reply.at("sets")) set = path_in(arguments.folder, set.get<std::string>());
  warn_of_made_up_integers(reply);
  if (format == Format::Json) {
    print_json(reply);
  } else {
    print_reply(reply);
  }
}

}  // namespace webkiln
