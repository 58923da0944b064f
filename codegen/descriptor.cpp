#include "codegen/descriptor.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "transpiler/ir/dim_atoms.h"
#include "transpiler/ir/print.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

using Json = nlohmann::json;

constexpr int kFormat = 1;

/// Flattens Dims into the descriptor's instructions, so that the runtime needs no `eval`.
class Registers {
 public:
  [[nodiscard]] const Json& instructions() const { return instructions_; }

  Json reference(const Dim& dim) {
    // A model can make a Dim deeper than the call stack allows.
    std::vector<Dim> waiting{dim};
    while (!is_known(dim)) {
      const Dim next = waiting.back();
      if (const Atom* atom = next.as_atom(); atom != nullptr && atom->kind == Atom::Kind::Symbol) {
        instructions_.push_back(Json::array({"symbol", atom->name}));
      } else if (const auto [op, a, b] = last_step_of(next); is_known(a) && is_known(b)) {
        instructions_.push_back(Json::array({op, operand(a), operand(b)}));
      } else {
        waiting.push_back(is_known(a) ? b : a);
        continue;
      }
      registers_.emplace(next, instructions_.size() - 1);
      waiting.pop_back();
    }
    return operand(dim);
  }

  Json references(const std::vector<Dim>& dims) {
    Json list = Json::array();
    for (const Dim& dim : dims) list.push_back(reference(dim));
    return list;
  }

  Json numbers(const std::vector<Dim>& symbols) {
    Json list = Json::array();
    for (const Dim& symbol : symbols) list.push_back(reference(symbol).at(0));
    return list;
  }

 private:
  struct Arithmetic {
    std::string_view op;
    Dim a;
    Dim b;
  };

  [[nodiscard]] bool is_known(const Dim& dim) const { return dim.is_constant() || registers_.contains(dim); }

  [[nodiscard]] Json operand(const Dim& dim) const {
    return dim.is_constant() ? Json(dim.constant()) : Json::array({registers_.at(dim)});
  }

  static Arithmetic last_step_of(const Dim& dim) {
    if (const Atom* atom = dim.as_atom()) {
      switch (atom->kind) {
        case Atom::Kind::FloorDiv: return {"div", atom->left, atom->right};
        case Atom::Kind::Min: return {"min", atom->left, atom->right};
        case Atom::Kind::Max: return {"max", atom->left, atom->right};
        case Atom::Kind::Broadcast: return {"broadcast", atom->left, atom->right};
        default: bug("a loop axis reached the descriptor");
      }
    }
    if (dim.constant() != 0) return {"add", dim - dim.constant(), dim.constant()};
    Term last = dim.terms().back();
    if (dim.terms().size() > 1) return {"add", dim - dim_of(last), dim_of(last)};
    if (last.coefficient != 1) return {"mul", dim_of(Term{1, last.factors}), last.coefficient};
    const Dim factor = dim_of(last.factors.back());
    last.factors.pop_back();
    return {"mul", dim_of(last), factor};
  }

  Json instructions_ = Json::array();
  std::map<Dim, std::size_t> registers_;
};

