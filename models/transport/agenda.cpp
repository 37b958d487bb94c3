#include "models/transport/agenda.h"

#include <utility>

namespace tilesim {

Agenda::Event::Event(Method& method)
    : agenda_(method.agenda_),
      method_(method),
      number_(static_cast<std::uint32_t>(agenda_.events_.size())) {
  agenda_.events_.push_back(this);
}

void Agenda::Event::notify() {
  cancel();
  fire();
}

void Agenda::Event::notify_next_round() {
  if (state_ == State::kNextRound) return;
  cancel();
  state_ = State::kNextRound;
  place_in_round_ = agenda_.next_round_.size();
  agenda_.next_round_.push_back(this);
}

void Agenda::Event::notify_at(std::uint64_t tick) {
  if (tick <= agenda_.tick_) return notify_next_round();
  if (state_ == State::kNextRound || (state_ == State::kTimed && tick_ <= tick)) return;
  state_ = State::kTimed;
  tick_ = tick;
  agenda_.push({tick, number_, ++version_});
}

void Agenda::Event::cancel() {
  ++version_;
  if (std::exchange(state_, State::kIdle) != State::kNextRound) return;
  std::vector<Event*>& round = agenda_.next_round_;
  (round[place_in_round_] = round.back())->place_in_round_ = place_in_round_;
  round.pop_back();
}

void Agenda::Event::fire() {
  state_ = State::kIdle;
  if (!std::exchange(method_.is_ready_, true)) agenda_.ready_.push_back(&method_);
}

Agenda::Agenda(const sc_core::sc_module_name& name, const Timebase& kernel_time)
    : sc_module(name), time_(kernel_time.running_ahead(tick_)) {
  SC_METHOD(run);
}

void Agenda::run() {
  const std::uint64_t start = sc_core::sc_time_stamp().value();
  const std::uint64_t horizon = start + sc_core::sc_time_to_pending_activity().value();
  for (;;) {
    run_rounds();
    while (!due_.empty() && !holds(due_[0])) pop();
    if (due_.empty() || due_[0].tick > horizon) break;
    for (tick_ = due_[0].tick; !due_.empty() && due_[0].tick == tick_;) {
      if (const Entry entry = pop(); holds(entry)) events_[entry.event]->fire();
    }
  }
  // The kernel catches up.
  const std::uint64_t resumes = due_.empty() ? tick_ : due_[0].tick;
  if (resumes > start) next_trigger(sc_core::sc_time::from_value(resumes - start));
}

void Agenda::run_rounds() {
  do {
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows as it is read
    for (std::size_t next = 0; next < ready_.size(); ++next) {
      Method& method = *ready_[next];
      method.wake_();
      method.is_ready_ = false;
    }
    ready_.clear();
    for (; !next_round_.empty(); next_round_.pop_back()) next_round_.back()->fire();
  } while (!ready_.empty());
}

// The standard library's heap leaves open which of two equal entries comes first, and that decides
// which core a memory serves first. This one takes them as SystemC's own kernel would.
void Agenda::push(const Entry& entry) {
  std::size_t place = due_.size();
  due_.push_back(entry);
  for (; place > 0 && due_[(place - 1) / 2].tick > entry.tick; place = (place - 1) / 2)
    due_[place] = due_[(place - 1) / 2];
  due_[place] = entry;
}

Agenda::Entry Agenda::pop() {
  const Entry first = due_[0];
  const Entry last = due_.back();
  const std::size_t size = due_.size() - 1;
  std::size_t place = 0;
  for (std::size_t child = 1; child < size; child = 2 * place + 1) {
    child += static_cast<std::size_t>(child + 1 < size) &
             static_cast<std::size_t>(due_[child + 1].tick < due_[child].tick);
    if (due_[child].tick >= last.tick) break;
    due_[place] = due_[child];
    place = child;
  }
  due_[place] = last;
  due_.pop_back();
  return first;
}

}  // namespace tilesim
