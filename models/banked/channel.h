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

  // Plays all clocks before `time`.
  void run_until(MemoryClock time);

  // How the queued bursts will end if no others come. Exact only once the queues are empty.
  Forecast forecast() const;

 private:
  using enum Direction;
  class Forecaster;

  // The earliest next commands in a bank group or a rank.
  struct Gate {
    ByDirection<MemoryClock> column_at;
    MemoryClock activate_at = 0;
  };
  struct Rank : Gate {
    std::array<MemoryClock, 4>
        windows{};  // when the tFAW of each of the last four activations ends
    std::size_t oldest_window = 0;
  };

  int group_of(int bank) const { return bank >> group_shift_; }
  int rank_of(int bank) const { return bank >> rank_shift_; }
  MemoryClock column_time(int bank, Direction direction) const;
  MemoryClock row_time(int bank) const;
  bool should_drain() const;
  BankSet movable() const;
  MemoryClock next_event() const;
  MemoryClock stall_before(MemoryClock column) const;
  MemoryClock ChannelTotals::*stall_cause(int bank, Direction direction, bool waited_for_row) const;

  void play_clock();
  void issue_column();
  void read_or_write(int bank, Direction direction);
  void issue_row();
  void activate(int bank);
  void move_request();
  void refresh();
  void review(int bank);

  DramDevice::Timing timing_;
  ByDirection<ColumnGaps> gaps_;
  MemoryClock burst_cycles_;
  int bank_queue_, group_shift_, rank_shift_;

  ByDirection<RequestQueue> waiting_;
  std::vector<Bank> banks_;
  std::vector<Gate> groups_;
  std::vector<Rank> ranks_;
  BankSet open_ = 0, occupied_ = 0, full_ = 0, hitting_ = 0, wanting_row_ = 0;
  ByDirection<int> pending_;  // in any queue
  int writes_to_drain_ = 0;
  int turn_ = 0;  // the bank after the last one served

  MemoryClock now_ = 0;  // the first clock not yet played
  // No command of the kind can go before these.
  MemoryClock column_at_ = kNever, row_at_ = kNever, refresh_at_;

  MemoryClock bus_free_ = 0;  // the last column command, plus its burst
  MemoryClock data_end_ = 0;
  MemoryClock expected_from_ = 0;  // an idle bus is a stall only from here on
  Direction direction_ = Direction::kRead;
  int last_rank_ = 0;
  bool refreshed_ = false;  // since the last column command
  ChannelTotals totals_;
};

}  // namespace tilesim
