// Numbers the nodes of a batch in the order in which they are met.
#pragma once

#include <algorithm>

#include "../common/abi.h"
#include "../common/rng.h"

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
    is_direct_ = false;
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
    if (is_direct_ || (!slots_.empty() && 2 * needed <= length(slots_))) return;

    int bits = 4;
    while ((int64_t{1} << bits) < 2 * needed) ++bits;
    shift_ = 64 - bits;
    // Where a slot for each node takes no more room, nothing need be hashed.
    is_direct_ = !is_disjoint_ && num_nodes_ <= int64_t{1} << bits;
    slots_.assign(is_direct_ ? num_nodes_ + 1 : int64_t{1} << bits,
                  Slot{0, kEmpty});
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

  // Puts its number in the place of each node. `group(i)` is that of the `i`th.
  template <class Group>
  void add_all(Array<int64_t> met, Group group) {
    make_room(met.size);
    if (is_direct_) return add_directly(met);
    for (int64_t i = 0; i < met.size; ++i) {
      if (i + kAhead < met.size) expect(met[i + kAhead], group(i + kAhead));
      Slot& slot = slot_of(met[i], group(i));
      if (slot.id == kEmpty) {
        slot = {tag_of(met[i], group(i)), static_cast<std::int32_t>(size())};
        append(met[i], group(i));
      }
      met[i] = slot.id;
    }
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

  // It has no branch on whether a node is new, which could not be predicted.
  void add_directly(Array<int64_t> met) {
    auto count = static_cast<std::int32_t>(size());
    nodes.resize(count + std::min(met.size, num_nodes_) + 1);
    int64_t* listed = nodes.data();
    Slot* slots = slots_.data();
    for (int64_t i = 0; i < met.size; ++i) {
      if (i + kAhead < met.size) prefetch(slots + met[i + kAhead]);
      int64_t node = listed[count] = met[i];
      std::int32_t id = slots[node].id, is_new = id == kEmpty;
      id += is_new * (count - kEmpty);
      slots[node] = {static_cast<std::uint32_t>(node), id};
      met[i] = id;
      count += is_new;
    }
    nodes.resize(count);
  }

  uint64_t key_of(uint64_t node, uint64_t group) const {
    return group * num_nodes_ + node;
  }

  std::uint32_t tag_of(int64_t node, int64_t group) const {
    return static_cast<std::uint32_t>(key_of(node, group));
  }

  uint64_t home_of(int64_t node, int64_t group) const {
    if (is_direct_) return node;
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
  bool is_disjoint_ = false, is_direct_ = false, has_exact_tags_ = true;
};

}  // namespace pyg
