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

  // Calls visit(row) for the bank's requests, oldest first.
  template <class Visit>
  void for_each_of(int bank, Visit&& visit) const {
    if ((banks_ >> bank & 1) == 0) return;
    int index = lists_[bank].first;
    for (; index != lists_[bank].last; index = entries_[index].next) visit(entries_[index].row);
    visit(entries_[index].row);
  }

  void push(Request request) {
    const int index = free_;
    Entry& entry = entries_[index];
    free_ = entry.next;
    entry.order = arrivals_++;
    entry.row = request.row;
    List& list = lists_[request.bank];
    const BankSet bit = BankSet{1} << request.bank;
    ((banks_ & bit) != 0 ? entries_[list.last].next : list.first) = index;
    list.last = index;
    banks_ |= bit;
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
    if (index == list.last) banks_ ^= BankSet{1} << bank;
    list.first = entry.next;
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
    int first, last;  // meaningful only for a bank in `banks_`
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
