#include "codegen/plan_memory.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "codegen/occupancy.h"

namespace webkiln {
namespace {

constexpr std::int64_t kAlignment = 64;

enum class Sizing : std::uint8_t { Static, Early, Late };

/// A buffer's demands, over step positions.
struct Lifetime {
  BufferId buffer = -1;
  int first = -1;
  int last = -1;
  std::set<Dim> sizes;
  Sizing sizing = Sizing::Static;
  std::int64_t typical_bytes = 0;
};

class Liveness {
 public:
  explicit Liveness(const Program& program) : program_(program), lives_(program.buffers.size()) {
    for (const BoundPort& input : program.inputs) touch(input.buffer);
    visit(program.init);
    visit(program.steps);
    ++now_;
    for (const BoundPort& output : program.outputs) touch(output.buffer);
    for (Lifetime& life : lives_) {
      if (life.buffer < 0 || !program.buffers[life.buffer].is_permanent) continue;
      life.first = 0;
      life.last = now_;
    }
    std::erase_if(lives_, [](const Lifetime& life) { return life.buffer < 0; });
    std::ranges::stable_sort(lives_, std::greater(), &Lifetime::typical_bytes);
  }

  /// Largest first.
  [[nodiscard]] const std::vector<Lifetime>& lives() const { return lives_; }
  [[nodiscard]] int end() const { return now_; }
  /// The position of each reported step.
  [[nodiscard]] const std::map<int, int>& positions() const { return positions_; }

 private:
  void touch(BufferId buffer) {
    if (program_.buffers[buffer].weight) return;
    Lifetime& life = lives_[buffer];
    if (life.buffer < 0) life = {.buffer = buffer, .first = now_};
    life.last = now_;
    touched_.push_back(buffer);
  }

  void demand(const AllocateStep& step) {
    Lifetime& life = lives_[step.buffer];
    const Dim bytes = bytes_of(program_, life.buffer, step.count);
    life.sizes.insert(bytes);
    const Sizing known = bytes.is_constant() ? Sizing::Static : Sizing::Early;
    const bool is_late = step.keeps_contents || !is_known_early(program_, bytes);
    life.sizing = std::max(life.sizing, is_late ? Sizing::Late : known);
    const auto typical = static_cast<std::int64_t>(std::clamp(estimate(bytes), 0.0, 1e15));
    life.typical_bytes = std::max(life.typical_bytes, (typical + kAlignment - 1) / kAlignment * kAlignment);
  }

  void visit(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      const int start = ++now_;
      const std::size_t touched_before = touched_.size();
      for (const BufferId buffer : buffers_of(step)) touch(buffer);
      if (const auto* allocation = step.as<AllocateStep>()) demand(*allocation);
      if (const std::optional<int> report = report_of(step)) positions_[*report] = now_;
      for_each_block(step, [&](const std::vector<Step>& block) { visit(block); });
      if (step.as<WhileStep>() == nullptr) continue;
      // What enters a loop is needed again on the next pass.
      for (const BufferId buffer : std::span(touched_).subspan(touched_before)) {
        if (lives_[buffer].first < start) lives_[buffer].last = now_;
      }
    }
  }

