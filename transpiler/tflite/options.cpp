#include "transpiler/tflite/options.h"

#include <flatbuffers/flexbuffers.h>

#include <cstring>

#include "transpiler/import/limits.h"
#include "transpiler/tflite/schema.h"

namespace webkiln::tflite {
namespace {

struct Field {
  enum class Kind : std::uint8_t { Skipped, Byte, Int, Float, Ints, Floats };

  Kind kind = Kind::Skipped;
  const char* name = "";
  int fallback = 0;
};
using Fields = std::vector<Field>;

constexpr Field byte(const char* name) { return {Field::Kind::Byte, name}; }
constexpr Field integer(const char* name, int fallback = 0) { return {Field::Kind::Int, name, fallback}; }
constexpr Field real(const char* name) { return {Field::Kind::Float, name}; }
constexpr Field integers(const char* name) { return {Field::Kind::Ints, name}; }

/// The fields of each table of options, in order, by its number in the schema's union. Those are skipped that only
/// repeat what the tensors say, or that choose among ways to round.
const Fields& builtin_fields(int type) {
  constexpr Field kSkipped;
  constexpr Field kActivation = byte("activation");
  constexpr Field kValid = byte("is_valid_padding");
  constexpr Field kStrideX = integer("stride_x");
  constexpr Field kStrideY = integer("stride_y");
  constexpr Field kDilationX = integer("dilation_x", 1);
  constexpr Field kDilationY = integer("dilation_y", 1);
  static const std::map<int, Fields> tables{
      {1, {kValid, kStrideX, kStrideY, kActivation, kDilationX, kDilationY}},
      {2, {kValid, kStrideX, kStrideY, kSkipped, kActivation, kDilationX, kDilationY}},
      {5, {kValid, kStrideX, kStrideY, integer("size_x"), integer("size_y"), kActivation}},
      {8, {kActivation, byte("weights_format"), byte("keep_num_dims")}},
      {9, {real("beta")}},
      {10, {integer("axis"), kActivation}},
      {11, {kActivation}},
      {12, {kActivation}},
      {13, {integer("depth_radius"), real("bias"), real("alpha"), real("beta")}},
      {15, {kSkipped, kSkipped, byte("align_corners"), byte("half_pixel_centers")}},
      {17, {integers("new_shape")}},
      {19, {integer("block_size")}},
      {21, {kActivation}},
      {23, {integer("axis"), integer("batch_dims")}},
      {27, {byte("keep_dims")}},
      {28, {kActivation}},
      {29, {kActivation}},
      {30, {integers("squeeze_dims")}},
      {31, {byte("time_major"), byte("cell_activation")}},
      {32,
       {integer("begin_mask"), integer("end_mask"), integer("ellipsis_mask"), integer("new_axis_mask"),
        integer("shrink_axis_mask"), byte("offset")}},
      {35, {integer("num_split")}},
      {49, {kValid, kStrideX, kStrideY, kActivation}},
      {58, {real("min"), real("max"), integer("num_bits"), byte("narrow_range")}},
      {59, {kSkipped, integer("axis")}},
      {61, {integer("axis")}},
      {64, {integer("num"), integer("axis")}},
      {71,
       {byte("cell_activation"), real("cell_clip"), real("proj_clip"), byte("time_major"), kSkipped,
        byte("diagonal_recurrent_tensors")}},
      {74, {byte("align_corners"), byte("half_pixel_centers")}},
      {75, {real("alpha")}},
      {77, {byte("is_symmetric")}},
      {87, {integer("seq_dim"), integer("batch_dim")}},
      {92, {integer("then_branch"), integer("else_branch")}},
      {93, {integer("cond"), integer("body")}},
      {94, {integer("block_size")}},
      {101, {byte("adj_x"), byte("adj_y")}},
      {102, {byte("exclusive"), byte("reverse")}},
      {106,
       {kValid, integer("stride_z"), kStrideX, kStrideY, kActivation, integer("dilation_z", 1), kDilationX,
        kDilationY}},
      {115, {{Field::Kind::Floats, "boundaries"}}},
      {116, {byte("approximate")}},
  };
  static const Fields none;
  const auto found = tables.find(type);
  return found == tables.end() ? none : found->second;
}

void read_fields(const FlatTable& options, const Fields& fields, ModelNode& node) {
  for (int n = 0; n < std::ssize(fields); ++n) {
    const auto set = [&](Attribute value) { node.attributes[fields[n].name] = std::move(value); };
    switch (fields[n].kind) {
      case Field::Kind::Skipped: break;
      case Field::Kind::Byte:
        if (const std::int64_t value = options.number<std::uint8_t>(n); value != 0) set(value);
        break;
      case Field::Kind::Int: set(std::int64_t{options.number<std::int32_t>(n, fields[n].fallback)}); break;
      case Field::Kind::Float: set(double{options.number<float>(n)}); break;
      case Field::Kind::Ints: set(options.numbers<std::int32_t>(n)); break;
      case Field::Kind::Floats: set(options.numbers<float, double>(n)); break;
    }
  }
}

bool is_whole(const flexbuffers::Reference& value) { return value.IsIntOrUint() || value.IsBool(); }

template <typename List>
ModelAttribute list_attribute(const List& list) {
  if (list.size() > kMaxListLength) return Unusable{text("an option lists more than {} numbers", kMaxListLength)};
  Integers whole;
  std::vector<double> reals;
  for (std::size_t n = 0; n < list.size(); ++n) {
    if (!is_whole(list[n]) && !list[n].IsFloat()) return Unusable{"an option lists something other than numbers"};
    if (is_whole(list[n])) whole.push_back(list[n].AsInt64());
    reals.push_back(list[n].AsDouble());
  }
  return whole.size() == reals.size() ? Attribute(whole) : Attribute(reals);
}

ModelAttribute flexible_attribute(const flexbuffers::Reference& value) {
  if (is_whole(value)) return Attribute(value.AsInt64());
  if (value.IsFloat()) return Attribute(value.AsDouble());
  if (value.IsString()) return Attribute(value.AsString().str());
  if (value.IsTypedVector()) return list_attribute(value.AsTypedVector());
  if (value.IsFixedTypedVector()) return list_attribute(value.AsFixedTypedVector());
  if (value.IsUntypedVector()) return list_attribute(value.AsVector());
  return Unusable{"an option is not a number, a string or a list of numbers"};
}

/// Most custom operators keep their options as a FlexBuffer's map. Any other bytes become the list "options".
void read_custom_options(std::string_view stored, FlatBuffer& file, ModelNode& node) {
  constexpr std::size_t kLongest = 1 << 16;
  constexpr std::int64_t kWorkForEachByte = 64;
  if (stored.size() > kLongest) {
    node.attributes["options"] = Unusable{text("its options are past the limit of {} bytes", kLongest)};
    return;
  }
  file.charge(kWorkForEachByte * std::ssize(stored));
  // The verifier checks alignment from the buffer's start, so that must be aligned itself.
  const std::vector<std::uint8_t> bytes(stored.begin(), stored.end());
  std::vector<std::uint8_t> seen;
  if (!flexbuffers::VerifyBuffer(bytes.data(), bytes.size(), &seen) || !flexbuffers::GetRoot(bytes).IsMap()) {
    node.attributes["options"] = Integers(bytes.begin(), bytes.end());
    return;
  }
  const flexbuffers::Map map = flexbuffers::GetRoot(bytes).AsMap();
  if (map.Keys().size() != map.size()) file.reject("an operator's options have keys without values");
  for (std::size_t n = 0; n < map.size(); ++n) {
    file.charge(std::ssize(stored));
    // The verifier does not hold a key to end inside the buffer.
    const auto* key = reinterpret_cast<const std::uint8_t*>(map.Keys()[n].AsKey());
    const std::string name(key, std::find(key, bytes.data() + bytes.size(), 0));
    node.attributes[name] = flexible_attribute(map.Values()[n]);
  }
}

}  // namespace

void read_options(const FlatTable& op, ModelNode& node) {
  if (const auto options = op.table(OperatorField::Options, "an operator's options")) {
    read_fields(*options, builtin_fields(op.number<std::uint8_t>(OperatorField::OptionsType)), node);
  }
  constexpr int kCompositeOptions = 21;
  if (op.number<std::uint8_t>(OperatorField::MoreOptionsType) == kCompositeOptions) {
    if (const auto options = op.table(OperatorField::MoreOptions, "an operator's options")) {
      read_fields(*options, {{}, integer("f")}, node);
    }
  }
  if (const std::string_view custom = op.bytes(OperatorField::CustomOptions); !custom.empty()) {
    read_custom_options(custom, op.buffer(), node);
  }
}

bool names_graph(std::string_view attribute) {
  return attribute == "then_branch" || attribute == "else_branch" || attribute == "cond" || attribute == "body" ||
         attribute == "f";
}

}  // namespace webkiln::tflite
