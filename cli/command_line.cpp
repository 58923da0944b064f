#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/spelling.h"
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

void add_backends(CLI::App& command, Words& backends, const std::string& help) {
  add(command, "--backend", "LIST", backends, help)->delimiter(',');
}

void add_sizes(CLI::App& command, Words& shapes, Words& dims) {
  add(command, "--shape", "NAME=1x3x224x224", shapes, "Set an input's shape; ? leaves an axis open (repeatable)");
  add(command, "--dim", "NAME=N", dims, "Set a named dimension (repeatable)");
}

void add_budget(CLI::App& command, const std::string& name, std::optional<std::int64_t>& bytes,
                const std::string& help) {
  const auto read = [name, &bytes](const std::string& word) { bytes = parse_size(name, word); };
  command.add_option_function<std::string>(name, read, help)->option_text("SIZE");
}

void add_model_files(CLI::App& command, ModelArguments& model) {
  add(command, "--const", "NAME=VALUE", model.constants,
      "Make an input a constant: .npy, .pb or a number (repeatable)");
  add(command, "--ops", "FILE", model.custom_operators, "A manifest of custom operators");
}

void add_build(CLI::App& command, BuildArguments& build) {
  add_backends(command, build.backends, "Of webgpu,webgl,wasm,js,native; default: all but native");
  add_sizes(command, build.model.shapes, build.model.dims);
  add(command, "--typical", "NAME=N", build.model.typical, "Tune for this value of a dynamic dimension (repeatable)");
  add_model_files(command, build.model);
  add(command, "--output", "NAME", build.model.outputs, "Cut the graph at this value (repeatable)");
  add(command, "--state", "auto|INPUT=OUTPUT", build.states, "Keep a cache or other state between runs (repeatable)");
  add(command, "--weights", "f32|f16|int8|int4", build.weights, "How weights are stored; default: as in the model");
  add(command, "--precision", "f32|f16", build.precision, "How webgpu stores and multiplies activations; default: f32");
  add(command, "--native-arch", "x64|arm64", build.native_architecture,
      "The processor that native runs on; default: this machine's");
  add(command, "--emit-source", "DIR", build.source_folder, "Keep the generated C++, WGSL, GLSL and JS");
  add(command, "--dump-ir", "DIR", build.ir_folder, "Write the graph as text after import and after each pass");
  add(command, "--skip-pass", "LIST", build.skipped_passes, "Leave out: all, or any of " + join(pass_names(), ", "))
      ->delimiter(',');
}

void add_target(CLI::App& command, TargetArguments& target, const std::string& backend_help) {
  command.add_option("DIR", target.bundle, "The bundle")->required()->type_name("");
  add_backends(command, target.backends, backend_help);
  add(command, "--threads", "N", target.threads, "For wasm and native; default: chosen from the machine")
      ->check(CLI::Range(1, 1024));
  command.add_flag("--browser", target.browser, "Run js and wasm in headless Chromium too, as webgpu and webgl do");
}

CLI::App& add_compile(CLI::App& app, CompileArguments& arguments) {
  CLI::App& command = add_command(app, "compile", "Compile a model to a bundle",
                                  {"webkiln compile resnet.onnx -o resnet --shape x=1x3x224x224"});
  command.add_option("MODEL", arguments.build.model.path, "An .onnx file, ONNX text, or a TensorFlow.js model.json")
      ->required()
      ->type_name("");
  add(command, "-o", "DIR", arguments.folder, "The bundle's folder: new, empty or an earlier bundle")->required();
  add_build(command, arguments.build);
  add(command, "--data", "FOLDER", arguments.data, "Inputs on which to measure the error that --weights causes")
      ->needs("--weights");
  add(command, "--name", "NAME", arguments.build.package_name, "The name in package.json");
  return command;
}

CLI::App& add_run(CLI::App& app, RunArguments& arguments) {
  CLI::App& command = add_command(app, "run", "Run a bundle on .npy files",
                                  {"webkiln run resnet --input x=cat.npy -o results --backend wasm"});
  add_target(command, arguments.target, "Default: the fastest that runs in Node");
  command.get_option("--backend")->option_text("B");
  add(command, "--input", "NAME=VALUE...", arguments.inputs, "An input: .npy, .pb or a number")->allow_extra_args();
  add(command, "-o", "FOLDER", arguments.folder, "Write each output there as NAME.npy");
  return command;
}

CLI::App& add_check(CLI::App& app, CheckArguments& arguments) {
  CLI::App& command =
      add_command(app, "check", "Compare a bundle's outputs with reference data, and hold it to budgets",
                  {"webkiln check resnet --data resnet-data --backend wasm,webgpu",
                   "webkiln check resnet --max-download 12MB --no-cpu-fallback --junit check.xml"});
  add_target(command, arguments.target, "Default: all that the bundle has");
  add(command, "--data", "FOLDER", arguments.data, "Holds test_data_set_*/{input,output}_N.pb");
  add(command, "--rtol", "R", arguments.tolerance.relative, "A float may be off by A + R * |expected|; default 1e-3");
  add(command, "--atol", "A", arguments.tolerance.absolute, "Default: scaled to each output");
  Budgets& budgets = arguments.budgets;
  add_budget(command, "--max-download", budgets.download, "Gzipped code and weights, as in 12MB");
  add_budget(command, "--max-code", budgets.code, "Gzipped code alone, as in 60KB");
  add_budget(command, "--max-memory", budgets.memory, "Weights and planned activations");
  command.add_flag("--no-cpu-fallback", budgets.no_cpu_fallback, "Fail if a GPU backend runs a node on the CPU");
  add(command, "--junit", "FILE", arguments.junit, "Also write the results as JUnit XML");
  command.add_flag("--locate", arguments.locate, "Name the first node that parts from the reference interpreter");
  add(command, "--model", "FILE", arguments.model.path, "For --locate; default: the one beside the data or the bundle");
  add_model_files(command, arguments.model);
  for (const char* option : {"--model", "--const", "--ops"}) command.get_option(option)->needs("--locate");
  return command;
}

