#include "models/banked/channel.h"

#include <iterator>

namespace tilesim {

DramChannel::DramChannel(const DramDevice& device)
    : timing_(device.timing),
      gaps_(column_gaps_of(device)),
      burst_cycles_(device.burst_cycles),
      bank_queue_(static_cast<int>(device.bank_queue)),
      banks_(device.ranks * device.bank_groups * device.banks_per_group),
      groups_(device.ranks * device.bank_groups),
      ranks_(device.ranks),
      several_ranks_(device.ranks > 1),
      refresh_at_(timing_.refi == 0 ? kNever : timing_.refi) {
  waiting_[kRead] = RequestQueue(device.read_queue, std::ssize(banks_));
  waiting_[kWrite] = RequestQueue(device.write_buffer, std::ssize(banks_));
  for (int index = 0; index < std::ssize(banks_); ++index) {
    Bank& bank = banks_[index];
    bank.bit = BankSet{1} << index;
    bank.group = static_cast<int>(index / device.banks_per_group);
    bank.rank = static_cast<int>(bank.group / device.bank_groups);
    groups_[bank.group].banks |= bank.bit;
  }
}

// Flattened: calls cost as much as the work between them.
[[gnu::flatten]] MemoryClock DramChannel::accept(int bank, std::int32_t row, Direction direction,
                                                 MemoryClock offered) {
  RequestQueue& queue = waiting_[direction];
  if (now_ < offered) run_until(offered);
  while (queue.full()) play_clock(next_event());
  if (pending() == 0) expected_from_ = now_ + 1 + timing_.rcd;
  ++pending_[direction];
  queue.push({bank, row});
  return now_;
}

[[gnu::flatten]] DramChannel::Forecast DramChannel::finish() {
  while (pending() > 0) play_clock(next_event());
  return estimate();
}

// Plays all clocks before `time`.
void DramChannel::run_until(MemoryClock time) {
  while (pending() > 0) {
    const MemoryClock next = next_event();
    if (next >= time) break;
    play_clock(next);
  }
  // Of the refreshes in an idle time, the first closes the rows and the last may still be running.
  while (refresh_at_ < time) {
    refresh();
    raise_to(refresh_at_, (time - 1) / timing_.refi * timing_.refi);
  }
  raise_to(now_, time);
}

// Writes wait and go in batches, because turning the bus around is slow.
bool DramChannel::should_drain() const {
  const RequestQueue& writes = waiting_[kWrite];
  if (writes.size() == 0 || writes_to_drain_ > 0) return false;
  return writes.full() ||
         (occupied_ == 0 && (writes.size() > writes.capacity() / 4 || pending_[kRead] == 0));
}

BankSet DramChannel::movable() const {
  return (writes_to_drain_ > 0 ? waiting_[kWrite].banks() : waiting_[kRead].banks()) & ~full_;
}

MemoryClock DramChannel::next_event() const {
  if (movable() != 0 || should_drain()) return now_;
  return std::max(
      now_, std::min(std::min(column_at_, activate_at_), std::min(precharge_at_, refresh_at_)));
}

void DramChannel::play_clock(MemoryClock clock) {
  now_ = clock;
  if (now_ >= refresh_at_) refresh();
  if (now_ >= precharge_at_) issue_precharges();
  if (now_ >= activate_at_) issue_activation();
  if (now_ >= column_at_) issue_column();
  move_request();
  ++now_;
}

void DramChannel::move_request() {
  if (should_drain()) writes_to_drain_ = waiting_[kWrite].size();
  const BankSet banks = movable();
  if (banks == 0) return;
  const Direction direction = writes_to_drain_ > 0 ? kWrite : kRead;
  if (direction == kWrite) --writes_to_drain_;
  const RequestQueue::Request request = waiting_[direction].pop_oldest(banks);
  Bank& bank = banks_[request.bank];
  const bool hit = bank.enqueue(request.row, direction);
  if (bank.queued() == bank_queue_) full_ |= bank.bit;
  if (hit ? bank.hits(direction) > 1 : bank.queued() > 1) return;
  occupied_ |= bank.bit;
  if (hit) {
    hitting_[direction] |= bank.bit;
    lower_to(column_at_, column_time(bank, direction));
  }
  if (!bank.only_hits()) review_row(bank);
}

}  // namespace tilesim
