#include "transpiler/tflite/model_file.h"

#include <set>

#include "transpiler/import/file_kind.h"
#include "transpiler/import/limits.h"
#include "transpiler/support/strings.h"
#include "transpiler/tflite/archive.h"
#include "transpiler/tflite/options.h"
#include "transpiler/tflite/schema.h"
#include "transpiler/tflite/tensors.h"

namespace webkiln::tflite {
namespace {

/// A FlatBuffer's offsets have 31 bits.
constexpr std::int64_t kLargestFile = INT32_MAX - 1;

struct OperatorCode {
  std::string type;
  std::int64_t version = 1;
  bool is_custom = false;
};

OperatorCode operator_code(const FlatTable& code) {
  // Codes outgrew the first field, which then holds 127.
  const std::string builtin = builtin_name(std::max<std::int32_t>(code.number<std::int8_t>(CodeField::ShortCode),
                                                                  code.number<std::int32_t>(CodeField::Code)));
  const bool is_custom = builtin == "CUSTOM";
  return {.type = is_custom ? code.string(CodeField::CustomName) : builtin,
          .version = code.number<std::int32_t>(CodeField::Version, 1),
          .is_custom = is_custom};
}

/// The tensors of one graph, each with a name of its own.
class Tensors {
 public:
  /// A signature's names come first.
  Tensors(const FlatTable& graph, const std::optional<FlatTable>& signature)
      : file_(graph.buffer()), tables_(graph.tables(GraphField::Tensors, "a tensor")), names_(tables_.size()) {
    for (const int side : {SignatureField::Inputs, SignatureField::Outputs}) {
      if (!signature) break;
      for (const FlatTable& port : signature->tables(side, "a signature")) {
        name(checked(port.number<std::uint32_t>(PortField::Tensor)), port.string(PortField::Name));
      }
    }
    for (const int side : {GraphField::Inputs, GraphField::Outputs}) {
      for (const std::int64_t index : graph.numbers<std::int32_t>(side)) name_after_itself(checked(index));
    }
    for (std::size_t index = 0; index < tables_.size(); ++index) name_after_itself(index);
  }

  [[nodiscard]] const FlatTable& table(std::int64_t index) const { return tables_[checked(index)]; }
  [[nodiscard]] const std::string& name_of(std::int64_t index) const {
    file_.charge(std::ssize(names_[checked(index)]) + 1);
    return names_[checked(index)];
  }

 private:
  [[nodiscard]] std::size_t checked(std::int64_t index) const {
    if (index < 0 || index >= std::ssize(tables_))
      file_.reject(text("it names tensor {} of {}", index, tables_.size()));
    return static_cast<std::size_t>(index);
  }

  void name_after_itself(std::size_t index) { name(index, tables_[index].string(TensorField::Name)); }

  void name(std::size_t index, std::string wanted) {
    if (!names_[index].empty()) return;
    if (wanted.empty()) wanted = text("tensor_{}", index);
    while (!taken_.insert(wanted).second) wanted += text("_{}", index);
    names_[index] = std::move(wanted);
  }

  FlatBuffer& file_;
  std::vector<FlatTable> tables_;
  std::vector<std::string> names_;
  std::set<std::string> taken_;
};

class ModelReader {
 public:
  ModelReader(const FlatTable& model, const FileRef& file)
      : file_(model.buffer()), buffers_(model, file), graphs_(model.tables(ModelField::Subgraphs, "a graph")) {
    for (const FlatTable& code : model.tables(ModelField::OperatorCodes, "the list of operators")) {
      codes_.push_back(operator_code(code));
    }
  }

