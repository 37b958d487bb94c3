#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "models/banked/bank.h"
#include "models/banked/command_gaps.h"
#include "models/banked/device.h"
#include "models/banked/request_queue.h"

namespace tilesim {

// What a channel has done: the rows that it opened, and the clocks that its data bus lost.
struct ChannelTotals {
  std::int64_t activations = 0;
  MemoryClock row_stalls = 0, bank_group_stalls = 0, turnaround = 0, refresh = 0;
};

// One channel's controller and banks. It jumps from one clock in which something happens to the
// next, and runs only as far as it must to take the next burst.
class DramChannel {
 public:
  struct Forecast {
    MemoryClock done = 0;  // when the last data leaves the bus
    ChannelTotals totals;  // by then
  };

  explicit DramChannel(const DramDevice& device);

  // Queues a burst, and returns the first clock from `offered` on in which there was room for it.
  // Banks are numbered by rank, then group.
  MemoryClock accept(int bank, std::int32_t row, Direction direction, MemoryClock offered);

  int pending() const { return pending_[Direction::kRead] + pending_[Direction::kWrite]; }

  // Plays the queued bursts to their end. Call it on a copy, to leave room for those to come.
  Forecast finish();

  // What finish() would return, from bounds: several times quicker, and mostly a little early.
  Forecast estimate() const;

 private:
  using enum Direction;
  class Estimator;

  // The earliest next commands in a bank group or a rank.
  struct Gate {
    ByDirection<MemoryClock> column_at;
    MemoryClock activate_at = 0;
  };
  struct Group : Gate {
    BankSet banks = 0;
  };
  struct Rank : Gate {
    std::array<MemoryClock, 4> windows{};  // when tFAW ends for each of the last four activations
    std::size_t oldest_window = 0;
  };

  MemoryClock shared_column_time(const Bank& bank, Direction direction) const;
  MemoryClock column_time(const Bank& bank, Direction direction) const;
  MemoryClock row_time(const Bank& bank) const;
  bool should_drain() const;
  BankSet movable() const;
  int next_in_turn(BankSet banks) const;
  MemoryClock next_event() const;
  MemoryClock stall_before(MemoryClock column) const;
  MemoryClock ChannelTotals::*stall_cause(const Bank& bank, Direction direction,
                                          bool waited_for_row) const;

  void run_until(MemoryClock time);
  void play_clock(MemoryClock clock);
  void issue_column();
  void read_or_write(Bank& bank, Direction direction);
  void issue_precharges();
  void issue_activation();
  void activate(Bank& bank);
  void move_request();
  void refresh();
  void review_row(const Bank& bank);

  DramDevice::Timing timing_;
  ByDirection<ColumnGaps> gaps_;
  MemoryClock burst_cycles_;
  int bank_queue_;

  ByDirection<RequestQueue> waiting_;
  std::vector<Bank> banks_;
  std::vector<Group> groups_;
  std::vector<Rank> ranks_;
  bool several_ranks_;
  BankSet occupied_ = 0, full_ = 0;    // by the state of their queue
  BankSet closing_ = 0, opening_ = 0;  // waiting for a precharge, and for an activation
  ByDirection<BankSet> hitting_;       // with a queued burst in the open row
  ByDirection<int> pending_;           // in any queue
  int writes_to_drain_ = 0;
  BankSet after_last_served_ = 0;  // banks take turns

  MemoryClock now_ = 0;  // the first clock not yet played
  // No command of the kind can go before these.
  MemoryClock column_at_ = kNever, precharge_at_ = kNever, activate_at_ = kNever, refresh_at_;

  MemoryClock bus_free_ = 0;       // the last column command, plus its burst
  MemoryClock expected_from_ = 0;  // an idle bus is a stall only from here on
  Direction direction_ = Direction::kRead;
  int last_rank_ = 0;
  bool refreshed_ = false;  // since the last column command
  ChannelTotals totals_;
};

}  // namespace tilesim