/// As JSON text. A number too large for a double stands for an infinity, which JSON cannot otherwise spell.
std::string attributes_text(const CustomAttributes& attributes) {
  const auto spell = [](const Json& value) {
    if (value.is_number() && std::isinf(value.get<double>())) return std::string(value < 0 ? "-1e999" : "1e999");
    return value.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  std::vector<std::string> members;
  for (const auto& [name, attribute] : attributes) {
    const Json value = std::visit([](const auto& plain) { return Json(plain); }, attribute);
    std::vector<std::string> items;
    for (const Json& item : value) items.push_back(spell(item));
    members.push_back(text("{}:{}", spell(name), value.is_array() ? "[" + join(items, ",") + "]" : items.front()));
  }
  return "{" + join(members, ",") + "}";
}

class DescriptorWriter {
 public:
  DescriptorWriter(const Program& program, std::size_t first_host_kernel)
      : program_(program), first_host_kernel_(static_cast<int>(first_host_kernel)) {}

  [[nodiscard]] const Json& registers() const { return registers_.instructions(); }

  Json register_of(const Dim& symbol) { return registers_.numbers({symbol}).at(0); }

  Json ports(const std::vector<BoundPort>& ports) {
    Json list = Json::array();
    for (const auto& [port, shape, buffer] : ports) {
      Json labels = Json::array();
      for (const Dim& extent : shape)
        labels.push_back(extent.is_constant() ? Json(extent.constant()) : Json(to_string(extent)));
      list.push_back({{"name", port.name},
                      {"dtype", name_of(port.dtype)},
                      {"shape", registers_.references(shape)},
                      {"labels", labels},
                      {"tensor", buffer}});
      if (!port.strings.empty()) list.back()["strings"] = port.strings;
      for (const Label& label : port.columns)
        std::visit([&](const auto& key) { list.back()["columns"].push_back(key); }, label);
    }
    return list;
  }

  Json remembered() {
    AssignStep step;
    for (const auto& [symbol, value] : program_.remembered) {
      step.symbols.push_back(symbol);
      step.values.push_back(value);
    }
    return write(step);
  }

  Json steps(const std::vector<Step>& steps) {
    Json list = Json::array();
    for (const Step& step : steps) list.push_back(std::visit([&](const auto& kind) { return write(kind); }, step));
    return list;
  }

 private:
  Json write(const DispatchStep& step) {
    std::vector<BufferId> operands = step.inputs;
    operands.push_back(step.output);
    const KernelTable& table = step.is_host ? program_.host_kernels : program_.kernels;
    Json json = {{"op", "dispatch"},
                 {"kernel", step.kernel + (step.is_host ? first_host_kernel_ : 0)},
                 {"operands", operands},
                 {"meta", registers_.references(table.meta_of(step.kernel, step.parameters))},
                 {"work", registers_.reference(step.work)},
                 {"cost", registers_.reference(step.cost)},
                 {"id", step.report}};
    if (step.gpu != GpuSize::Any) json["small"] = step.gpu == GpuSize::Small;
    if (!step.written.empty()) json["written"] = step.written;
    if (step.scratch != 0) json["scratch"] = registers_.reference(step.scratch);
    return json;
  }

  Json host_call(const HostCall& step, std::string_view name) {
    const auto operands = [&](const std::vector<HostCall::Operand>& all) {
      Json list = Json::array();
      for (const auto& [buffer, shape] : all)
        list.push_back({{"tensor", buffer}, {"shape", registers_.references(shape)}});
      return list;
    };
    return {{"op", "routine"},
            {"routine", name},
            {"inputs", operands(step.inputs)},
            {"outputs", operands(step.outputs)},
            {"id", step.report}};
  }

  Json write(const RoutineStep& step) {
    Json json = host_call(step, name_of(step.routine.kind));
    if (step.routine.combine) json["combine"] = name_of(*step.routine.combine);
    return json;
  }

  Json write(const CustomStep& step) {
    Json json = host_call(step, step.module);
    const Origin& origin = program_.reports[step.report].origins.front();
    json["custom"] = {{"node", text("node \"{}\" ({})", origin.name, origin.op_type)},
                      {"attributes", attributes_text(step.call->attributes)}};
    if (step.call->workgroups) json["custom"]["groups"] = registers_.reference(step.call->workgroups->count);
    return json;
  }

  Json write(const AllocateStep& step) {
    Json json = {{"op", "allocate"},
                 {"slot", program_.buffers[step.buffer].slot},
                 {"bytes", registers_.reference(bytes_of(program_, step.buffer, step.count))}};
    if (step.keeps_contents) json["keep"] = true;
    return json;
  }

  Json write(const CopyStep& step) {
    return {{"op", "copy"},
            {"from", step.from},
            {"to", step.to},
            {"at", registers_.reference(step.at)},
            {"count", registers_.reference(step.count)}};
  }

  Json write(const ReadStep& step) {
    return {{"op", "read"}, {"tensor", step.buffer}, {"symbols", registers_.numbers(step.symbols)}};
  }

  Json write(const AssignStep& step) {
    return {{"op", "assign"},
            {"symbols", registers_.numbers(step.symbols)},
            {"values", registers_.references(step.values)}};
  }

  Json write(const CheckStep& step) {
    return {{"op", "check"},
            {"condition", registers_.reference(step.condition)},
            {"message", step.message},
            {"shown", registers_.references(step.shown)}};
  }

  Json write(const GuardStep& step) {
    return {{"op", "guard"},
            {"tensor", step.word},
            {"deferred", step.is_deferred},
            {"message", step.message},
            {"shown", registers_.references(step.shown)}};
  }

  Json write(const CommitStep& step) { return {{"op", "commit"}, {"condition", registers_.reference(step.condition)}}; }

  Json write(const IfStep& step) {
    return {{"op", "if"},
            {"condition", registers_.reference(step.condition)},
            {"nonZero", steps(step.if_non_zero)},
            {"zero", steps(step.if_zero)}};
  }

  Json write(const WhileStep& step) {
    return {{"op", "while"}, {"condition", registers_.reference(step.condition)}, {"body", steps(step.body)}};
  }

  const Program& program_;
  int first_host_kernel_;
  Registers registers_;
};

void write_memory(const Program& program, WeightPool& pool, Json& descriptor) {
  Json& slots = descriptor["slots"] = Json::array();
  for (const Slot& slot : program.slots) {
    Json& entry = slots.emplace_back(Json::object());
    if (slot.is_host) entry["host"] = true;
    if (slot.range) entry["range"] = Json::array({slot.range->first, slot.range->second});
  }
  Json weights = Json::array();
  Json& tensors = descriptor["tensors"] = Json::array();
  for (const Buffer& buffer : program.buffers) {
    Json& entry = tensors.emplace_back(Json{{"dtype", name_of(buffer.dtype)}});
    if (!buffer.weight) {
      entry["slot"] = buffer.slot;
      continue;
    }
    entry["weight"] = weights.size();
    if (buffer.is_host) entry["host"] = true;
    weights.push_back(Json::array({pool.offset_of(*buffer.weight), buffer.weight->byte_count()}));
  }
  descriptor["weights"] = weights;
  descriptor["arenaBytes"] = program.arena_bytes;
}

}  // namespace

