// Binary ONNX models. Most changes of bytes break the wire format, so most mutations here change one field instead.

#include <onnx/onnx_pb.h>

#include <vector>

#include "tests/fuzz/edge_values.h"
#include "tests/fuzz/harness.h"
#include "transpiler/ir/verify.h"
#include "transpiler/onnx/import.h"
#include "transpiler/onnx/operators/table.h"

namespace webkiln {

void fuzz(std::string_view input) { verify(import_onnx(holding("model.onnx", input), "model.onnx")); }

namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

/// A field that is set, or an element of a repeated one.
struct Place {
  Message* message;
  const FieldDescriptor* field;
  int index;
};

void collect(Message& message, std::vector<Place>& places) {
  const Reflection& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    const bool repeated = field->is_repeated();
    for (int index = 0; index < (repeated ? reflection.FieldSize(message, field) : 1); ++index) {
      places.push_back({&message, field, index});
      if (field->cpp_type() != FieldDescriptor::CPPTYPE_MESSAGE) continue;
      collect(repeated ? *reflection.MutableRepeatedMessage(&message, field, index)
                       : *reflection.MutableMessage(&message, field),
              places);
    }
  }
}

class Mutator {
 public:
  Mutator(Message& root, unsigned seed) : random_(seed) { collect(root, places_); }

  void mutate() {
    if (places_.empty()) return;
    const Place place = random_.pick(places_);
    if (random_.one_in(5)) return rearrange(place);
    switch (place.field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_INT32:
        return set(place, &Reflection::SetInt32, &Reflection::SetRepeatedInt32, static_cast<int>(random_.below(26)));
      case FieldDescriptor::CPPTYPE_INT64:
        return set(place, &Reflection::SetInt64, &Reflection::SetRepeatedInt64, random_.integer());
      case FieldDescriptor::CPPTYPE_FLOAT:
        return set(place, &Reflection::SetFloat, &Reflection::SetRepeatedFloat, random_.real());
      case FieldDescriptor::CPPTYPE_STRING: return change_string(place);
      default: return rearrange(place);
    }
  }

 private:
  template <typename Value>
  static void set(const Place& place, void (Reflection::*single)(Message*, const FieldDescriptor*, Value) const,
                  void (Reflection::*element)(Message*, const FieldDescriptor*, int, Value) const, Value value) {
    const Reflection& reflection = *place.message->GetReflection();
    if (place.field->is_repeated()) {
      (reflection.*element)(place.message, place.field, place.index, std::move(value));
    } else {
      (reflection.*single)(place.message, place.field, std::move(value));
    }
  }

  static std::string string_at(const Place& place) {
    const Reflection& reflection = *place.message->GetReflection();
    return place.field->is_repeated() ? reflection.GetRepeatedString(*place.message, place.field, place.index)
                                      : reflection.GetString(*place.message, place.field);
  }

  /// Copying another name rewires the graph. A tensor's bytes keep their length, or it would be refused unread.
  void change_string(const Place& place) {
    std::string value = string_at(place);
    const Place other = random_.pick(places_);
    if (place.field->name() == "op_type") {
      static const auto operators = onnx_operators().names();
      value = random_.pick(operators).second;
    } else if (place.field->name() == "raw_data" && value.size() >= sizeof(std::int64_t)) {
      const std::int64_t word = random_.integer();
      const std::size_t offset = random_.below(value.size() / sizeof word) * sizeof word;
      value.replace(offset, sizeof word, reinterpret_cast<const char*>(&word), sizeof word);
    } else {
      value = other.field->cpp_type() == FieldDescriptor::CPPTYPE_STRING ? string_at(other) : "";
    }
    set(place, &Reflection::SetString, &Reflection::SetRepeatedString, std::move(value));
  }

  /// Removes the field or the element, or repeats or moves the element.
  void rearrange(const Place& place) {
    const auto& [message, field, index] = place;
    const Reflection& reflection = *message->GetReflection();
    if (!field->is_repeated()) return reflection.ClearField(message, field);
    reflection.SwapElements(message, field, index, reflection.FieldSize(*message, field) - 1);
    if (random_.one_in(2)) return reflection.RemoveLast(message, field);
    if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT64) {
      reflection.AddInt64(message, field, random_.integer());
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
      reflection.AddMessage(message, field)->CopyFrom(reflection.GetRepeatedMessage(*message, field, index));
    }
  }

  EdgeValues random_;
  std::vector<Place> places_;
};

}  // namespace
}  // namespace webkiln

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t capacity,
                                               unsigned seed) {
  onnx::ModelProto model;
  if (seed % 8 != 0 && model.ParseFromArray(data, static_cast<int>(size))) {
    webkiln::Mutator(model, seed).mutate();
    if (model.SerializeToArray(data, static_cast<int>(capacity))) return model.ByteSizeLong();
  }
  return LLVMFuzzerMutate(data, size, capacity);
}
