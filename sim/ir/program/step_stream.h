#pragma once

#include "sim/ir/program/steady_steps.h"

namespace tilesim {

// A cursor over one seat's share of a kernel's steps: see TileWalk.
class StepStream {
 public:
  // It pays for a reader that goes round a few StepTasks, and leaves their tasks as they are.
  enum Way : std::uint8_t { kBuildsEveryStep, kMovesSteadySteps };

  StepStream(const Kernel& kernel, int seat, Way way = kBuildsEveryStep)
      : kernel_(kernel), builder_(kernel, seat % kernel.walk.cores()), seat_(seat), way_(way) {}

  // Overwrites `step`. False at the end.
  bool next(StepTasks& step);

  // Of the step that was made last.
  std::size_t phase() const { return phase_; }
  std::int64_t wave() const { return wave_ - 1; }
  // Within the tile.
  void skip_to_step(std::int64_t index) { step_ = index; }
  // Once the tile is done.
  void skip_to_wave(std::int64_t wave) { wave_ = wave; }

 private:
  const Kernel& kernel_;
  StepBuilder builder_;
  int seat_;
  Way way_;
  std::optional<SteadySteps> steady_;  // from the first long tile on
  std::size_t phase_ = 0;
  std::int64_t wave_ = 0;  // of the next tile
  std::int64_t step_ = 0;
  std::int64_t steps_in_tile_ = 0;
};

}  // namespace tilesim
