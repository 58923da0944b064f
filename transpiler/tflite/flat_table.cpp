#include "transpiler/tflite/flat_table.h"

#include "transpiler/import/refuse.h"

namespace webkiln::tflite {
namespace {

/// Enough for sparse weights and for graphs that are called many times, whatever the file's size.
constexpr std::int64_t kBaseAllowance = 1 << 27;
constexpr std::int64_t kAllowanceForEachByte = 8;
constexpr std::int64_t kBytesForEachTable = 64;

const std::uint8_t* start_of(std::string_view bytes) { return reinterpret_cast<const std::uint8_t*>(bytes.data()); }

flatbuffers::Verifier::Options verifier_options() {
  flatbuffers::Verifier::Options options;
  // `charge` limits their number.
  options.max_tables = UINT32_MAX;
  return options;
}

}  // namespace

FlatBuffer::FlatBuffer(std::string_view bytes, std::string name)
    : bytes_(bytes),
      name_(std::move(name)),
      verifier_(start_of(bytes), bytes.size(), verifier_options()),
      allowance_(kBaseAllowance + kAllowanceForEachByte * std::int64_t{std::ssize(bytes)}) {}

FlatTable FlatBuffer::root() {
  const std::size_t offset = verifier_.VerifyOffset(0);
  if (offset == 0) reject("its header points outside it");
  return {*this, reinterpret_cast<const flatbuffers::Table*>(start_of(bytes_) + offset), "the model"};
}

void FlatBuffer::reject(std::string_view cause) const {
  refuse("{} is a truncated or corrupt TFLite model: {}\n  it has {} bytes; download or convert it again", name_, cause,
         bytes_.size());
}

void FlatBuffer::charge(std::int64_t bytes) {
  allowance_ -= bytes;
  if (allowance_ < 0) {
    refuse("{} is past a limit: with its shared and sparse parts written out, it may be {} MiB and {} times its size",
           name_, kBaseAllowance >> 20, kAllowanceForEachByte);
  }
}

FlatTable::FlatTable(FlatBuffer& buffer, const flatbuffers::Table* table, std::string_view what)
    : buffer_(&buffer), table_(table), what_(what) {
  buffer.charge(kBytesForEachTable);
  require(table->VerifyTableStart(buffer.verifier_) && buffer.verifier_.EndTable());
}

void FlatTable::require(bool verified) const {
  if (!verified) buffer_->reject(text("part of {} lies outside the file, or out of line", what_));
}

const std::uint8_t* FlatTable::target(int field) const {
  require(table_->VerifyOffset(buffer_->verifier_, slot(field)));
  return table_->GetPointer<const std::uint8_t*>(slot(field));
}

std::string_view FlatTable::elements(int field, std::size_t width) const {
  const std::uint8_t* vector = target(field);
  if (vector == nullptr) return {};
  require(buffer_->verifier_.VerifyVectorOrString(vector, width));
  return {reinterpret_cast<const char*>(vector) + sizeof(flatbuffers::uoffset_t),
          flatbuffers::ReadScalar<flatbuffers::uoffset_t>(vector) * width};
}

std::string FlatTable::string(int field) const {
  const std::string_view characters = bytes(field);
  buffer_->charge(std::ssize(characters));
  return std::string(characters);
}

std::optional<FlatTable> FlatTable::table(int field, std::string_view what) const {
  const std::uint8_t* found = target(field);
  if (found == nullptr) return std::nullopt;
  return FlatTable(*buffer_, reinterpret_cast<const flatbuffers::Table*>(found), what);
}

std::vector<FlatTable> FlatTable::tables(int field, std::string_view what) const {
  const std::string_view offsets = elements(field, sizeof(flatbuffers::uoffset_t));
  std::vector<FlatTable> result;
  for (std::size_t at = 0; at < offsets.size(); at += sizeof(flatbuffers::uoffset_t)) {
    const auto place = static_cast<std::size_t>(offsets.data() - buffer_->bytes_.data()) + at;
    const std::size_t offset = buffer_->verifier_.VerifyOffset(place);
    require(offset != 0);
    result.emplace_back(*buffer_,
                        reinterpret_cast<const flatbuffers::Table*>(start_of(buffer_->bytes_) + place + offset), what);
  }
  return result;
}

}  // namespace webkiln::tflite
