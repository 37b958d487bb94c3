#include "sim/evaluate/engine/fast/timed_turns.h"

#include <cmath>

namespace tilesim {

TimedTurns::TimedTurns(const Skip& skip) : half_(skip.half()) {
  if (skip.retries == 0) are_steady_ = true;
}

void TimedTurns::mark(int core, const Turns& so_far) {
  if (are_steady_ != false) marks_[core].push_back(so_far);
}

bool TimedTurns::are_steady() {
  constexpr double kMostChange = 0.01;
  if (are_steady_) return *are_steady_;
  Turns early;
  Turns late;
  for (const auto& [core, marks] : marks_) {
    if (std::ssize(marks) <= half_ + 1) continue;
    early = early + marks[half_] - marks.front();
    late = late + marks.back() - marks.rbegin()[half_];
  }
  are_steady_ = early.weight == 0 || late.weight == 0 ||
                std::abs(late.pace() - early.pace()) <= kMostChange * early.pace();
  if (!*are_steady_) marks_.clear();
  return *are_steady_;
}

void TimedTurns::skip(int core, double weight, int sharers) {
  const std::vector<Turns> marks = std::move(marks_.extract(core).mapped());
  const Turns& middle = marks[marks.size() / 2];
  skipped_[sharers].push_back({core, weight, middle - marks.front(), marks.back() - middle});
}

// A core may be slower than the others for good, by where its tiles lie, or only by chance. What
// lasts shows in both halves of the timed turns: this is their split-half reliability.
bool TimedTurns::differ_for_good(const std::vector<Skipped>& cores) {
  constexpr double kLeastReliability = 0.9;
  Turns early;
  Turns late;
  for (const Skipped& one : cores) {
    if (one.early.weight == 0 || one.late.weight == 0) return false;
    early = early + one.early;
    late = late + one.late;
  }
  double lasting = 0;
  double chance = 0;
  for (const Skipped& one : cores) {
    const double first = one.early.pace() - early.pace();
    const double second = one.late.pace() - late.pace();
    lasting += first * second;
    chance += std::pow((first - second) / 2, 2);
  }
  return lasting > kLeastReliability * (lasting + chance);
}

// A single core's timing is noisy, so those that are alike are pooled.
void TimedTurns::add_skipped_times(std::vector<Cycles>& ends) const {
  for (const auto& [sharers, cores] : skipped_) {
    Turns pooled;
    for (const Skipped& one : cores) pooled = pooled + one.early + one.late;
    const bool keep_own_paces = differ_for_good(cores);
    for (const Skipped& one : cores)
      ends[one.core] +=
          Cycles((keep_own_paces ? one.early + one.late : pooled).pace() * one.weight);
  }
}

}  // namespace tilesim
