// The compiler from memory to memory. This program does not link host/, so it could not reach a file or a tool.

#include "compiler/compile.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstring>
#include <nlohmann/json.hpp>

#include "compiler/summary.h"
#include "transpiler/support/error.h"
#include "transpiler/support/memory_reader.h"

namespace webkiln {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr int kDepth = 512;
constexpr int kColumns = 16;
constexpr const char* kModel = R"(
  <ir_version: 10, opset_import: ["" : 21]>
  g (float[batch, 512] x) => (float[batch, 16] y) <float[512, 16] w = ["location": "w.bin"]> {
    product = MatMul(x, w)
    y = Relu(product)
  })";

/// Each weight is its own position in the file.
MemoryReader model_files() {
  std::vector<float> weights(kDepth * kColumns);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = static_cast<float>(i);
  MemoryReader reader;
  reader.add("models/dense.onnxtxt", kModel);
  reader.add("models/w.bin", {reinterpret_cast<const char*>(weights.data()), weights.size() * sizeof(float)});
  return reader;
}

struct Bundle {
  explicit Bundle(const std::set<Backend>& backends) {
    const Sink sink = [&](const std::string& name, std::string_view contents) {
      order.push_back(name);
      files.emplace(name, contents);
    };
    report = compile(model_files(), {.path = "models/dense.onnxtxt"},
                     {.backends = backends, .native_architecture = Architecture::X64}, {}, sink);
  }

  [[nodiscard]] const std::string& starting(std::string_view prefix) const {
    const auto found = files.lower_bound(std::string(prefix));
    REQUIRE((found != files.end() && found->first.starts_with(prefix)));
    return found->second;
  }

  std::map<std::string, std::string> files;
  std::vector<std::string> order;
  Report report;
};

std::set<Backend> without_tools() { return {Backend::Js, Backend::Wasm, Backend::WebGpu, Backend::WebGl}; }

TEST_CASE("a model in memory becomes a bundle in memory, for js, wasm, webgpu and webgl") {
  const Bundle bundle(without_tools());
  CHECK_THAT(bundle.starting("webgpu."), ContainsSubstring("@compute"));
  CHECK_THAT(bundle.starting("webgl."), ContainsSubstring("texelFetch"));
  for (const char* variant : {"simd.", "relaxed."}) {
    CHECK(bundle.starting(variant).starts_with(std::string_view("\0asm", 4)));
    CHECK_THAT(bundle.starting(variant), ContainsSubstring("gemm_"));
  }
  CHECK(bundle.starting("simd.") != bundle.starting("relaxed."));
  CHECK_THAT(bundle.files.at("index.d.ts"), ContainsSubstring(R"(["batch",512])"));

  // Each file comes once, the package lists them all, and it comes last.
  std::vector<std::string> sorted = bundle.order;
  std::ranges::sort(sorted);
  CHECK(Json::parse(bundle.files.at("package.json")).at("files") == Json(sorted));
  CHECK(bundle.order.back() == "package.json");

  const MemoryReader written(bundle.files);
  const auto uncompressed = [](std::string_view bytes) -> std::int64_t { return std::ssize(bytes); };
  const Json summary = summary_json(written, uncompressed, "/", read_report(written, "/"));
  CHECK(summary == summary_json(written, uncompressed, "/", bundle.report));
  REQUIRE(summary.at("backends").size() == 4);
  for (const Json& backend : summary.at("backends")) CHECK(backend.at("cpuFallbacks").empty());
}

TEST_CASE("the weights arrive in panels of eight columns") {
  const Bundle bundle({Backend::Js});
  const std::string& shard = bundle.starting("weights.");
  REQUIRE(shard.size() == sizeof(float) * kDepth * kColumns);
  for (int i = 0; i < kDepth * kColumns; ++i) {
    float weight = 0;
    std::memcpy(&weight, shard.data() + i * sizeof(float), sizeof weight);
    const int panel = i / (kDepth * 8);
    const int position = i / 8 % kDepth * kColumns + panel * 8 + i % 8;
    REQUIRE(weight == position);
  }
}

TEST_CASE("a second compile in one process gives the same bytes") {
  const Bundle first(without_tools());
  CHECK(Bundle(without_tools()).files == first.files);
}

TEST_CASE("a backend that needs a tool says so when it is given none") {
  CHECK_THROWS_WITH(Bundle({Backend::Native}), ContainsSubstring("native backend needs a C++ compiler"));
}

TEST_CASE("a reader in memory also keeps a model to its own folder") {
  MemoryReader reader = model_files();
  std::string model = kModel;
  reader.add("other/dense.onnxtxt", model.insert(model.find("w.bin"), "../models/"));
  CHECK_THROWS_WITH(load_model(reader, {.path = "other/dense.onnxtxt"}),
                    ContainsSubstring("outside the model's folder"));
}

}  // namespace
}  // namespace webkiln
