#pragma once

#include <map>
#include <string>
#include <vector>

#include "codegen/wasm/library.h"

namespace webkiln::wasm {

/// The stack lies above this address, and so does all that the runtime allocates.
inline constexpr std::uint32_t kLowestAddress = 1 << 15;

/// Joins a model's functions and the library into one module, which runtime/src/wasm runs.
///
/// Its memory holds the library's data, the model's constants, the stack, and from `__heap_base` on whatever the
/// runtime puts there. Kernels keep no state, so one file serves with threads and without.
class Linker {
 public:
  explicit Linker(const Library& library) : library_(library) {}

  [[nodiscard]] const Library& library() const { return library_; }

  /// Gives the index that calls it. The library's functions keep theirs. Equal functions become one.
  std::uint32_t add(Function function);
  void export_as(const std::string& name, std::uint32_t function) { exports_.emplace(name, function); }
  /// What C calls a pointer to the function: its slot in the table, which is never 0.
  std::uint32_t pointer_to(std::uint32_t function);
  /// Where these bytes will lie, aligned to their size.
  std::uint32_t address_of(const std::string& constant);

  /// The module, with only the functions that its exports and its table can reach.
  [[nodiscard]] std::string link() const;

 private:
  [[nodiscard]] const Function& function_at(std::uint32_t index) const;
  [[nodiscard]] std::vector<std::uint32_t> reachable() const;

  const Library& library_;
  std::map<Function, std::uint32_t> indices_;
  /// The keys of that, in order of their indices.
  std::vector<const Function*> added_;
  std::map<std::string, std::uint32_t> exports_;
  std::vector<std::uint32_t> table_;
  std::map<std::string, std::uint32_t> addresses_;
  /// They start where the library's data ends.
  std::string constants_;
};

}  // namespace webkiln::wasm
