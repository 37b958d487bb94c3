#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "models/banked/command_gaps.h"

namespace tilesim {

// A set of one channel's banks, a bit each.
using BankSet = std::uint64_t;

// One bank's open row, and its queue of bursts, kept as runs in one row and direction.
class Bank {
 public:
  static constexpr std::int32_t kClosed = -1;

  bool is_open() const { return open_row_ != kClosed; }
  std::int32_t open_row() const { return open_row_; }
  int queued() const { return queued_; }
  int hits(Direction direction) const { return hits_[direction]; }
  int hits() const { return hits_[Direction::kRead] + hits_[Direction::kWrite]; }
  BankSet later_banks() const { return -(bit << 1); }
  bool only_hits() const { return queued_ == hits(); }

  // Whether its oldest burst needs another row, and no longer has to let hits go first.
  bool should_close() const {
    return !only_hits() && runs_.front().row != open_row_ &&
           (hits() == 0 || served_ >= kHitsBeforeYielding);
  }

  // Calls visit(row, bursts), oldest first.
  template <class Visit>
  void for_each_run(Visit&& visit) const {
    for (const Run& run : runs_) visit(run.row, run.bursts);
  }

  // Returns whether the burst hits the open row.
  bool enqueue(std::int32_t row, Direction direction) {
    if (queued_++ == 0 || runs_.back().row != row || runs_.back().direction != direction) {
      runs_.push_back({row, 1, direction});
    } else {
      ++runs_.back().bursts;
    }
    if (row != open_row_) return false;
    ++hits_[direction];
    return true;
  }

  // Serves the oldest hit in that direction.
  void serve(Direction direction) {
    auto run = runs_.begin();
    while (run->row != open_row_ || run->direction != direction) ++run;
    if (--run->bursts == 0) runs_.erase(run);
    --queued_;
    --hits_[direction];
    ++served_;
  }

  // Opens the row of the oldest burst.
  void open() {
    open_row_ = runs_.front().row;
    for (const Run& run : runs_) hits_[run.direction] += run.row == open_row_ ? run.bursts : 0;
  }

  void close() {
    open_row_ = kClosed;
    hits_ = {};
    served_ = 0;
  }

  MemoryClock column_at = 0;  // when the open row may be read or written
  MemoryClock row_at = 0;     // when it may be precharged if open, and activated if closed
  BankSet bit = 0;
  int group = 0, rank = 0;

 private:
  // Keeps a stream of hits from starving an older burst.
  static constexpr int kHitsBeforeYielding = 4;

  struct Run {
    std::int32_t row;
    std::int16_t bursts;
    Direction direction;
  };

  std::vector<Run> runs_;
  std::int32_t open_row_ = kClosed;
  int queued_ = 0;
  ByDirection<int> hits_;
  std::int64_t served_ = 0;  // from the open row
};

}  // namespace tilesim
