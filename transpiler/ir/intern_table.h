#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "transpiler/ir/hashing.h"
#include "transpiler/ir/identity.h"

namespace webkiln {

/// Keeps one copy of each live `Node`, which is an Atom or an ExprNode, and gives it its `identity`.
///
/// A node has a structure, and notes that do not change what it computes: its symbols' names, ranges and typical
/// values, and whether a number is still untyped. Nodes that differ only in notes stay apart, so that one model never
/// sees another's, but they share an identity. For instance, a symbol equals itself after a Check has narrowed its
/// range.
///
/// `Rules` has `hash` and `same_structure`, which ignore notes, and `same_notes`. None has to look past a node's
/// operands, since those are interned already. The table owns nothing: a node leaves it with its last reference.
template <typename Node, typename Rules>
class InternTable {
 public:
  static std::shared_ptr<const Node> intern(Node&& node) { return instance().find_or_add(std::move(node)); }

  /// How many nodes are alive.
  static std::size_t size() {
    const std::scoped_lock lock(instance().mutex_);
    return instance().size_;
  }

 private:
  struct Entry : std::enable_shared_from_this<Entry> {
    Entry(Node&& content, std::uint32_t content_hash) : node(std::move(content)), hash(content_hash) {}
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry() {
      instance().remove(this);
      release(std::move(node));
    }

    Node node;
    std::uint32_t hash;
    Entry* next_in_bucket = nullptr;
  };

  static constexpr std::size_t kFirstBuckets = 1024;

  static InternTable& instance() {
    // Never destroyed, since a node in static storage could outlive it.
    static InternTable* const table = new InternTable;
    return *table;
  }

  std::shared_ptr<const Node> find_or_add(Node&& node) {
    const std::uint32_t hash = finish_hash(Rules::hash(node));
    const std::scoped_lock lock(mutex_);
    std::optional<Identity> identity;
    for (Entry* entry = bucket(hash); entry != nullptr; entry = entry->next_in_bucket) {
      if (entry->hash != hash || !Rules::same_structure(entry->node, node)) continue;
      identity = entry->node.identity;
      if (!Rules::same_notes(entry->node, node)) continue;
      // It has no owner if another thread is about to remove it.
      if (auto owner = entry->weak_from_this().lock()) return {std::move(owner), &entry->node};
    }
    if (size_ == buckets_.size()) grow();
    node.identity = identity ? *identity : Identity{++identities_given_};
    const auto entry = std::make_shared<Entry>(std::move(node), hash);
    link(entry.get());
    ++size_;
    return {entry, &entry->node};
  }

  /// Freeing a node may free its operands, and theirs. They wait in a list, since a deep one would overflow the stack.
  static void release(Node&& node) {
    thread_local std::vector<Node>* waiting = nullptr;
    if (waiting != nullptr) {
      waiting->push_back(std::move(node));
      return;
    }
    std::vector<Node> list;
    waiting = &list;
    std::optional<Node> current(std::move(node));
    for (current.reset(); !list.empty(); current.reset()) {
      current.emplace(std::move(list.back()));
      list.pop_back();
    }
    waiting = nullptr;
  }

  void remove(const Entry* entry) {
    const std::scoped_lock lock(mutex_);
    Entry** place = &bucket(entry->hash);
    while (*place != entry) place = &(*place)->next_in_bucket;
    *place = entry->next_in_bucket;
    --size_;
  }

  void grow() {
    for (Entry* entry : std::exchange(buckets_, std::vector<Entry*>(buckets_.size() * 2))) {
      while (entry != nullptr) link(std::exchange(entry, entry->next_in_bucket));
    }
  }

  Entry*& bucket(std::uint32_t hash) { return buckets_[hash & (buckets_.size() - 1)]; }
  void link(Entry* entry) { entry->next_in_bucket = std::exchange(bucket(entry->hash), entry); }

  std::mutex mutex_;
  std::vector<Entry*> buckets_ = std::vector<Entry*>(kFirstBuckets);
  std::size_t size_ = 0;
  std::uint64_t identities_given_ = 0;
};

}  // namespace webkiln