CLI::App& add_inspect(CLI::App& app, InspectArguments& arguments) {
  CLI::App& command = add_command(app, "inspect", "Describe a model or a bundle",
                                  {"webkiln inspect resnet.onnx", "webkiln inspect resnet --html report.html"});
  command.add_option("MODEL|DIR", arguments.build.model.path, "A bundle, or a model, which takes compile's options")
      ->required()
      ->type_name("");
  add(command, "--html", "FILE", arguments.html, "Write one page with the graphs, kernels, memory and sizes");
  command.add_flag("--steps", arguments.steps, "List every step of each backend");
  add_build(command, arguments.build);
  return command;
}

CLI::App& add_bench(CLI::App& app, BenchArguments& arguments) {
  CLI::App& command =
      add_command(app, "bench", "Time a bundle",
                  {"webkiln bench minilm --backend wasm --threads 1 --dim sequence_length=128 --profile"});
  add_target(command, arguments.target, "Default: all that the bundle has");
  add(command, "--input", "NAME=VALUE...", arguments.inputs, "A file or a number; the others are made up")
      ->allow_extra_args();
  add_sizes(command, arguments.shapes, arguments.dims);
  add(command, "--seconds", "S", arguments.seconds, "How long to time each backend; default 2")
      ->check(CLI::Range(0.0, 3600.0));
  add(command, "--runs", "N", arguments.runs, "Time exactly this many runs instead")->check(CLI::Range(1, 1000000));
  command.add_flag("--profile", arguments.profile, "Time each step, and compare it with the multiply-add peak");
  return command;
}

CLI::App& add_serve(CLI::App& app, ServeArguments& arguments) {
  CLI::App& command = add_command(app, "serve", "Serve a folder on this machine, with the headers that threads need",
                                  {"webkiln serve resnet --port 8080"});
  command.add_option("DIR", arguments.folder, "A bundle, or a site that holds one")->required()->type_name("");
  add(command, "--port", "N", arguments.port, "0 takes any; default: the first free one from 8080")
      ->check(CLI::Range(0, 65535));
  return command;
}

CLI::App& add_record(CLI::App& app, RecordArguments& arguments) {
  CLI::App& command = add_command(app, "record", "Save ONNX Runtime's outputs as reference data for check",
                                  {"webkiln record resnet.onnx -o resnet-data --input x=cat.npy"});
  command.add_option("MODEL", arguments.model, "An .onnx file, or ONNX text")->required()->type_name("");
  add(command, "-o", "FOLDER", arguments.folder, "Takes the new test_data_set_N after any that it has")->required();
  add(command, "--input", "NAME=VALUE...", arguments.inputs, "A file or a number; the others are made up")
      ->allow_extra_args();
  add_sizes(command, arguments.shapes, arguments.dims);
  add(command, "--state", "auto|INPUT=OUTPUT", arguments.states,
      "As for compile; default: the pairs that names suggest");
  add(command, "--sets", "N", arguments.sets, "How many sets to make up; default 1, or 3 with state")
      ->check(CLI::Range(1, 1000));
  return command;
}

Verdict print_answer(const std::string& field, const std::string& value, const std::string& line, Format format) {
  if (format == Format::Json) {
    print_json({{field, value}});
  } else {
    print_line(line);
  }
  return Verdict::Done;
}

}  // namespace

Verdict run_command_line(const Words& words, Format format) {
  CLI::App app("Compiles neural networks ahead of time into small, fast bundles for browsers and Node.", "webkiln");
  app.set_version_flag("--version", "webkiln " WEBKILN_VERSION);
  app.require_subcommand(0, 1)->get_formatter()->column_width(34);
  app.get_formatter()->enable_footer_formatting(false);
  add_json(app);
  app.footer("Example:\n  webkiln compile model.onnx -o model\n  webkiln serve model");

  CompileArguments compile;
  RunArguments run;
  CheckArguments check;
  InspectArguments inspect;
  BenchArguments bench;
  ServeArguments serve;
  RecordArguments record;
  Verdict verdict = Verdict::Done;
  add_compile(app, compile).callback([&] { verdict = compile_command(compile, format); });
  add_run(app, run).callback([&] { verdict = run_command(run, format); });
  add_check(app, check).callback([&] { verdict = check_command(check, format); });
  add_inspect(app, inspect).callback([&] { verdict = inspect_command(inspect, format); });
  add_bench(app, bench).callback([&] { verdict = bench_command(bench, format); });
  add_serve(app, serve).callback([&] { verdict = serve_command(serve, format); });
  add_record(app, record).callback([&] { verdict = record_command(record, format); });
  add_command(app, "operators", "List the ONNX operators that are built in", {"webkiln operators"}).callback([&] {
    verdict = operators_command(format);
  });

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
  return verdict;
}

}  // namespace webkiln
