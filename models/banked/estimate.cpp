#include <bit>

#include "models/banked/bank_work.h"
#include "models/banked/channel.h"

namespace tilesim {

// Takes the latest of the times that the bus, each bank group, each bank and the activation limits
// would need alone. All times are those of the last column command.
class DramChannel::Estimator {
 public:
  explicit Estimator(const DramChannel& channel)
      : channel_(channel),
        timing_(channel.timing_),
        first_direction_(channel.pending_[kRead] > 0 ? kRead : kWrite),
        last_direction_(channel.pending_[kWrite] > 0 ? kWrite : kRead),
        gaps_(channel.gaps_[last_direction_]),
        near_(gaps_.same_group[last_direction_]),
        far_(gaps_.same_rank[last_direction_]) {
    const BankSet busy =
        channel.occupied_ | channel.waiting_[kRead].banks() | channel.waiting_[kWrite].banks();
    for (const Group& group : channel.groups_) {
      Stream stream;
      for (BankSet left = busy & group.banks; left != 0; left &= left - 1) {
        add_bank(std::countr_zero(left), stream);
      }
      raise_to(group_bound_, stream.last(near_));
      bus_.add(stream.first, stream.count);
    }
  }

  Forecast forecast() const {
    const MemoryClock turns = turnarounds();
    const MemoryClock streamed = bus_.last(channel_.burst_cycles_) + turns;
    const MemoryClock grouped = std::max({streamed, bus_.last(far_), group_bound_});
    const MemoryClock last =
        std::max({grouped, bank_bound_, misses_.last(far_), activation_bound()});
    const MemoryClock refreshes = refresh_delay(last);

    ChannelTotals totals = channel_.totals_;
    totals.activations += activations_.count;
    totals.turnaround += turns;
    totals.bank_group_stalls += grouped - streamed;
    totals.row_stalls += last - grouped;
    totals.refresh += refreshes;
    totals.*channel_.stall_cause(*first_bank_, first_direction_, first_misses_) +=
        channel_.stall_before(bus_.first);
    return {last + refreshes + gaps_.data_end, totals};
  }

 private:
  // Commands that share a resource.
  struct Stream {
    MemoryClock first = kNever;
    std::int64_t count = 0;

    void add(MemoryClock from, std::int64_t commands) {
      lower_to(first, from);
      count += commands;
    }
    MemoryClock last(MemoryClock gap) const { return count == 0 ? 0 : first + (count - 1) * gap; }
  };

  void add_bank(int index, Stream& group) {
    const Bank& bank = channel_.banks_[index];
    BankWork work(bank, channel_.bank_queue_);
    for (const RequestQueue& queue : channel_.waiting_.values) {
      queue.for_each_of(index, [&](std::int32_t row) { work.add(row, 1); });
    }
    const int hits = work.hits();
    const MemoryClock ready = channel_.now_ + (bank.queued() == 0 ? 1 : 0);

    MemoryClock first = std::max(ready, channel_.column_time(bank, first_direction_));
    if (work.activations() > 0) {
      MemoryClock opens = std::max(ready, channel_.row_time(bank));
      if (hits > 0) raise_to(opens, first + (hits - 1) * near_ + gaps_.precharge);
      if (bank.is_open()) opens += timing_.rp;
      add_misses(opens, work.activations(), work.bursts() - hits);
      if (hits == 0) raise_to(first, opens + timing_.rcd);
    }
    if (first < std::min(bus_.first, group.first)) {
      first_bank_ = &bank;
      first_misses_ = hits == 0 && first > channel_.column_time(bank, first_direction_);
    }
    group.add(first, work.bursts());
  }

  // Takes the rows to have equal shares of the bursts.
  void add_misses(MemoryClock opens, int rows, int bursts) {
    const MemoryClock in_row = timing_.rcd + (bursts - rows) * near_ / rows;
    const MemoryClock row_cycle = std::max(timing_.ras, in_row + gaps_.precharge) + timing_.rp;
    raise_to(bank_bound_, opens + (rows - 1) * row_cycle + in_row);
    lower_to(shortest_in_row_, in_row);
    activations_.add(opens, rows);
    misses_.add(opens + timing_.rcd, bursts);
  }

  MemoryClock activation_bound() const {
    if (activations_.count == 0) return 0;
    const std::int64_t later = (activations_.count - 1) / std::ssize(channel_.ranks_);
    return activations_.first + later / 4 * std::max(timing_.faw, 4 * timing_.rrd_s) +
           later % 4 * timing_.rrd_s + shortest_in_row_;
  }

  MemoryClock turnarounds() const {
    if (first_direction_ == last_direction_) return 0;
    return channel_.gaps_[kRead].same_rank[kWrite] - channel_.burst_cycles_;
  }

  MemoryClock refresh_delay(MemoryClock last) const {
    if (last < channel_.refresh_at_) return 0;
    const MemoryClock pause = timing_.rp + timing_.rfc + timing_.rcd;
    return pause * (1 + (last - channel_.refresh_at_) / (timing_.refi - pause));
  }

  const DramChannel& channel_;
  const DramDevice::Timing& timing_;
  Direction first_direction_, last_direction_;  // reads are taken to go before writes
  const ColumnGaps& gaps_;
  MemoryClock near_, far_;  // between bursts in one bank group, and in two

  Stream bus_, misses_, activations_;
  MemoryClock group_bound_ = 0, bank_bound_ = 0, shortest_in_row_ = kNever;
  const Bank* first_bank_ = nullptr;
  bool first_misses_ = false;
};

DramChannel::Forecast DramChannel::estimate() const {
  if (pending() == 0) return {bus_free_ - burst_cycles_ + gaps_[direction_].data_end, totals_};
  return Estimator(*this).forecast();
}

}  // namespace tilesim
