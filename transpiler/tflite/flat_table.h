#pragma once

#include <flatbuffers/table.h>
#include <flatbuffers/verifier.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// A FlatBuffer, read by the numbers of its fields. FlatBuffers' verifier sees each part before it is used.

namespace webkiln::tflite {

class FlatTable;

class FlatBuffer {
 public:
  /// `bytes` must outlive it. `name` is what messages call them.
  FlatBuffer(std::string_view bytes, std::string name);

  FlatTable root();
  [[nodiscard]] std::string_view bytes() const { return bytes_; }

  /// Throws a model Error that says the file is damaged.
  [[noreturn]] void reject(std::string_view cause) const;

  /// Counts bytes that are about to be copied or made. Parts may be shared, so a small file could ask for any amount.
  void charge(std::int64_t bytes);

 private:
  friend class FlatTable;

  std::string_view bytes_;
  std::string name_;
  flatbuffers::Verifier verifier_;
  std::int64_t allowance_;
};

/// A field that is left out reads as its fallback, or as empty.
class FlatTable {
 public:
  /// `what` is what messages call it, such as "a tensor".
  FlatTable(FlatBuffer& buffer, const flatbuffers::Table* table, std::string_view what);

  [[nodiscard]] FlatBuffer& buffer() const { return *buffer_; }

  template <typename Number>
  [[nodiscard]] Number number(int field, Number fallback = 0) const {
    require(table_->VerifyField<Number>(buffer_->verifier_, slot(field), sizeof(Number)));
    return table_->GetField<Number>(slot(field), fallback);
  }

  /// A vector of `Stored`, as `Number`s.
  template <typename Stored, typename Number = std::int64_t>
  [[nodiscard]] std::vector<Number> numbers(int field) const {
    const std::string_view stored = elements(field, sizeof(Stored));
    buffer_->charge(std::ssize(stored));
    std::vector<Number> result;
    for (std::size_t at = 0; at < stored.size(); at += sizeof(Stored)) {
      Stored element{};
      std::memcpy(&element, stored.data() + at, sizeof(Stored));
      result.push_back(element);
    }
    return result;
  }

  /// A vector of bytes, where it lies in the buffer.
  [[nodiscard]] std::string_view bytes(int field) const { return elements(field, 1); }
  [[nodiscard]] std::string string(int field) const;
  [[nodiscard]] std::optional<FlatTable> table(int field, std::string_view what) const;
  [[nodiscard]] std::vector<FlatTable> tables(int field, std::string_view what) const;

 private:
  static flatbuffers::voffset_t slot(int field) { return static_cast<flatbuffers::voffset_t>(4 + 2 * field); }
  void require(bool verified) const;
  [[nodiscard]] const std::uint8_t* target(int field) const;
  [[nodiscard]] std::string_view elements(int field, std::size_t width) const;

  FlatBuffer* buffer_;
  const flatbuffers::Table* table_;
  std::string_view what_;
};

}  // namespace webkiln::tflite
