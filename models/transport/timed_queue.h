#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "models/transport/agenda.h"

namespace tilesim {

// Items that fall due at given times, first in first out among equals. Each wakes a method, which
// is to call pop_due() until that gives nothing.
template <class Item>
class TimedQueue {
 public:
  explicit TimedQueue(Agenda::Method& method) : event_(method) {}

  void push(Cycles due, Item item) {
    const std::uint64_t tick = event_.time().tick(due);
    auto place = entries_.insert(entries_.end(), {tick, item});
    for (; place != entries_.begin() && place[-1].tick <= tick; --place)
      std::swap(*place, place[-1]);
    if (place + 1 == entries_.end()) arm();
  }

  std::optional<Item> pop_due() {
    if (entries_.empty()) return std::nullopt;
    if (entries_.back().tick > event_.time().current_tick()) {
      arm();
      return std::nullopt;
    }
    const Item item = entries_.back().item;
    entries_.pop_back();
    return item;
  }

 private:
  struct Entry {
    std::uint64_t tick;
    Item item;
  };

  void arm() { event_.notify_at(entries_.back().tick); }

  Agenda::Event event_;
  std::vector<Entry> entries_;  // latest first; there are only a few
};

}  // namespace tilesim
