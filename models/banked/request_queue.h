#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "models/banked/bank.h"

namespace tilesim {

// The bursts of one direction that wait for room in their bank's queue: a list for each bank.
class RequestQueue {
 public:
  struct Request {
    int bank;
    std::int32_t row;
  };

  RequestQueue() = default;
  RequestQueue(std::int64_t capacity, std::int64_t banks)
      : entries_(capacity), lists_(banks), capacity_(capacity) {
    for (int index = 0; index < capacity; ++index) entries_[index].next = index + 1;
  }

  int size() const { return size_; }
  int capacity() const { return capacity_; }
  bool full() const { return size_ == capacity_; }
  BankSet banks() const { return banks_; }

  // Appends what waits here for the bank.
  void add_work(int bank, BankWork& work) const {
    const List& list = lists_[bank];
    if (list.size == 0) return;
    const bool continues = entries_[list.first].row == work.last_row;
    if (work.bursts == 0) work.starts_with_hit = continues;
    work.bursts += list.size;
    work.activations += list.row_changes + (continues ? 0 : 1);
    work.last_row = entries_[list.last].row;
  }

  void push(Request request) {
    const int index = free_;
    free_ = entries_[index].next;
    entries_[index] = {arrivals_++, request.row, 0};
    List& list = lists_[request.bank];
    if (list.size++ == 0) {
      list.first = index;
      banks_ |= BankSet{1} << request.bank;
    } else {
      entries_[list.last].next = index;
      list.row_changes += entries_[list.last].row != request.row ? 1 : 0;
    }
    list.last = index;
    ++size_;
  }

  // Removes the oldest request for any of `among`, which must all have one.
  Request pop_oldest(BankSet among) {
    int bank = std::countr_zero(among);
    while ((among &= among - 1) != 0) {
      const int other = std::countr_zero(among);
      if (entries_[lists_[other].first].order < entries_[lists_[bank].first].order) bank = other;
    }
    List& list = lists_[bank];
    const int index = list.first;
    Entry& entry = entries_[index];
    list.first = entry.next;
    if (--list.size == 0) {
      banks_ &= ~(BankSet{1} << bank);
    } else {
      list.row_changes -= entries_[entry.next].row != entry.row ? 1 : 0;
    }
    entry.next = free_;
    free_ = index;
    --size_;
    return {bank, entry.row};
  }

 private:
  struct Entry {
    std::int64_t order;
    std::int32_t row;
    int next;  // in its bank's list, or among the free entries
  };
  struct List {
    int first, last, size, row_changes;
  };

  std::vector<Entry> entries_;
  std::vector<List> lists_;
  BankSet banks_ = 0;
  std::int64_t arrivals_ = 0;
  int capacity_ = 0;
  int size_ = 0;
  int free_ = 0;
};

}  // namespace tilesim