  /// A graph that several nodes name is read for each.
  ModelGraph read_graph(std::int64_t index, int depth, const std::optional<FlatTable>& signature = {}) {
    if (index < 0 || index >= std::ssize(graphs_)) file_.reject(text("it names graph {} of {}", index, graphs_.size()));
    if (depth > kMaxNesting)
      refuse("graphs are nested past the limit of {} levels; does one call itself?", kMaxNesting);
    const FlatTable& table = graphs_[index];
    const Tensors tensors(table, signature);
    ModelGraph graph;
    std::set<std::int64_t> defined;
    for (const std::int64_t input : table.numbers<std::int32_t>(GraphField::Inputs)) {
      graph.inputs.push_back(declaration_of(tensors.table(input), tensors.name_of(input)));
      defined.insert(input);
    }
    const std::vector<FlatTable> operators = table.tables(GraphField::Operators, "an operator");
    for (const FlatTable& op : operators) {
      for (const std::int64_t output : op.numbers<std::int32_t>(OperatorField::Outputs)) defined.insert(output);
    }
    const auto use = [&](std::int64_t tensor) {
      if (tensor >= 0 && defined.insert(tensor).second) add_constant(tensors, tensor, graph);
    };
    for (const FlatTable& op : operators) {
      for (const std::int64_t input : op.numbers<std::int32_t>(OperatorField::Inputs)) use(input);
      add_operator(op, tensors, depth, graph);
    }
    for (const std::int64_t output : table.numbers<std::int32_t>(GraphField::Outputs)) {
      use(output);
      graph.outputs.push_back({.name = tensors.name_of(output)});
    }
    return graph;
  }

 private:
  void add_node(ModelNode node, ModelGraph& graph) {
    constexpr std::int64_t kBytesForEachAttribute = 64;
    file_.charge(kBytesForEachAttribute * (std::ssize(node.attributes) + 1) + std::ssize(node.type));
    if (++node_count_ > kMaxNodes)
      refuse("with its graphs expanded, the model is past the limit of {} nodes", kMaxNodes);
    node.domain = kDomain;
    graph.nodes.push_back(std::move(node));
  }

  void add_constant(const Tensors& tensors, std::int64_t index, ModelGraph& graph) {
    const FlatTable& tensor = tensors.table(index);
    if (is_variable(tensor)) return;
    if (!buffers_.holds_data(tensor) && std::ranges::count(declared_extents(tensor), 0) == 0) return;
    const std::string& name = tensors.name_of(index);
    add_node(
        {.name = name, .type = "CONSTANT", .outputs = {name}, .attributes = {{"value", buffers_.constant(tensor)}}},
        graph);
  }

  static bool is_variable(const FlatTable& tensor) { return tensor.number<std::uint8_t>(TensorField::IsVariable) != 0; }

  void add_operator(const FlatTable& op, const Tensors& tensors, int depth, ModelGraph& graph) {
    const auto code_index = op.number<std::uint32_t>(OperatorField::CodeIndex);
    if (code_index >= codes_.size()) file_.reject(text("it names operator {} of {}", code_index, codes_.size()));
    const OperatorCode& code = codes_[code_index];
    ModelNode node{.type = code.type, .version = code.version};
    read_options(op, node);
    // The notes on tensors have such names, and TensorFlow's own are of no use here.
    std::erase_if(node.attributes, [](const auto& attribute) { return attribute.first.starts_with('_'); });
    Integers inputs = op.numbers<std::int32_t>(OperatorField::Inputs);
    // Like every other product, these then have their activation first.
    const bool is_transposed = node.type == "TRANSPOSE_CONV" || node.type == "CONV_3D_TRANSPOSE";
    if (is_transposed && inputs.size() > 2) std::swap(inputs[0], inputs[2]);
    for (const std::int64_t input : inputs) {
      // A variable is the state of a recurrent layer, which starts from zeros when it is left out.
      const bool is_given = input >= 0 && !is_variable(tensors.table(input));
      if (const auto coding = is_given ? coding_of(tensors.table(input)) : std::nullopt) {
        note_coding(node, Side::Input, node.inputs.size(), *coding);
      }
      node.inputs.push_back(is_given ? tensors.name_of(input) : "");
    }
    for (const std::int64_t output : op.numbers<std::int32_t>(OperatorField::Outputs)) {
      if (const auto type = type_of(tensors.table(output))) note_type(node, node.outputs.size(), *type);
      if (const auto coding = coding_of(tensors.table(output)))
        note_coding(node, Side::Output, node.outputs.size(), *coding);
      node.outputs.push_back(tensors.name_of(output));
    }
    // A converter joins the names of all that it fused, the last layer's first.
    node.name = node.outputs.empty() ? text("{}_{}", node.type, node_count_)
                                     : node.outputs[0].substr(0, node.outputs[0].find(';', 1));
    if (node.outputs.empty()) {
      // It can only be there for its effect, such as to write a variable, so it must not be dropped as unread.
      node.outputs = {node.name};
      graph.effects.push_back(node.name);
    }
    if (!code.is_custom) read_inner_graphs(node, depth);
    add_node(std::move(node), graph);
  }

