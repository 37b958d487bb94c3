#pragma once

#include "sim/hardware/hardware.h"
#include "sim/lowering/step.h"
#include "sim/lowering/subgraph_plan.h"

// What a step asks of the hardware, by the execution model's definitions.
namespace tilesim {

// The compute time that the problem's base costs state for a task.
inline Cycles stated_cost(const Task& task, const Hardware& hardware) {
  const auto native_tiles = [&](std::int64_t size, Follows axis, std::int64_t native) {
    const bool exact = task.is_strip && axis == Follows::kNeither;
    return exact ? static_cast<double>(size) / static_cast<double>(native)
                 : static_cast<double>(ceil_div(size, native));
  };
  const Piece& result = task.result;
  double cycles = *task.op->base_cost * static_cast<double>(result.box.planes()) *
                  native_tiles(result.box.rows(), result.rows, hardware.native.height) *
                  native_tiles(result.box.columns(), result.columns, hardware.native.width);
  if (task.op->is_product()) {
    const std::int64_t depth =
        hardware.k_scaling == KScaling::kOp ? task.op->reduction : hardware.native.width;
    cycles = cycles * task.k.size / static_cast<double>(depth);
  }
  return Cycles(cycles);
}

inline Volume accumulator_space(const Step& step, const Hardware& hardware) {
  return hardware.sequencer.external_accumulators ? Volume{} : step.accumulator_space;
}

inline Volume working_set(const SubgraphPlan& plan, const Step& step, const Hardware& hardware) {
  return plan.held_space + step.slice_space + step.output_space + accumulator_space(step, hardware);
}

}  // namespace tilesim
