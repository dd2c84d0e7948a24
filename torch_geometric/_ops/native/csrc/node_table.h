// Numbers the nodes of a batch in the order in which they are met.
#pragma once

#include "core.h"
#include "random.h"

namespace pyg {

// A hash table, whose cost follows the batch and not the graph. In a disjoint
// batch, a node has an entry for each group that holds it.
class NodeTable {
 public:
  std::vector<int64_t> nodes, groups;

  void reset(int64_t num_nodes, int64_t num_groups) {
    nodes.clear();
    groups.clear();
    slots_.clear();
    num_nodes_ = num_nodes;
    is_disjoint_ = num_groups > 0;
    has_exact_tags_ = num_nodes <= kTags / (is_disjoint_ ? num_groups : 1);
  }

  int64_t size() const { return length(nodes); }
  int64_t num_nodes() const { return num_nodes_; }
  int64_t group_of(int64_t id) const { return is_disjoint_ ? groups[id] : 0; }

  void make_room(int64_t more) {
    int64_t needed = size() + more;
    if (needed >= kTags / 2) throw std::bad_alloc();
    if (!is_disjoint_ && needed > num_nodes_) needed = num_nodes_;
    if (!slots_.empty() && 2 * needed <= length(slots_)) return;

    int bits = 4;
    while ((int64_t{1} << bits) < 2 * needed) ++bits;
    shift_ = 64 - bits;
    slots_.assign(int64_t{1} << bits, Slot{0, kEmpty});
    for (int64_t id = 0; id < size(); ++id) {
      if (id + kAhead < size()) {
        expect(nodes[id + kAhead], group_of(id + kAhead));
      }
      claim(id);
    }
  }

  // A repeated seed gets a new number, and edges come from its first one.
  void add_seed(int64_t node, int64_t group) {
    append(node, group);
    claim(size() - 1);
  }

  int64_t add(int64_t node, int64_t group) {
    Slot& slot = slot_of(node, group);
    if (slot.id == kEmpty) {
      slot = {tag_of(node, group), static_cast<std::int32_t>(size())};
      append(node, group);
    }
    return slot.id;
  }

  // Returns a negative number for a node that is not there.
  int64_t find(int64_t node, int64_t group) { return slot_of(node, group).id; }

  void expect(int64_t node, int64_t group) const {
    prefetch(&slots_[home_of(node, group)]);
  }

  // How many items before its use a read from memory is announced.
  static constexpr int64_t kAhead = 16;

 private:
  struct Slot {
    std::uint32_t tag;
    std::int32_t id;
  };
  static constexpr std::int32_t kEmpty = -1;
  static constexpr int64_t kTags = int64_t{1} << 32;

  uint64_t key_of(uint64_t node, uint64_t group) const {
    return group * num_nodes_ + node;
  }

  std::uint32_t tag_of(int64_t node, int64_t group) const {
    return static_cast<std::uint32_t>(key_of(node, group));
  }

  uint64_t home_of(int64_t node, int64_t group) const {
    // One product alone would pile up the keys of some regular strides.
    uint64_t hash = key_of(node, group) * kGolden;
    return (hash ^ (hash >> 32)) * kGolden >> shift_;
  }

  Slot& slot_of(int64_t node, int64_t group) {
    std::uint32_t tag = tag_of(node, group);
    for (uint64_t i = home_of(node, group);;
         i = (i + 1) & (slots_.size() - 1)) {
      Slot& slot = slots_[i];
      if (slot.id == kEmpty) return slot;
      if (slot.tag == tag &&
          (has_exact_tags_ ||
           (nodes[slot.id] == node && group_of(slot.id) == group))) {
        return slot;
      }
    }
  }

  void claim(int64_t id) {
    Slot& slot = slot_of(nodes[id], group_of(id));
    if (slot.id == kEmpty) {
      slot = {tag_of(nodes[id], group_of(id)), static_cast<std::int32_t>(id)};
    }
  }

  void append(int64_t node, int64_t group) {
    nodes.push_back(node);
    if (is_disjoint_) groups.push_back(group);
  }

  std::vector<Slot> slots_;
  int64_t num_nodes_ = 0;
  int shift_ = 0;
  bool is_disjoint_ = false, has_exact_tags_ = true;
};

}  // namespace pyg
