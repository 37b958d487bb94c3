#include "sim/ir/program/step_stream.h"

namespace tilesim {

bool StepStream::next(StepTasks& step) {
  while (step_ == steps_in_tile_) {
    if (phase_ == kernel_.phases.size()) return false;
    const std::optional<std::int64_t> position = kernel_.walk.position_for(seat_, wave_++);
    if (!position) {
      ++phase_;
      wave_ = 0;
      continue;
    }
    steps_in_tile_ = builder_.enter_tile(kernel_.phases[phase_], kernel_.walk.at(*position));
    step_ = 0;
    if (!steady_ && way_ == kMovesSteadySteps && steps_in_tile_ >= SteadySteps::kFewestSteps)
      steady_.emplace(kernel_);
    if (steady_) steady_->enter_tile(builder_, steps_in_tile_);
  }
  const std::int64_t index = step_++;
  if (steady_ && steady_->move(step, index)) {
    builder_.count_as_made(step);
    return true;
  }
  builder_.build(index, step);
  step.steady_run = 0;
  if (steady_) steady_->learn(step);
  return true;
}

}  // namespace tilesim
