#include <CLI/CLI.hpp>
#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/commands/commands.h"
#include "cli/output.h"
#include "host/process.h"
#include "host/system.h"
#include "passes/pipeline.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

namespace {

using Words = std::vector<std::string>;

void add_json(CLI::App& command) { command.add_flag("--json", "Print one JSON value, and nothing else, on stdout"); }

CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& purpose, const Words& examples) {
  CLI::App& command = *app.add_subcommand(name, purpose);
  add_json(command);
  command.footer("Example:\n  " + join(examples, "\n  "));
  return command;
}

template <typename Target>
CLI::Option* add(CLI::App& command, const std::string& name, const std::string& value, Target& target,
                 const std::string& help) {
  return command.add_option(name, target, help)->option_text(value)->allow_extra_args(false);
}

CLI::Option* add_path(CLI::App& command, const std::string& name, const std::string& value, std::string& target,
                      const std::string& help) {
  return add(command, name, value, target, help)->transform(os::portable_path);
}

void add_operand(CLI::App& command, const std::string& name, std::string& path, const std::string& help) {
  command.add_option(name, path, help)->required()->type_name("")->transform(os::portable_path);
}

void add_sizes(CLI::App& command, Words& shapes, Words& dims) {
  add(command, "--shape", "NAME=1x3x224x224", shapes, "Set an input's shape; ? leaves an axis open (repeatable)");
  add(command, "--dim", "NAME=N", dims, "Set a named dimension (repeatable)");
}

void add_choice(CLI::App& command, TfliteChoice& choice) {
  add(command, "--member", "NAME", choice.member, "The model to take from a MediaPipe .task archive");
  add(command, "--signature", "NAME", choice.signature, "The signature to take from a TFLite model");
}

void add_model(CLI::App& command, ModelArguments& model) {
  add_sizes(command, model.shapes, model.dims);
  add(command, "--typical", "NAME=N", model.typical, "Tune for this value of a dynamic dimension (repeatable)");
  add(command, "--const", "NAME=VALUE", model.constants,
      "Make an input a constant: .npy, .pb or a number (repeatable)");
  add_choice(command, model.tflite);
  add_path(command, "--ops", "FILE", model.custom_operators, "A manifest of custom operators");
  add(command, "--output", "NAME", model.outputs, "Cut the graph at this value (repeatable)");
  add(command, "--first-nodes", "N", model.first_nodes, "Cut the graph after this many nodes")
      ->check(CLI::Range(1, std::numeric_limits<int>::max()));
}

void add_build(CLI::App& command, BuildArguments& build) {
  add(command, "--backend", "LIST", build.backends, "Of webgpu,webgl,wasm,js,native; default: all but native")
      ->delimiter(',');
  add_model(command, build.model);
  add(command, "--state", "auto|INPUT=OUTPUT", build.states, "Keep a cache or other state between runs (repeatable)");
  add(command, "--task", "TASK", build.model.task,
      "embed, classify, generate, transcribe or none; default: as a folder's config shows")
      ->excludes("--state", "--output", "--first-nodes");
  add(command, "--variant", "SUFFIX", build.model.variant, "Of a folder's ONNX files, take model_SUFFIX.onnx");
  add(command, "--weights", "f32|f16|int8|int4", build.weights, "How weights are stored; default: as in the model");
  add(command, "--precision", "f32|f16|int8", build.precision, "Activations: f16 on webgpu, int8 on wasm and native");
  add(command, "--native-arch", "x64|arm64", build.native_architecture,
      "The processor that native runs on; default: this machine's");
  add_path(command, "--emit-source", "DIR", build.source_folder, "Keep the generated C++, WGSL, GLSL and JS");
  add_path(command, "--dump-ir", "DIR", build.ir_folder, "Write the graph as text after import and after each pass");
  add(command, "--skip-pass", "LIST", build.skipped_passes, "Leave out: all, or any of " + join(pass_names(), ", "))
      ->delimiter(',');
  // For scripts/tune-tiles, and so hidden.
  command.add_option("--trial-tile", build.trial_tile)
      ->delimiter(',')
      ->expected(7)
      ->check(CLI::Range(1, 64))
      ->group("");
}

CLI::App& add_compile(CLI::App& app, CompileArguments& arguments) {
  CLI::App& command = add_command(app, "compile", "Compile a model to a bundle",
                                  {"webkiln compile resnet.onnx -o resnet --shape x=1x3x224x224"});
  add_operand(command, "MODEL", arguments.build.model.path,
              "An .onnx, .tflite or .task file, ONNX text, a Hugging Face folder, hf:OWNER/NAME, or a TensorFlow.js "
              "model.json");
  add_path(command, "-o", "DIR", arguments.folder, "The bundle's folder: new, empty or an earlier bundle")->required();
  add_build(command, arguments.build);
  add_path(command, "--data", "FOLDER", arguments.data,
           "Inputs on which to measure the error that --weights or --precision int8 causes");
  command.add_flag("--no-measure", arguments.skips_measuring, "Do not measure that error")->excludes("--data");
  add(command, "--name", "NAME", arguments.build.package_name, "The name in package.json");
  return command;
}

