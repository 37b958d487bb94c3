// The commands of a DramChannel, and the timing rules between them.

#include <bit>

#include "models/banked/channel.h"

namespace tilesim {

MemoryClock DramChannel::shared_column_time(const Bank& bank, Direction direction) const {
  return std::max(groups_[bank.group].column_at[direction], ranks_[bank.rank].column_at[direction]);
}

MemoryClock DramChannel::column_time(const Bank& bank, Direction direction) const {
  return std::max(bank.column_at, shared_column_time(bank, direction));
}

MemoryClock DramChannel::row_time(const Bank& bank) const {
  if (bank.is_open()) return bank.row_at;
  return std::max(bank.row_at,
                  std::max(groups_[bank.group].activate_at, ranks_[bank.rank].activate_at));
}

int DramChannel::next_in_turn(BankSet banks) const {
  const BankSet later = banks & after_last_served_;
  return std::countr_zero(later != 0 ? later : banks);
}

void DramChannel::issue_column() {
  MemoryClock earliest = kNever;
  for (BankSet reads = hitting_[kRead], writes = hitting_[kWrite]; (reads | writes) != 0;) {
    Bank& bank = banks_[next_in_turn(reads | writes)];
    const Direction direction = (reads & bank.bit) != 0 ? kRead : kWrite;
    const MemoryClock shared = shared_column_time(bank, direction);
    const MemoryClock time = shared > now_ ? shared : bank.column_at;
    if (time <= now_) return read_or_write(bank, direction);
    lower_to(earliest, time);
    const BankSet blocked = shared > now_ ? groups_[bank.group].banks : bank.bit;
    reads &= ~(direction == kRead ? blocked : 0);
    writes &= ~(direction == kWrite ? blocked : 0);
  }
  column_at_ = earliest;
}

void DramChannel::read_or_write(Bank& bank, Direction direction) {
  if (now_ > bus_free_) {
    totals_.*stall_cause(bank, direction, bank.column_at == now_) += stall_before(now_);
  }
  const ColumnGaps& gaps = gaps_[direction];
  Group& group = groups_[bank.group];
  if (several_ranks_) {
    for (Rank& rank : ranks_) {
      raise_to(rank.column_at[kRead], now_ + gaps.other_rank[kRead]);
      raise_to(rank.column_at[kWrite], now_ + gaps.other_rank[kWrite]);
    }
  }
  const auto after = [now = now_](ByDirection<MemoryClock> gap) {
    return ByDirection<MemoryClock>{now + gap[kRead], now + gap[kWrite]};
  };
  group.column_at = after(gaps.same_group);
  ranks_[bank.rank].column_at = after(gaps.same_rank);
  raise_to(bank.row_at, now_ + gaps.precharge);
  bus_free_ = now_ + burst_cycles_;
  direction_ = direction;
  last_rank_ = bank.rank;
  refreshed_ = false;
  after_last_served_ = bank.later_banks();

  bank.serve(direction);
  --pending_[direction];
  full_ &= ~bank.bit;
  if (bank.hits(direction) == 0) hitting_[direction] &= ~bank.bit;
  if (bank.queued() == 0) occupied_ &= ~bank.bit;
  if (!bank.only_hits()) review_row(bank);
  const bool other_groups = ((hitting_[kRead] | hitting_[kWrite]) & ~group.banks) != 0;
  column_at_ = other_groups ? bus_free_ : std::min(group.column_at[kRead], group.column_at[kWrite]);
}

MemoryClock DramChannel::stall_before(MemoryClock column) const {
  return std::max<MemoryClock>(0, column - std::max(bus_free_, expected_from_));
}

MemoryClock ChannelTotals::*DramChannel::stall_cause(const Bank& bank, Direction direction,
                                                     bool waited_for_row) const {
  if (refreshed_) return &ChannelTotals::refresh;
  if (waited_for_row) return &ChannelTotals::row_stalls;
  if (direction != direction_ || bank.rank != last_rank_) return &ChannelTotals::turnaround;
  return &ChannelTotals::bank_group_stalls;
}

void DramChannel::issue_precharges() {
  precharge_at_ = kNever;
  for (BankSet left = closing_; left != 0; left &= left - 1) {
    Bank& bank = banks_[std::countr_zero(left)];
    if (bank.row_at > now_) {
      lower_to(precharge_at_, bank.row_at);
      continue;
    }
    bank.close();
    bank.row_at = now_ + timing_.rp;
    after_last_served_ = bank.later_banks();
    hitting_[kRead] &= ~bank.bit;
    hitting_[kWrite] &= ~bank.bit;
    closing_ &= ~bank.bit;
    opening_ |= bank.bit;
    lower_to(activate_at_, row_time(bank));
  }
}

void DramChannel::issue_activation() {
  activate_at_ = kNever;
  for (BankSet left = opening_; left != 0;) {
    Bank& bank = banks_[next_in_turn(left)];
    const MemoryClock time = row_time(bank);
    if (time <= now_) return activate(bank);
    lower_to(activate_at_, time);
    left &= ~bank.bit;
  }
}

void DramChannel::activate(Bank& bank) {
  bank.open();
  bank.column_at = now_ + timing_.rcd;
  bank.row_at = now_ + timing_.ras;
  groups_[bank.group].activate_at = now_ + timing_.rrd_l;
  Rank& rank = ranks_[bank.rank];
  rank.windows[rank.oldest_window] = now_ + timing_.faw;
  rank.oldest_window = (rank.oldest_window + 1) % rank.windows.size();
  rank.activate_at = std::max(now_ + timing_.rrd_s, rank.windows[rank.oldest_window]);
  ++totals_.activations;

  opening_ &= ~bank.bit;
  const MemoryClock next = several_ranks_ ? now_ + 1 : rank.activate_at;
  activate_at_ = opening_ == 0 ? kNever : next;
  after_last_served_ = bank.later_banks();
  hitting_[kRead] |= bank.hits(kRead) > 0 ? bank.bit : 0;
  hitting_[kWrite] |= bank.hits(kWrite) > 0 ? bank.bit : 0;
  lower_to(column_at_, bank.column_at);
}

// Closes all rows as soon as each may be closed, then keeps all ranks busy for tRFC.
void DramChannel::refresh() {
  MemoryClock start = refresh_at_;
  for (Bank& bank : banks_) {
    raise_to(start, bank.is_open() ? std::max(bank.row_at, refresh_at_) + timing_.rp : bank.row_at);
    bank.close();
  }
  for (Rank& rank : ranks_) raise_to(rank.activate_at, start + timing_.rfc);
  hitting_ = {};
  closing_ = 0;
  opening_ = occupied_;
  activate_at_ = start + timing_.rfc;
  refresh_at_ += timing_.refi;
  refreshed_ = true;
}

void DramChannel::review_row(const Bank& bank) {
  if (!bank.is_open()) {
    opening_ |= bank.bit;
    lower_to(activate_at_, row_time(bank));
  } else if (bank.should_close()) {
    closing_ |= bank.bit;
    lower_to(precharge_at_, bank.row_at);
  } else {
    closing_ &= ~bank.bit;
  }
}

}  // namespace tilesim
