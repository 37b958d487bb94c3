#include "sim/analytic/roofline.h"

#include "sim/base/error.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"
#include "sim/lowering/demand.h"
#include "sim/lowering/step_stream.h"

namespace tilesim {
namespace {

Cycles peak_compute(const Step& step, const Hardware& hardware) {
  if (hardware.compute.model == ComputeModel::kCost) {
    Cycles sum;
    for (const Task& task : step.tasks) sum += stated_cost(task, hardware);
    return sum;
  }
  double macs = 0;
  double vector_ops = 0;
  for (const Task& task : step.tasks) {
    const Work work = task.op->rule->work(task.result.box, task.k);
    macs += static_cast<double>(work.macs);
    vector_ops += static_cast<double>(work.vector_ops);
  }
  return Cycles(std::max(macs / hardware.compute.macs_per_cycle,
                         vector_ops / static_cast<double>(hardware.compute.lanes)));
}

void count_step(SubgraphCost& total, const Step& step, const Volume& space) {
  ++total.steps;
  total.loads += step.loads;
  total.loaded += step.loaded;
  total.stored += step.stored;
  total.working_set = {std::max(total.working_set.elements, space.elements),
                       std::max(total.working_set.bytes, space.bytes)};
  if (total.loaded.bytes > Bytes(limits::kCount)) {
    refuse("it loads more than the limit of {} bytes; use larger tiles",
           with_commas(limits::kCount));
  }
}

}  // namespace

StepCost cost_step(const Step& step, const Hardware& hardware) {
  return {peak_compute(step, hardware),
          (step.loaded.bytes + step.stored.bytes) / hardware.core_bandwidth()};
}

SubgraphCost cost_subgraph(const SubgraphPlan& plan, const Hardware& hardware) {
  SubgraphCost total;
  for (int core = 0; core < std::min<std::int64_t>(hardware.cores, plan.walk.length()); ++core) {
    Cycles on_core;
    StepStream steps(plan, core, hardware.cores);
    while (const Step* step = steps.next()) {
      const StepCost cost = cost_step(*step, hardware);
      on_core += cost.cycles();
      total.compute += cost.compute;
      total.memory += cost.memory;
      count_step(total, *step, working_set(plan, *step, hardware));
    }
    total.cycles = std::max(total.cycles, on_core);
  }
  total.cycles =
      std::max(total.cycles, (total.loaded.bytes + total.stored.bytes) / hardware.chip_bandwidth());
  return total;
}

}  // namespace tilesim
