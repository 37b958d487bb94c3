#include "sim/lowering/step_stream.h"

namespace tilesim {

const Step* StepStream::next() {
  while (step_ == steps_in_tile_) {
    if (phase_ == plan_.phases.size()) return nullptr;
    if (position_ >= plan_.walk.length()) {
      ++phase_;
      position_ = core_;
      continue;
    }
    steps_in_tile_ = builder_.enter_tile(plan_.phases[phase_], plan_.walk.at(position_));
    step_ = 0;
    position_ += cores_;
  }
  return &builder_.build(step_++);
}

}  // namespace tilesim