  void read_inner_graphs(ModelNode& node, int depth) {
    for (auto& [name, attribute] : node.attributes) {
      const auto* index = std::get_if<std::int64_t>(std::get_if<Attribute>(&attribute));
      if (index != nullptr && names_graph(name))
        attribute = std::make_shared<ModelGraph>(read_graph(*index, depth + 1));
    }
    const auto body = node.attributes.find("body");
    const auto* graph =
        body == node.attributes.end() ? nullptr : std::get_if<std::shared_ptr<ModelGraph>>(&body->second);
    if (graph == nullptr) return;
    // Weights go round a loop as its variables do. They stay constants if the loop need not carry them.
    Integers invariant;
    for (std::size_t n = 0; n < std::min((*graph)->inputs.size(), (*graph)->outputs.size()); ++n) {
      if ((*graph)->inputs[n].name == (*graph)->outputs[n].name) invariant.push_back(static_cast<std::int64_t>(n));
    }
    node.attributes["invariant"] = Attribute(invariant);
  }

  FlatBuffer& file_;
  Buffers buffers_;
  std::vector<FlatTable> graphs_;
  std::vector<OperatorCode> codes_;
  std::int64_t node_count_ = 0;
};

std::optional<FlatTable> choose_signature(const FlatTable& model, const std::string& wanted) {
  const std::vector<FlatTable> signatures = model.tables(ModelField::Signatures, "a signature");
  if (wanted.empty() && signatures.empty()) return std::nullopt;
  if (wanted.empty() && signatures.size() == 1) return signatures[0];
  std::vector<std::string> keys;
  for (const FlatTable& signature : signatures) {
    keys.push_back(signature.string(SignatureField::Key));
    if (keys.back() == (wanted.empty() ? "serving_default" : wanted)) return signature;
  }
  const std::string list = keys.empty() ? "none" : "\"" + join(keys, "\", \"") + "\"";
  if (wanted.empty()) fail(Fault::Usage, "the model has the signatures {}; choose one with --signature", list);
  fail(Fault::Usage, "--signature: the model has no signature named \"{}\"; it has {}", wanted, list);
}

void require_tflite(const File& file) {
  const std::string head = read_head(file);
  if (head.empty()) refuse("{} is empty", file.path());
  if (is_flatbuffer(head)) return;
  if (const auto mistake = download_mistake(head)) refuse("{} {}", file.path(), *mistake);
  if (const auto format = foreign_format(head)) refuse("{} {}", file.path(), *format);
  refuse("{} is not a TFLite model: it lacks the mark \"TFL3\" after its first four bytes", file.path());
}

}  // namespace

Model read_model(const FileRef& file, const std::string& signature_name) {
  require_tflite(*file);
  if (file->size() > kLargestFile) {
    refuse("{} has {} bytes, which is past the limit of 2 GiB for a TFLite model", file->path(), file->size());
  }
  const std::string bytes = file->contents();
  FlatBuffer buffer(bytes, file->path());
  const FlatTable model = buffer.root();
  constexpr std::uint32_t kSchemaVersion = 3;
  if (const auto version = model.number<std::uint32_t>(ModelField::Version); version != kSchemaVersion) {
    refuse("{} follows version {} of TFLite's schema, but only version {} is supported", file->path(), version,
           kSchemaVersion);
  }
  ModelReader reader(model, file);
  const std::optional<FlatTable> signature = choose_signature(model, signature_name);
  return {.graph = reader.read_graph(signature ? signature->number<std::uint32_t>(SignatureField::Subgraph) : 0, 0,
                                     signature)};
}

}  // namespace webkiln::tflite