  const Program& program_;
  std::vector<Lifetime> lives_;
  std::vector<BufferId> touched_;
  std::map<int, int> positions_;
  int now_ = 0;
};

/// Puts each buffer, largest first, in the tightest gap among those it shares time with.
void pack_arena(Program& program, const std::vector<const Lifetime*>& lives, int last_step) {
  Occupancy arena(last_step);
  const auto length = [](const Occupancy::Run& run) { return run.second - run.first; };
  for (const Lifetime* life : lives) {
    std::vector<Occupancy::Run> gaps = arena.free_runs(life->first, life->last);
    std::erase_if(gaps, [&](const Occupancy::Run& gap) { return length(gap) < life->typical_bytes; });
    const std::int64_t offset = std::ranges::min(gaps, {}, length).first;
    arena.take(life->first, life->last, {offset, offset + life->typical_bytes});
    program.buffers[life->buffer].slot = static_cast<int>(program.slots.size());
    program.slots.push_back({.range = std::pair(offset, life->typical_bytes)});
    program.arena_bytes = std::max(program.arena_bytes, offset + life->typical_bytes);
  }
}

/// Groups buffers, largest first, into the fewest slots that first fit finds.
std::vector<std::vector<const Lifetime*>> share_slots(const Program& program, const std::vector<const Lifetime*>& lives,
                                                      int last_step) {
  /// The slots that one kind of buffer may share. Each is a place, and has a position in `groups`.
  struct Kind {
    explicit Kind(int last_step) : slots(last_step) {}
    Occupancy slots;
    std::vector<std::size_t> groups;
  };
  std::map<std::pair<bool, bool>, Kind> kinds;
  std::vector<std::vector<const Lifetime*>> groups;
  for (const Lifetime* life : lives) {
    const std::pair key(life->sizing == Sizing::Late, program.buffers[life->buffer].is_host);
    Kind& kind = kinds.try_emplace(key, last_step).first->second;
    const std::int64_t slot = kind.slots.free_runs(life->first, life->last).front().first;
    kind.slots.take(life->first, life->last, {slot, slot + 1});
    if (slot == std::ssize(kind.groups)) {
      kind.groups.push_back(groups.size());
      groups.emplace_back();
    }
    groups[kind.groups[slot]].push_back(life);
  }
  return groups;
}

/// Allocates the slot before the run, at the largest size that any of the group needs.
void allocate_ahead(Program& program, const std::vector<const Lifetime*>& group) {
  Dim largest = 0;
  std::set<Dim> seen;
  for (const Lifetime* life : group) {
    for (const Dim& size : life->sizes) {
      if (seen.insert(size).second) largest = max(largest, size);
    }
  }
  const BufferId buffer = group[0]->buffer;
  std::vector<Step>& steps = program.buffers[buffer].is_permanent ? program.init : program.prepare;
  const AllocateStep step{.buffer = buffer, .count = ceil_div(largest, bytes_of(program, buffer, 1))};
  steps.insert(&steps == &program.init ? steps.begin() : steps.end(), step);
}

void drop_allocations(std::vector<Step>& steps, const std::vector<bool>& is_late) {
  std::erase_if(steps, [&](const Step& step) {
    const auto* allocation = step.as<AllocateStep>();
    return allocation != nullptr && !is_late[allocation->buffer];
  });
  for (Step& step : steps) for_each_block(step, [&](std::vector<Step>& block) { drop_allocations(block, is_late); });
}

std::int64_t report_live_bytes(Program& program, const Liveness& liveness) {
  std::vector<std::int64_t> live(liveness.end() + 2);
  for (const Lifetime& life : liveness.lives()) {
    if (program.buffers[life.buffer].is_permanent) continue;
    live[life.first] += life.typical_bytes;
    live[life.last + 1] -= life.typical_bytes;
  }
  for (std::size_t at = 1; at < live.size(); ++at) live[at] += live[at - 1];
  for (const auto& [report, position] : liveness.positions()) program.reports[report].live_bytes = live[position];
  return std::ranges::max(live);
}

}  // namespace

MemoryPlan plan_memory(Program& program) {
  const Liveness liveness(program);
  std::vector<const Lifetime*> packed;
  std::vector<const Lifetime*> slotted;
  std::vector<bool> is_late(program.buffers.size());
  for (const Lifetime& life : liveness.lives()) {
    is_late[life.buffer] = life.sizing == Sizing::Late;
    const bool in_arena =
        !program.is_gpu && life.sizing == Sizing::Static && !program.buffers[life.buffer].is_permanent;
    (in_arena ? packed : slotted).push_back(&life);
  }
  drop_allocations(program.init, is_late);
  drop_allocations(program.steps, is_late);

  pack_arena(program, packed, liveness.end());
  MemoryPlan plan{.planned_bytes = program.arena_bytes, .peak_live_bytes = report_live_bytes(program, liveness)};
  for (const std::vector<const Lifetime*>& group : share_slots(program, slotted, liveness.end())) {
    const Buffer& first = program.buffers[group[0]->buffer];
    for (const Lifetime* life : group) program.buffers[life->buffer].slot = static_cast<int>(program.slots.size());
    program.slots.push_back({.is_host = first.is_host});
    // What is computed at load is derived from weights, and counts with them.
    if (!first.is_permanent) plan.planned_bytes += group[0]->typical_bytes;
    if (group[0]->sizing != Sizing::Late) allocate_ahead(program, group);
  }
  return plan;
}

}  // namespace webkiln
