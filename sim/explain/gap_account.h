#pragma once

#include <array>
#include <vector>

#include "sim/explain/cause.h"
#include "sim/explain/coverage.h"
#include "sim/hardware/hardware.h"

namespace tilesim {

struct Gap {
  Causes causes;    // they sum to simulated minus analytic
  Causes at_edges;  // the part of each that lies before the first compute or after the last load
};

// Splits one subgraph's gap into causes, by the method of docs/explanations.md. It follows one
// core, and the units that all cores share.
class GapAccount {
 public:
  GapAccount(const Hardware& hardware, int core, Cycles start)
      : hardware_(hardware), core_(core), coverage_(start) {}

  void add(const BusyRecord& record);
  void add(const DelayRecord& record);
  void add(const TransferRecord& record);
  void add(const StepRecord& record);
  void advance(Cycles now) { coverage_.advance(now); }

  Gap close(Cycles start, Cycles end, Cycles analytic);

 private:
  // A track is a unit at work for the core, a shared unit at work for the others, or a kind of
  // wait.
  static constexpr int kOthers = kUnitCount;
  static constexpr int kWaits = 2 * kUnitCount;
  static constexpr int kTrackCount = kWaits + kCauseCount;
  static_assert(kTrackCount <= Coverage::kMostTracks);

  struct Totals {
    Cycles busy;
    Causes lost;
    Cycles useful() const { return busy - lost.sum(); }
  };

  // The time of one part of the subgraph, given to the first active track of a ranking.
  struct Exposure {
    Causes lost;
    Causes waits;   // the part of `lost` in which no unit worked
    Causes beside;  // the part of `lost` that is of units other than the bottleneck
    std::array<Cycles, kUnitCount> useful{};
  };

  void add_wait(Cause cause, Cycles start, Cycles end) {
    coverage_.add(kWaits + static_cast<int>(cause), start, end);
  }
  Totals totals_of(int unit) const;
  std::vector<int> ranking() const;
  Exposure expose(const Coverage::Shares& shares, const std::vector<int>& ranking) const;
  bool has_one_buffer() const;
  bool is_held_by_latency(const Exposure& middle) const;
  void explain_serial_work(Cycles serial, const Exposure& middle, int bottleneck,
                           Causes& causes) const;

  const Hardware& hardware_;
  int core_;
  Coverage coverage_;
  std::array<Totals, kWaits> totals_{};
  bool has_cache_ = false;
  std::int64_t steps_ = 0;
  std::int64_t steps_short_of_space_ = 0;
};

}  // namespace tilesim