std::string write_descriptor(Backend backend, const Program& program, const std::vector<Kernel>& kernels,
                             const std::vector<Kernel>& host_kernels, WeightPool& pool) {
  Json descriptor = {{"format", kFormat}, {"backend", name_of(backend)}, {"kernels", Json::array()}};
  for (const Kernel& kernel : kernels) {
    Json& entry = descriptor["kernels"].emplace_back(Json{{"name", kernel.name}, {"kind", name_of(kernel.kind)}});
    if (program.is_gpu) entry["source"] = compact_source(kernel.source);
    if (kernel.uses_half) entry["half"] = true;
  }
  for (const Kernel& kernel : host_kernels)
    descriptor["kernels"].push_back({{"name", kernel.name}, {"kind", name_of(kernel.kind)}, {"host", true}});
  write_memory(program, pool, descriptor);

  DescriptorWriter writer(program, kernels.size());
  descriptor["inputs"] = writer.ports(program.inputs);
  descriptor["outputs"] = writer.ports(program.outputs);
  for (const BoundPort& input : program.inputs) {
    for (const Dim& extent : input.shape) {
      if (const Atom* symbol = extent.as_atom())
        descriptor["typical"].push_back(Json::array({symbol->name, symbol->typical}));
    }
  }
  descriptor["init"] = writer.steps(program.init);
  descriptor["prepare"] = writer.steps(program.prepare);
  descriptor["steps"] = writer.steps(program.steps);
  if (!program.remembered.empty()) descriptor["remember"] = writer.remembered();
  if (program.seed) descriptor["seed"] = writer.register_of(*program.seed);
  descriptor["registers"] = writer.registers();
  // A model's names need not be valid UTF-8.
  return descriptor.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace webkiln