CLI::App& add_inspect(CLI::App& app, InspectArguments& arguments) {
  CLI::App& command = add_command(app, "inspect", "Describe a model or a bundle",
                                  {"webkiln inspect resnet.onnx", "webkiln inspect resnet --html report.html"});
  add_operand(command, "MODEL|DIR", arguments.build.model.path, "A bundle, or a model, which takes compile's options");
  add_path(command, "--html", "FILE", arguments.html, "Write one page with the graphs, kernels, memory and sizes");
  command.add_flag("--steps", arguments.steps, "List every step of each backend");
  add_build(command, arguments.build);
  return command;
}

CLI::App& add_interpret(CLI::App& app, InterpretArguments& arguments) {
  CLI::App& command = add_command(app, "interpret", "Run a model in the reference interpreter",
                                  {"webkiln interpret resnet.onnx --input x=cat.npy -o expected"});
  add_operand(command, "MODEL", arguments.model.path, "As for compile");
  add_path(command, "-o", "FOLDER", arguments.folder, "Write each output there as output_N.npy")->required();
  add(command, "--input", "NAME=VALUE...", arguments.inputs, "An input: .npy, .pb or a number")->allow_extra_args();
  add_model(command, arguments.model);
  return command;
}

CLI::App& add_record(CLI::App& app, RecordArguments& arguments) {
  CLI::App& command = add_command(app, "record", "Save ONNX Runtime's or LiteRT's outputs as reference data for check",
                                  {"webkiln record resnet.onnx -o resnet-data --input x=cat.npy"});
  add_operand(command, "MODEL", arguments.model, "An .onnx, .tflite or .task file, or ONNX text");
  add_path(command, "-o", "FOLDER", arguments.folder, "Takes the new test_data_set_N after any that it has")
      ->required();
  add(command, "--input", "NAME=VALUE...", arguments.inputs, "A file or a number; the others are made up")
      ->allow_extra_args();
  add_sizes(command, arguments.shapes, arguments.dims);
  add_choice(command, arguments.tflite);
  add(command, "--state", "auto|INPUT=OUTPUT", arguments.states,
      "As for compile; default: the pairs that names suggest");
  add(command, "--sets", "N", arguments.sets, "How many sets to make up; default 1, or 3 with state")
      ->check(CLI::Range(1, 1000));
  return command;
}

void print_answer(const std::string& field, const std::string& value, const std::string& line, Format format) {
  if (format == Format::Json) {
    print_json({{field, value}});
  } else {
    print_line(line);
  }
}

/// Hands the words over if their command is among `names`, and otherwise returns.
void hand_over_any_of(const std::set<std::string>& names, Words words) {
  // No option that may stand before the command takes a value.
  const auto command = std::ranges::find_if(words, [](const std::string& word) { return !word.starts_with('-'); });
  if (command == words.end() || !names.contains(*command)) return;
  std::rotate(words.begin(), command, command + 1);
  hand_over_to_node(words);
}

}  // namespace

void run_command_line(const Words& words, Format format) {
  CLI::App app("Compiles neural networks ahead of time into small, fast bundles for browsers and Node.", "webkiln");
  app.set_version_flag("--version", "webkiln " WEBKILN_VERSION);
  app.require_subcommand(0, 1)->get_formatter()->column_width(34);
  app.get_formatter()->enable_footer_formatting(false);
  add_json(app);
  app.footer("Example:\n  webkiln compile model.onnx -o model\n  webkiln serve model");

  // Of these commands, this program knows only what its own help says.
  std::set<std::string> in_node;
  const auto add_in_node = [&](const std::string& name, const std::string& purpose) {
    app.add_subcommand(name, purpose);
    in_node.insert(name);
  };
  CompileArguments compile;
  InspectArguments inspect;
  RecordArguments record;
  InterpretArguments interpret;
  add_compile(app, compile).callback([&] { compile_command(compile, format); });
  add_in_node("run", "Run a bundle on .npy files");
  add_in_node("check", "Compare a bundle's outputs with reference data, and hold it to budgets");
  add_in_node("compare", "Measure how far one bundle's outputs are from another's");
  add_inspect(app, inspect).callback([&] { inspect_command(inspect, format); });
  add_in_node("bench", "Time a bundle");
  add_in_node("serve", "Serve a folder on this machine, with the headers that threads need");
  add_record(app, record).callback([&] { record_command(record, format); });
  add_interpret(app, interpret).callback([&] { interpret_command(interpret, format); });
  add_in_node("download", "Fetch a repository's settings, or some of its files, to Hugging Face's cache");
  add_in_node("validate", "Find the mistakes in JavaScript kernels and in shaders, without running them");
  add_command(app, "operators", "List the ONNX operators that are built in", {"webkiln operators"}).callback([&] {
    operators_command(format);
  });
  hand_over_any_of(in_node, words);

  try {
    app.parse(Words(words.rbegin(), words.rend()));
  } catch (const CLI::CallForVersion&) {
    return print_answer("version", WEBKILN_VERSION, app.version(), format);
  } catch (const CLI::CallForHelp&) {
    std::string help = app.help();
    help.erase(help.find_last_not_of('\n') + 1);
    return print_answer("help", help, help, format);
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    fail(Fault::Usage, "{}\n  see: webkiln {}--help", error.what(), chosen.empty() ? "" : chosen[0]->get_name() + " ");
  }
  if (app.get_subcommands().empty()) fail(Fault::Usage, "no command was given\n\n{}", app.help());
}

}  // namespace webkiln
