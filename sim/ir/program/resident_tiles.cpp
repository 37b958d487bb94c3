#include "sim/ir/program/resident_tiles.h"

#include <algorithm>

#include "sim/base/limits.h"
#include "sim/ir/program/step_classes.h"
#include "sim/ir/program/step_samples.h"

namespace tilesim {

std::int64_t resident_tiles_that_fit(const Kernel& kernel) {
  const Hardware& hardware = *kernel.hardware;
  std::int64_t most =
      std::min<std::int64_t>(hardware.sequencer.resident_tiles, kernel.walk.rounds());
  if (most == 1) return 1;
  const std::int64_t depth = hardware.sequencer.lockstep ? 1 : kernel.buffers;
  const CoreBytes room = hardware.step_limit() - CoreBytes::in_scratchpad(kernel.held_space.bytes);
  const auto limit = [&](const StepTasks& step) {
    if (!kernel.fits(step)) most = 1;
    if (most == 1) return false;
    const CoreBytes each = step.space() + step.step_space * (depth - 1);
    most = std::max<std::int64_t>(each.times_in(room, most), 1);
    return true;
  };
  const LoopNest& nest = kernel.nest();
  for_each_step_sample(kernel, nest,
                       [&](const StepTasks& step, std::int64_t /*tiles*/, std::int64_t /*steps*/) {
                         return limit(step);
                       });
  if (most == 1 || samples_have_largest_step(kernel, nest)) return most;
  if (steps_made_for_classes(kernel, nest) > limits::kSteps) return 1;  // a check refuses it
  for_each_step_class(kernel, nest,
                      [&](const StepTasks& step, std::int64_t /*times*/,
                          const DealtTiles& /*tiles*/) { return limit(step); });
  return most;
}

}  // namespace tilesim
