#include "sim/evaluate/engine/fast/timed_turns.h"

#include <cmath>

namespace tilesim {

TimedTurns::TimedTurns(const Skip& skip) : half_(skip.half()) {
  if (skip.retries == 0) are_steady_ = true;
}

void TimedTurns::mark(int core, const Turns& so_far) {
  if (!are_steady_) marks_[core].push_back(so_far);
}

bool TimedTurns::are_steady() {
  constexpr double kMostChange = 0.01;
  if (are_steady_) return *are_steady_;
  Turns early;
  Turns late;
  for (const auto& [core, marks] : marks_) {
    if (std::ssize(marks) <= half_ + 1) continue;
    early.add(marks.front(), marks[half_]);
    late.add(marks.rbegin()[half_], marks.back());
  }
  marks_.clear();
  return are_steady_.emplace(early.weight == 0 || late.weight == 0 ||
                             std::abs(late.pace() - early.pace()) <= kMostChange * early.pace());
}

void TimedTurns::skip(const Turns& from, const Turns& to, const Skipped& skipped) {
  timed_[skipped.sharers].add(from, to);
  skipped_.push_back(skipped);
}

void TimedTurns::add_skipped_times(std::vector<Cycles>& ends) const {
  for (const Skipped& one : skipped_)
    ends[one.core] += Cycles(timed_.at(one.sharers).pace() * one.weight);
}

}  // namespace tilesim
