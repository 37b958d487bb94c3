#include "sim/analytic/roofline.h"

#include <utility>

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

}  // namespace

StepCost cost_step(const Step& step, const Hardware& hardware) {
  return {peak_compute(step, hardware),
          (step.loaded.bytes + step.stored.bytes) / hardware.core_bandwidth()};
}

void CostSum::add(int core, const Step& step, std::int64_t times) {
  if (step.loaded.bytes.count() > (limits::kCount - total_.loaded.bytes.count()) / times) {
    refuse("it loads more than the limit of {} bytes; use larger tiles",
           with_commas(limits::kCount));
  }
  if (std::exchange(core_, core) != core) on_core_ = {};
  const StepCost cost = cost_step(step, hardware_);
  const auto weight = static_cast<double>(times);
  on_core_ += cost.cycles() * weight;
  total_.cycles = std::max(total_.cycles, on_core_);
  total_.compute += cost.compute * weight;
  total_.memory += cost.memory * weight;
  total_.steps += times;
  total_.loads += step.loads * times;
  total_.loaded += {step.loaded.elements * times, step.loaded.bytes * times};
  total_.stored += {step.stored.elements * times, step.stored.bytes * times};
  const Volume space = working_set(plan_, step, hardware_);
  total_.working_set = {std::max(total_.working_set.elements, space.elements),
                        std::max(total_.working_set.bytes, space.bytes)};
}

Cycles CostSum::cycles() const {
  return std::max(total_.cycles,
                  (total_.loaded.bytes + total_.stored.bytes) / hardware_.chip_bandwidth());
}

SubgraphCost CostSum::total() const {
  SubgraphCost total = total_;
  total.cycles = cycles();
  return total;
}

SubgraphCost cost_subgraph(const SubgraphPlan& plan, const Hardware& hardware) {
  CostSum sum(plan, hardware);
  for (int core = 0; core < plan.busy_cores(hardware.cores); ++core) {
    StepStream steps(plan, core, hardware.cores);
    while (const Step* step = steps.next()) sum.add(core, *step, 1);
  }
  return sum.total();
}

}  // namespace tilesim
