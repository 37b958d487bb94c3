#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "models/banked/bank.h"

namespace tilesim {

// Counts the bursts that a bank has yet to serve, and the rows that they will open. A burst joins
// an earlier visit to its row if the bank's queue is long enough to hold both.
class BankWork {
 public:
  // Starts with the bank's own queue.
  BankWork(const Bank& bank, int look_ahead)
      : look_ahead_(look_ahead), held_open_(bank.hits() > 0) {
    visits_[0] = {bank.open_row(), 0};
    bank.for_each_run([this](std::int32_t row, int bursts) { add(row, bursts); });
  }

  int bursts() const { return bursts_; }
  int hits() const { return hits_; }  // on the row that is open now
  int activations() const { return activations_; }

  void add(std::int32_t row, int bursts) {
    bursts_ += bursts;
    // Without a hit to wait for, the first miss closes the open row at once.
    const int first = held_open_ || hits_ > 0 || activations_ == 0 ? 0 : 1;
    const int oldest = std::max(first, activations_ - kVisits + 1);
    for (int visit = activations_, passed = 0; visit >= oldest && passed < look_ahead_; --visit) {
      Visit& earlier = visits_[visit % kVisits];
      if (earlier.row == row) {
        hits_ += visit == 0 ? bursts : 0;
        earlier.bursts += bursts;
        return;
      }
      passed += earlier.bursts;
    }
    visits_[++activations_ % kVisits] = {row, bursts};
  }

 private:
  static constexpr int kVisits = 8;

  struct Visit {
    std::int32_t row;
    int bursts;
  };

  std::array<Visit, kVisits> visits_;  // a ring of the latest
  int look_ahead_;
  bool held_open_;
  int bursts_ = 0, hits_ = 0, activations_ = 0;
};

}  // namespace tilesim
