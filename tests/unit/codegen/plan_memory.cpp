#include "codegen/plan_memory.h"

#include <catch2/catch_test_macros.hpp>
#include <map>
#include <random>

namespace webkiln {
namespace {

/// Makes programs of dispatches, some in loops, whose buffers have static sizes and sizes that an input decides.
class RandomProgram {
 public:
  RandomProgram(unsigned seed, bool is_gpu) : random_(seed) {
    program.is_gpu = is_gpu;
    std::vector<BufferId> visible{define(program.steps, length_)};
    program.inputs.push_back({.shape = {length_}, .buffer = visible[0]});
    add_steps(program.steps, visible, 2);
    for (int i = 0; i < 2; ++i) program.outputs.push_back({.buffer = visible[below(visible.size())]});
  }

  Program program;
  /// Of each buffer, in elements.
  std::vector<Dim> counts;

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }

  BufferId define(std::vector<Step>& steps, const Dim& count) {
    const auto buffer = static_cast<BufferId>(program.buffers.size());
    program.buffers.push_back({.is_host = program.is_gpu && below(5) == 0});
    counts.push_back(count);
    steps.emplace_back(AllocateStep{.buffer = buffer, .count = count});
    return buffer;
  }

  void add_steps(std::vector<Step>& steps, std::vector<BufferId>& visible, int depth) {
    for (std::size_t left = 3 + below(12); left > 0; --left) {
      if (depth > 0 && below(8) == 0) {
        std::vector<BufferId> inside = visible;
        WhileStep loop;
        add_steps(loop.body, inside, depth - 1);
        steps.emplace_back(std::move(loop));
        continue;
      }
      DispatchStep step{.inputs = {visible.back(), visible[below(visible.size())]}};
      const auto size = static_cast<std::int64_t>(1 + below(500));
      step.output = visible.emplace_back(define(steps, below(4) == 0 ? length_ * size : Dim(size)));
      step.report = static_cast<int>(program.reports.size());
      program.reports.emplace_back();
      steps.emplace_back(std::move(step));
    }
  }

  std::mt19937 random_;
  Dim length_ = Dim::symbol(0, "length");
};

/// Runs a planned program, with each loop twice, and follows which buffers still hold what was written to them.
class Simulation {
 public:
  explicit Simulation(const RandomProgram& made) : made_(made), program_(made.program) {}

  void run() {
    write(program_.inputs[0].buffer);
    run(program_.steps);
    for (const BoundPort& output : program_.outputs) REQUIRE(intact_[output.buffer]);
  }

 private:
  [[nodiscard]] bool share_memory(BufferId a, BufferId b) const {
    const auto first = program_.slots.at(program_.buffers[a].slot).range;
    const auto second = program_.slots.at(program_.buffers[b].slot).range;
    if (!first || !second) return program_.buffers[a].slot == program_.buffers[b].slot;
    return first->first < second->first + second->second && second->first < first->first + first->second;
  }

  void write(BufferId buffer) {
    const Slot& slot = program_.slots.at(program_.buffers[buffer].slot);
    REQUIRE(slot.is_host == program_.buffers[buffer].is_host);
    if (const auto range = slot.range) {
      REQUIRE(made_.counts[buffer].is_constant());
      REQUIRE(range->second >= made_.counts[buffer].constant() * 4);
      REQUIRE(range->first % 64 == 0);
      REQUIRE(range->first + range->second <= program_.arena_bytes);
    }
    for (auto& [other, is_intact] : intact_) is_intact = is_intact && !share_memory(buffer, other);
    intact_[buffer] = true;
  }

  void run(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      const auto* loop = step.as<WhileStep>();
      for (int pass = 0; loop != nullptr && pass < 2; ++pass) run(loop->body);
      const auto* dispatch = step.as<DispatchStep>();
      if (dispatch == nullptr) continue;
      // A kernel may write its output before it has read all of its inputs.
      write(dispatch->output);
      for (const BufferId input : dispatch->inputs) REQUIRE(intact_[input]);
    }
  }

  const RandomProgram& made_;
  const Program& program_;
  std::map<BufferId, bool> intact_;
};

}  // namespace

TEST_CASE("no two live values overlap, and dead ones make room") {
  for (const bool is_gpu : {false, true}) {
    std::int64_t planned = 0;
    std::int64_t unshared = 0;
    for (unsigned seed = 0; seed < 200; ++seed) {
      INFO("seed " << seed << (is_gpu ? " on a GPU" : " on a CPU"));
      RandomProgram made(seed, is_gpu);
      const MemoryPlan plan = plan_memory(made.program);
      Simulation(made).run();
      CHECK(plan.planned_bytes >= plan.peak_live_bytes);
      planned += plan.planned_bytes;
      for (const Dim& count : made.counts) unshared += static_cast<std::int64_t>(estimate(count)) * 4;
    }
    CHECK(planned < unshared * 3 / 4);
  }
}

}  // namespace webkiln
