#pragma once

#include <span>
#include <vector>

#include "models/common/task.h"
#include "models/transport/agenda.h"

namespace tilesim {

// How far each of a chip's tasks has come. Whatever waits for another task waits here.
class Scoreboard {
 public:
  bool has_reached(const Wait& wait) const {
    return wait.task < std::ssize(progress_) && progress_[wait.task] >= wait.progress;
  }
  bool allows(std::span<const Wait> waits) const {
    return std::ranges::all_of(waits, [&](const Wait& wait) { return has_reached(wait); });
  }

  // Notifies it once, when any task next advances.
  void watch(Agenda::Event& event) {
    if (std::ranges::find(watchers_, &event) == watchers_.end()) watchers_.push_back(&event);
  }

  void advance(TaskId task, std::int64_t progress) {
    if (task >= std::ssize(progress_)) progress_.resize(task + 1, Wait::kBegun - 1);
    if (progress <= progress_[task]) return;
    progress_[task] = progress;
    for (Agenda::Event* const event : watchers_) event->notify_next_round();
    watchers_.clear();
  }

 private:
  std::vector<std::int64_t> progress_;
  std::vector<Agenda::Event*> watchers_;
};

}  // namespace tilesim
