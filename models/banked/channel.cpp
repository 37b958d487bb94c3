#include "models/banked/channel.h"

#include <bit>

namespace tilesim {
namespace {

void include_if(bool included, BankSet& set, int bank) {
  set = (set & ~(BankSet{1} << bank)) | (BankSet{included} << bank);
}

}  // namespace

DramChannel::DramChannel(const DramDevice& device)
    : timing_(device.timing),
      gaps_(column_gaps_of(device)),
      burst_cycles_(device.burst_cycles),
      bank_queue_(static_cast<int>(device.bank_queue)),
      group_shift_(std::countr_zero<std::uint64_t>(device.banks_per_group)),
      rank_shift_(group_shift_ + std::countr_zero<std::uint64_t>(device.bank_groups)),
      banks_(device.ranks << rank_shift_),
      groups_(device.ranks * device.bank_groups),
      ranks_(device.ranks),
      refresh_at_(timing_.refi == 0 ? kNever : timing_.refi) {
  waiting_[kRead] = RequestQueue(device.read_queue, std::ssize(banks_));
  waiting_[kWrite] = RequestQueue(device.write_buffer, std::ssize(banks_));
}

[[gnu::flatten]] MemoryClock DramChannel::accept(int bank, std::int32_t row, Direction direction,
                                                 MemoryClock offered) {
  RequestQueue& queue = waiting_[direction];
  if (now_ < offered) run_until(offered);
  while (queue.full()) {
    now_ = next_event();
    play_clock();
  }
  if (pending_[kRead] + pending_[kWrite] == 0) expected_from_ = now_ + 1 + timing_.rcd;
  ++pending_[direction];
  queue.push({bank, row});
  return now_;
}

void DramChannel::run_until(MemoryClock time) {
  while (pending_[kRead] + pending_[kWrite] > 0) {
    const MemoryClock next = next_event();
    if (next >= time) break;
    now_ = next;
    play_clock();
  }
  // Only an idle channel can be behind on refreshes: the first closes its rows, the last may
  // linger.
  while (refresh_at_ < time) {
    refresh();
    raise_to(refresh_at_, (time - 1) / timing_.refi * timing_.refi);
  }
  raise_to(now_, time);
}

MemoryClock DramChannel::column_time(int bank, Direction direction) const {
  return std::max({banks_[bank].column_at, groups_[group_of(bank)].column_at[direction],
                   ranks_[rank_of(bank)].column_at[direction]});
}

MemoryClock DramChannel::row_time(int bank) const {
  if (banks_[bank].is_open()) return banks_[bank].row_at;
  return std::max({banks_[bank].row_at, groups_[group_of(bank)].activate_at,
                   ranks_[rank_of(bank)].activate_at});
}

bool DramChannel::should_drain() const {
  const RequestQueue& writes = waiting_[kWrite];
  if (writes.size() == 0 || writes_to_drain_ > 0) return false;
  return writes.full() ||
         (occupied_ == 0 && (writes.size() > writes.capacity() / 4 || pending_[kRead] == 0));
}

BankSet DramChannel::movable() const {
  return waiting_[writes_to_drain_ > 0 ? kWrite : kRead].banks() & ~full_;
}

MemoryClock DramChannel::next_event() const {
  if (movable() != 0 || should_drain()) return now_;
  return std::max(now_, std::min({column_at_, row_at_, refresh_at_}));
}

void DramChannel::play_clock() {
  if (now_ >= refresh_at_) refresh();
  if (now_ >= row_at_) issue_row();
  if (now_ >= column_at_) issue_column();
  move_request();
  ++now_;
}

void DramChannel::issue_column() {
  MemoryClock earliest = kNever;
  for (BankSet left = std::rotr(hitting_, turn_); left != 0; left &= left - 1) {
    const int bank = (std::countr_zero(left) + turn_) % 64;
    for (const Direction direction : {kRead, kWrite}) {
      if (banks_[bank].hits(direction) == 0) continue;
      const MemoryClock time = column_time(bank, direction);
      if (time <= now_) {
        read_or_write(bank, direction);
        return;
      }
      lower_to(earliest, time);
    }
  }
  column_at_ = earliest;
}

void DramChannel::read_or_write(int bank, Direction direction) {
  if (now_ > bus_free_) {
    totals_.*stall_cause(bank, direction, banks_[bank].column_at == now_) += stall_before(now_);
  }
  const ColumnGaps& gaps = gaps_[direction];
  const auto hold = [this](Gate& gate, const ByDirection<MemoryClock>& gap) {
    raise_to(gate.column_at[kRead], now_ + gap[kRead]);
    raise_to(gate.column_at[kWrite], now_ + gap[kWrite]);
  };
  hold(groups_[group_of(bank)], gaps.same_group);
  last_rank_ = rank_of(bank);
  for (Rank& rank : ranks_) {
    hold(rank, &rank == &ranks_[last_rank_] ? gaps.same_rank : gaps.other_rank);
  }
  banks_[bank].serve(direction);
  raise_to(banks_[bank].row_at, now_ + gaps.precharge);
  --pending_[direction];
  column_at_ = bus_free_ = now_ + burst_cycles_;
  data_end_ = now_ + gaps.data_end;
  direction_ = direction;
  refreshed_ = false;
  turn_ = bank + 1;
  review(bank);
}

MemoryClock DramChannel::stall_before(MemoryClock column) const {
  return std::max<MemoryClock>(0, column - std::max(bus_free_, expected_from_));
}

MemoryClock ChannelTotals::*DramChannel::stall_cause(int bank, Direction direction,
                                                     bool waited_for_row) const {
  if (refreshed_) return &ChannelTotals::refresh;
  if (waited_for_row) return &ChannelTotals::row_stalls;
  if (direction != direction_ || rank_of(bank) != last_rank_) return &ChannelTotals::turnaround;
  return &ChannelTotals::bank_group_stalls;
}

void DramChannel::issue_row() {
  const int first = turn_;
  bool issued = false;
  row_at_ = kNever;
  for (BankSet left = std::rotr(wanting_row_, first); left != 0; left &= left - 1) {
    const int bank = (std::countr_zero(left) + first) % 64;
    const MemoryClock time = row_time(bank);
    if (issued || time > now_) {
      lower_to(row_at_, time);
      continue;
    }
    if (banks_[bank].is_open()) {
      banks_[bank].close();
      banks_[bank].row_at = now_ + timing_.rp;
    } else {
      activate(bank);
    }
    open_ ^= BankSet{1} << bank;
    issued = true;
    turn_ = bank + 1;
    review(bank);
  }
}

void DramChannel::activate(int bank) {
  banks_[bank].open();
  banks_[bank].column_at = now_ + timing_.rcd;
  banks_[bank].row_at = now_ + timing_.ras;
  groups_[group_of(bank)].activate_at = now_ + timing_.rrd_l;
  Rank& rank = ranks_[rank_of(bank)];
  rank.windows[rank.oldest_window] = now_ + timing_.faw;
  rank.oldest_window = (rank.oldest_window + 1) % rank.windows.size();
  rank.activate_at = std::max(now_ + timing_.rrd_s, rank.windows[rank.oldest_window]);
  ++totals_.activations;
}

void DramChannel::move_request() {
  if (should_drain()) writes_to_drain_ = waiting_[kWrite].size();
  const BankSet banks = movable();
  if (banks == 0) return;
  const Direction direction = writes_to_drain_ > 0 ? kWrite : kRead;
  if (direction == kWrite) --writes_to_drain_;
  const auto [bank, row] = waiting_[direction].pop_oldest(banks);
  banks_[bank].enqueue(row, direction);
  review(bank);
}

void DramChannel::refresh() {
  MemoryClock start = refresh_at_;
  for (const Bank& bank : banks_) raise_to(start, bank.row_at + (bank.is_open() ? timing_.rp : 0));
  if (open_ != 0) raise_to(start, refresh_at_ + timing_.rp);
  for (Rank& rank : ranks_) raise_to(rank.activate_at, start + timing_.rfc);
  for (; open_ != 0; open_ &= open_ - 1) {
    const int bank = std::countr_zero(open_);
    banks_[bank].close();
    review(bank);
  }
  refresh_at_ += timing_.refi;
  refreshed_ = true;
}

void DramChannel::review(int index) {
  const Bank& bank = banks_[index];
  include_if(bank.queued() > 0, occupied_, index);
  include_if(bank.queued() == bank_queue_, full_, index);
  include_if(bank.hits() > 0, hitting_, index);
  include_if(bank.wants_row_command(), wanting_row_, index);
  if (bank.hits() > 0) lower_to(column_at_, std::max(bank.column_at, bus_free_));
  if (bank.wants_row_command()) lower_to(row_at_, row_time(index));
}

}  // namespace tilesim
